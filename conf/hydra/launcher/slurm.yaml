# heartjax -m hydra/launcher=slurm hydra.launcher.partition=NAME ...
defaults:
  - submitit_slurm

timeout_min: 120
cpus_per_task: 4
mem_gb: 16
gpus_per_node: 1
array_parallelism: 32
max_num_timeout: 3  # a requeued job resumes from its folder
