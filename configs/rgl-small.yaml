# A variant of RGL for a few thousand photos and two cores. Besides its sizes, it differs from the paper in its attention
# loss (positives: any), its label smoothing, and having no attention over frames.
text: {max_words: 16, min_count: 5}
model:
  word_dim: 256
  hidden: 256
  attention_dim: 128
  dropout: 0.25
  regions: {layers: 1, heads: 4, feedforward: 256, location_dim: 32, dropout: 0.1}
  temporal: {enabled: false}
  graph: {kind: refined, dim: 128, min_count: 3, hide: 0.5}
loss: {attention: 0.1, grounding: 0.1, classification: 0.1, mapping: 0.2, label_smoothing: 0.1, positives: any}
search: {beam: 3, length_penalty: 0.7}
train:
  pretrain_epochs: 1
  epochs: 7
  batch_size: 100
  lr: 2.0e-3
  transferred_lr: 0.02
  schedule: cosine
  warmup: 0.1
  weight_decay: 0.25
  clip: 1.0
self_critical: {epochs: 2, lr: 5.0e-5, temperature: 0.7}  # At 1, label smoothing puts noise in the samples.
