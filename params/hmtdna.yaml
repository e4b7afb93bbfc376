# `rgd-repro list` gives the meaning of each parameter. A profile names only what it changes.

cost: {quick: 20 s, paper: 3 h, best: 10 min}  # rough, for `rgd-repro list`

quick:
  data: generated
  genomes: 500
  references: [rCRS, RSRS]
  seeds: [0, 1]
  epochs: 60
  transform_epochs: 20
  min_frequency: 0.005
  models: [lorentz_0.5, euclidean, best, best_start, hamming]
  grid_noise: [0.1, 0.9]

paper:
  data: genbank
  references: [rCRS, RSRS]
  seeds: [0, 1, 2]
  models: [lorentz_0.1, lorentz_0.5, euclidean, umap]
  grid_noise: [0, 0.1, 0.4, 0.9, 1.6, 2.6]
  grid_genomes: 6144  # the authors use them all

best:
  data: genbank
  references: [rCRS, RSRS]
  seeds: [0, 1, 2]
  models: [best, best_start, hamming]
