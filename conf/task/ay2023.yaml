# @package _global_
task: ay2023
population: [10, 30, 60, 100]
iterations: 1000
splits: 10
