mfo:
  b: 1.0
