# Stage 1 on sentences alone. With no regions to neglect, the graph needs no hiding and little noise.
extends: rgl-small
text: {max_words: 20, min_count: 3}
model:
  dropout: 0.1
  graph: {dim: 256, hide: 0, noise: 0, dropout: 0, attend: nodes}
search: {max_words: 30}
train: {pretrain_epochs: 4, lr: 3.0e-3}
