# @package _global_
task: search
