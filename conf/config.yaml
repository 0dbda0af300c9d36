defaults:
  - _self_
  - data: cleveland
  - model: knn
  - optimizer: [cs, fpa, woa, hho, mfo]
  - task: search
  - override hydra/job_logging: disabled
  - override hydra/hydra_logging: disabled

data:
  path: null  # a file to read in place of the named dataset
  target: null
  positive: null
  negative: null
  drop: []
  keep: []
  categorical: []
  group: null
  missing: []
  sheet: null
  encoding: null
  separator: null
  decimal: null
  header: null
  one_hot: null  # search and exhaustive: columns whose indicators are each a feature
  test_path: null  # select: a second file to predict

seed: 0

# The problem
metric: auto
cv: 5
size_penalty: 0.01
scale: minmax
max_rows: 3000
test_size: 0.2
max_features: null
always: []
never: []
costs: null

# The search
population: 30
iterations: null  # 100, unless evaluations is set
repeats: 20
evaluations: null
transfer: threshold
patience: null
time_limit: null
table: null

export: []  # any of csv, md, tex, png, pdf and svg

hydra:
  # result.json holds the settings. Hydra would overwrite its copy before a job can object.
  output_subdir: null
