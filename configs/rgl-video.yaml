# RGL for a few thousand clips with many captions each, stored as key frames, such as MSR-VTT's. The frames are a set,
# so the model cannot lean on their number. An epoch reads five of a clip's captions, so a batch holds twenty clips.
extends: rgl-plus
model:
  ordered: false
  context: false
  dropout: 0.35
  regions: {per_frame: 24}
  temporal: {enabled: true, scope: segment}
  graph: {min_count: 5}
search: {max_words: 16}
train: {sentences: 5, pretrain_epochs: 2, epochs: 8}
self_critical: {epochs: 8}
