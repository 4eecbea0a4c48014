# rgl-small without the graph and the context, for as many epochs as its two stages take together. It keeps rgl-small's
# departures from the papers, and its grounding loss, which the gvd preset lacks.
extends: rgl-small
model:
  context: false
  graph: {kind: none}
train: {epochs: 8}
