# RGL without supervision of the region attention.
extends: rgl
loss: {attention: 0}
