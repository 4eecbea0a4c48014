text:
  max_words: 16
  min_count: 5
model:
  word_dim: 256
  hidden: 256
  attention_dim: 128
  dropout: 0.25
  context: true
  concepts: true
  detector_words: true
  regions:
    per_frame: null
    grounding_aware: true
    location_dim: 32
    layers: 0
    heads: 4
    feedforward: 256
    dropout: 0.1
  temporal:
    enabled: false
    layers: 2
    scope: video
  graph:
    kind: refined
    dim: 128
    depth: 1
    attend: pooled
    min_count: 3
    dropout: 0.1
    hide: 0.5
    noise: 0.5
search:
  beam: 3
  max_words: 20
  length_penalty: 0.7
  block_repeats: 0
loss:
  attention: 0.1
  grounding: 0.1
  classification: 0.1
  mapping: 0.2
  concepts: 1.0
  balance: 0.5
  label_smoothing: 0.1
  positives: any
train:
  epochs: 9
  pretrain_epochs: 1
  batch_size: 100
  lr: 0.002
  transferred_lr: 0.02
  context_lr: 1.0
  schedule: cosine
  decay: 1.0
  decay_every: 3
  warmup: 0.1
  weight_decay: 0.25
  clip: 1.0
  seed: 0
  precision: null
  accumulate: 1
  compile: false
  workers: 0
  save_minutes: 5.0
  log_every: 50
  tensorboard: false
self_critical:
  epochs: 2
  lr: 5.0e-05
  samples: 5
  temperature: 0.7
  sentence: 0.0
