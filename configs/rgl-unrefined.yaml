# The decoder reads the frame graphs as they are, with no mapping to language (the paper's "Visual SG").
extends: rgl
model:
  graph: {kind: visual}
