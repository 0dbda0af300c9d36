auto:
  start_size: 10.0
  rate: 0.3
  local_start: 0.0
  local_end: 0.8
  novelty: 1.0
