ga:
  crossover: 0.8
  mutation: 0.01
