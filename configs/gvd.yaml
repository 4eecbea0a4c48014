# Grounded Video Description, with supervised attention and classification (Zhou et al. 2019, §5 and A.5).
extends: rgl
model:
  context: false
  graph: {kind: none}
loss: {attention: 0.05, grounding: 0, classification: 0.1}
train: {batch_size: 240, lr: 5.0e-4, transferred_lr: 0.1, decay: 0.8, decay_every: 3}
