# The RGL paper's baseline: a two-layer LSTM with attention over plain regions and over frames.
extends: rgl
model:
  context: false
  regions: {grounding_aware: false, layers: 0}
  graph: {kind: none}
loss: {attention: 0, grounding: 0, classification: 0}
