# `rgd-repro list` gives the meaning of each parameter. A profile names only what it changes.

cost: {quick: 30 s, paper: 90 min, best: 35 min}  # rough, for `rgd-repro list`

quick:
  seeds: [0, 1]
  models: [rcpm, rcpm_best, mobius, radial_6x5]
  steps: 300
  batch_size: 256
  samples: 8192
  studies: [checkerboard, pieces, warp, theorems]
  study_steps: 200
  ablations: {gamma: [0.01, 0.1, 1]}

paper:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  models: [mobius, radial_24x1, rcpm]
  studies: [timing, checkerboard, pieces, warp]

best:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  models: [mobius_scheduled, radial_24x1_scheduled, rcpm_scheduled, rcpm_best]
  studies: [checkerboard, theorems, mixtures]
  ablations:
    gamma: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1]
    blocks: [1, 2, 3, 5, 10]
    components: [8, 17, 34, 68, 136]
    layers: [1, 2, 3]
