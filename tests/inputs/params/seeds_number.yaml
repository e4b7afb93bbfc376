manifold: sphere
lr: 0.001
noise: 0.5
epochs: 20
seeds: 3
