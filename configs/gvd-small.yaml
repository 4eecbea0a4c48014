# GVD at the sizes of rgl-small, and for as many epochs as its two stages take together.
extends: rgl-small
model:
  context: false
  graph: {kind: none}
train: {epochs: 8}
