# crc32 13967af6 (delete this line if you edit the file)
text:
  max_words: 18
  min_count: 25
model:
  word_dim: 256
  hidden: 256
  attention_dim: 64
  dropout: 0.1
  feature_noise: 1.1
  context: true
  ordered: false
  concepts: true
  detector_words: false
  frame_words: true
  text_first: true
  styles:
  - flickr
  - vatex
  - mindcaptioning
  - imagenet
  - tgif
  - youcook
  regions:
    per_frame: 16
    grounding_aware: true
    location_dim: 32
    layers: 0
    heads: 4
    feedforward: 256
    dropout: 0.1
  temporal:
    enabled: true
    layers: 2
    scope: segment
  graph:
    kind: refined
    dim: 128
    depth: 1
    attend: nodes
    bag: false
    blank: false
    min_count: 20
    dropout: 0.05
    hide: 0.0
    noise: 0.0
search:
  beam: 5
  max_words: 16
  length_penalty: 1.0
  block_repeats: 3
  repeat_scope: sentence
  support: 0.5
  checked: true
  specificity: 0.1
  avoid:
  - there
  - s
loss:
  attention: 0.1
  grounding: 0.1
  classification: 0.1
  mapping: 0.2
  concepts: 1.0
  balance: 0.5
  label_smoothing: 0.05
  positives: any
  custom: {}
train:
  epochs: 4
  pretrain_epochs: 1
  batch_size: 96
  sentences: 3
  text: 0.04
  consensus: 1.5
  lr: 0.002
  transferred_lr: 0.02
  context_lr: 0.3
  schedule: cosine
  decay: 1.0
  decay_every: 3
  warmup: 0.05
  weight_decay: 0.05
  clip: 1.0
  seed: 0
  precision: null
  half_products: true
  accumulate: 1
  compile: false
  workers: 0
  keep_last: true
  save_minutes: 5.0
  log_every: 50
  tensorboard: false
self_critical:
  epochs: 2
  lr: 5.0e-05
  samples: 5
  temperature: 0.7
  sentence: 0.0
fine_tuning:
  epochs: 5
  lr: 0.0005
  batch_size: 16
  min_count: 1
  frozen: []
