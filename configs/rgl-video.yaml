# RGL for a few thousand clips with many captions each, stored as key frames, such as MSR-VTT's. The frames are a set,
# so the model cannot lean on their number. An epoch reads four of a clip's captions, so a batch holds 32 clips.
extends: rgl-plus
text: {min_count: 30}
model:
  attention_dim: 64
  ordered: false
  context: false
  detector_words: false
  frame_words: true
  feature_noise: 0.7
  regions: {per_frame: 16}
  temporal: {enabled: true, scope: segment}
  graph: {min_count: 10}
# Many of MSR-VTT's captions begin "there is a woman is", which a model learns.
search: {max_words: 16, length_penalty: 1.0, block_repeats: 2, specificity: 0.3, avoid: [there]}
train: {sentences: 4, consensus: 1.5, batch_size: 128, pretrain_epochs: 2, epochs: 12, lr: 3.0e-3, half_products: true}
self_critical: {epochs: 5, lr: 2.0e-4}
