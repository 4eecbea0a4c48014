# RGL without the object grounding loss.
extends: rgl
loss: {grounding: 0}
