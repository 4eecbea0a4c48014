# RGL without the scene graph.
extends: rgl
model:
  graph: {kind: none}
