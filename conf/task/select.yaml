# @package _global_
defaults:
  - override /optimizer: auto

task: select
repeats: 8
assess:
  folds: 5
  repeats: null  # 4, or 2 above 500 rows, or 1 above 2,000
  classifiers: true
