# @package _global_
task: haseena2022
iterations: 100
test_size: 0.3
splits: 10
