# `rgd-repro list` gives the meaning of each parameter. A profile names only what it changes.

cost: {quick: 20 s, paper: 10 min, best: 20 min}  # rough, for `rgd-repro list`

quick:
  seeds: [0, 1]
  models: [no_motion, exact_ot, one_block, rcpm]
  blocks: 4
  components: 48
  steps: 600
  batch_size: 256
  samples: 32768
  ages: [30, 120]
  figure_7: true

paper:
  data: earthbyte
  recipe: paper
  seeds: [0, 1, 2, 3, 4]
  models: [no_motion, exact_ot, one_block, rcpm]
  steps: 20000  # the authors take 1000000
  figure_7: true

best:
  data: earthbyte
  seeds: [0, 1, 2, 3, 4]
  models: [no_motion, exact_ot, one_block, rcpm_free, rcpm]
  ages: [30, 60, 90, 120, 150, 200]
  figure_7: true
