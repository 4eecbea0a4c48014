# RGL for the toy videos. The Bi-GRU stays inside the segment, or it would give the context away.
text: {min_count: 1}
model:
  word_dim: 48
  hidden: 64
  attention_dim: 32
  dropout: 0
  regions: {layers: 1, heads: 2, feedforward: 64, location_dim: 16, dropout: 0}
  temporal: {layers: 1, scope: segment}
  graph: {dim: 32, min_count: 1, dropout: 0, hide: 0.7}
loss: {attention: 0.5, grounding: 0.5, classification: 0.1, mapping: 0.5, positives: any}
train:
  pretrain_epochs: 2
  epochs: 8
  batch_size: 24
  lr: 6.0e-3
  context_lr: 0.05
  schedule: cosine
  warmup: 0.3
  clip: 1.0
