# `rgd-repro list` gives the meaning of each parameter. A profile names only what it changes.

cost: {quick: 15 s, paper: 15 min, best: 25 min}  # rough, for `rgd-repro list`

quick:
  seeds: [0, 1]
  models: [rcpm, rcpm_best]
  steps: 300
  batch_size: 256
  gamma: 0.3  # at the authors' 0.1, rounding changes so short a fit too much for nbval
  samples: 8192
  other_targets: [correlated]

paper:
  seeds: [0, 1, 2]
  models: [rcpm]
  steps: 50000  # the authors take 1000000
  sweep: {beta: [1, 4, 16]}
  rna_models: [rcpm]
  rna_steps: 5000

best:
  seeds: [0, 1, 2, 3, 4]
  models: [rcpm_best]
  sweep: {beta: [1, 4, 16]}
  other_targets: [one_mode, correlated]
  rna_models: [rcpm_best, rcpm_average, kde, kde_mixture]
  smoothings: [0.3]
