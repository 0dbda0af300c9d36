# Your own: optimizer.custom._target_=my_module.MyOptimizer +optimizer.custom.rate=0.1
custom:
  _target_: ???
