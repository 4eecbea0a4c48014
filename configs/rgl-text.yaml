# Stage 1 on sentences alone. With no regions to neglect, the graph needs no hiding and no noise.
extends: rgl-small
text: {max_words: 20, min_count: 3}
model:
  dropout: 0.1
  context: false
  graph: {dim: 256, hide: 0, noise: 0, dropout: 0, attend: nodes}
loss: {label_smoothing: 0}
search: {max_words: 30, length_penalty: 1}
train: {pretrain_epochs: 4, batch_size: 64, lr: 3.0e-3, weight_decay: 0.05}
