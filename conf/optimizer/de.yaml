de:
  weight: 0.5
  crossover: 0.9
