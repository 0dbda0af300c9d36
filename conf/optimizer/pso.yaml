pso:
  inertia_start: 0.9
  inertia_end: 0.4
  cognitive: 2.0
  social: 2.0
  max_speed: 0.2
