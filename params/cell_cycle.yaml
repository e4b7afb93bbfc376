# `rgd-repro list` gives the meaning of each parameter. A profile names only what it changes.

cost: {quick: 15 s, paper: 30 min, best: 1 min}  # rough, for `rgd-repro list`

quick:
  data: generated
  cells: 640
  seeds: [0, 1]
  epochs: 40
  transform_epochs: 20
  models: [euclidean, sphere, torus, svae, dvae_sphere, dvae_sphere_optimised, pca_angle, best, best_start]

paper:
  data: fucci
  simulated_too: true
  seeds: [0, 1, 2, 3, 4]
  models: [euclidean, euclidean_3, sphere, torus, circle, svae, dvae_sphere, dvae_torus, svae_optimised, dvae_sphere_optimised, dvae_torus_optimised, pca_angle]
  umap: true

best:
  data: fucci
  simulated_too: true
  seeds: [0, 1, 2, 3, 4]
  models: [best, best_start]
