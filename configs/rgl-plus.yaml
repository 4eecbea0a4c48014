# rgl-small with what scored best on val beyond the papers. The bundled model is this, after self-critical training.
extends: rgl-small
model:
  concepts: true
  detector_words: true
  regions: {layers: 0}
loss: {balance: 0.5}
train: {epochs: 9}
