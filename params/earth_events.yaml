# `rgd-repro list` gives the meaning of each parameter. A profile names only what it changes.

cost: {quick: 15 s, paper: 8 min, best: 80 min}  # rough, for `rgd-repro list`

quick:
  seeds: [0, 1]
  models: [rcpm_best, kde, kde_mixture]
  protocols: [usual, grouped]
  blocks: 6
  components: 64
  steps: 260
  samples: 32768

paper:
  data: benchmark
  seeds: [0, 1, 2, 3, 4]
  models: [rcpm]
  protocols: [usual, grouped]
  steps: 20000  # the authors take 1000000
  samples: 524288

best:
  data: benchmark
  seeds: [0, 1, 2, 3, 4]
  models: [rcpm_best, rcpm_average, kde, kde_mixture, kde_leaky]
  protocols: [usual, grouped]
  samples: 524288
