# A main config of your own that is also called config.yaml starts in the same way.
defaults:
  - heartjax
  - _self_
