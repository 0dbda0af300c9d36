# The task brings its settings, and its choice of data, model and optimizer: see cli/schemas.py.
defaults:
  - _self_
  - task: search
  - override hydra/job_logging: disabled
  - override hydra/hydra_logging: disabled

hydra:
  # result.json holds the settings. Hydra would overwrite its copy before a job can object.
  output_subdir: null
