hho:
  levy_scale: 1.0
  beta: 1.5
  best_dive: 0.0
