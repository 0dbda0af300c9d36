fpa:
  p_global: 0.2
  step_scale: 0.01
  beta: 1.5
