# `rgd-repro list` gives the meaning of each parameter. A profile names only what it changes.

cost: {quick: 20 s, paper: 20 min, best: 5 min}  # rough, for `rgd-repro list`

quick:
  data: generated
  depth: 5
  siblings: 20
  seeds: [0, 1]
  epochs: 80
  transform_epochs: 40
  models: [euclidean, sphere, lorentz_0.1, lorentz_0.5, lorentz_1.0, lorentz_2.0, pvae, pvae_optimised, best, best_start]
  grid_k: [5]
  grid_noise: [0, 0.4, 1.6]

paper:
  data: authors
  seeds: [0, 1, 2, 3, 4]
  models: [euclidean, sphere, lorentz_0.1, lorentz_0.5, lorentz_1.0, lorentz_2.0, pvae, pvae_optimised, pvae_shallow, isotropic_1.0]
  grid_k: [0.1, 1.8, 5, 5.5, 11.3, 19.1, 29]  # Figure S2's six, and Figure 3c's 5
  grid_noise: [0, 0.1, 0.4, 0.9, 1.6, 2.6]
  umap: true

best:
  data: authors
  seeds: [0, 1, 2, 3, 4]
  models: [best, best_start]
  other_data: true
