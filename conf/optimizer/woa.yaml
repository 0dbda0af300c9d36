woa:
  b: 1.0
  l_stretch: 1.0
