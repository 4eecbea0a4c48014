# The decoder reads the reference sentence's own graph (the paper's "Language SG"). Evaluate it with --oracle.
extends: rgl
model:
  graph: {kind: oracle}
