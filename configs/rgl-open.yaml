# RGL for far more text than captioned pictures. It learns to write from text alone, and can then say whatever the
# generator's frame graphs name, whether or not a training picture showed it.
extends: rgl-video
text: {max_words: 18, min_count: 25}
model:
  text_first: true
  dropout: 0.1
  context: true
  graph: {attend: nodes, min_count: 20, dropout: 0.05, hide: 0, noise: 0}
loss: {label_smoothing: 0.05}
# Any specificity keeps a rare word from coming twice, as in "noodles and noodles". More than this costs CIDEr.
search: {beam: 5, support: 0.5, specificity: 0.1, block_repeats: 3, repeat_scope: sentence, checked: true}
train:
  sentences: 3
  text: 0.04
  batch_size: 96
  pretrain_epochs: 1
  epochs: 4
  context_lr: 0.3
  warmup: 0.05
  weight_decay: 0.05
