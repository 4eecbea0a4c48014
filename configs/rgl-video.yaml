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
  feature_noise: 1.1
  regions: {per_frame: 16}
  temporal: {enabled: true, scope: segment}
  graph: {min_count: 10}
# A model learns MSR-VTT's faults: "there is a woman is", and "rubik s" with no apostrophe.
search: {max_words: 16, length_penalty: 1.0, block_repeats: 2, specificity: 0.3, avoid: [there, s]}
train:
  sentences: 4
  consensus: 1.5
  batch_size: 128
  pretrain_epochs: 2
  epochs: 6
  lr: 3.0e-3
  half_products: true
  keep_last: true  # Greedy CIDEr on a few hundred clips can be highest after one epoch, when a beam's is still low.
