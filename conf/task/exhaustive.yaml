# @package _global_
task: exhaustive
