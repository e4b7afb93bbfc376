manifold: sphere
lr: 1e-3
noise: 0.5
epochs: 20
seeds:
  - 0
  - 1
  - 2
