# RGL for the same inputs at a fraction of the cost: each frame's best 20 proposals, and narrower layers.
extends: rgl
model:
  hidden: 512
  word_dim: 300
  attention_dim: 256
  regions: {per_frame: 20, layers: 1, location_dim: 64}
  temporal: {layers: 1}
  graph: {dim: 256}
train: {lr: 3.0e-4}
