# GVD with no box supervision and no self-attention: the paper's "Unsup. (w/o SelfAttn)".
extends: gvd
model:
  regions: {layers: 0}
loss: {attention: 0, grounding: 0, classification: 0}
