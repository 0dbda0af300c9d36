cs:
  pa: 0.25
  step_scale: 0.01
  beta: 1.5
