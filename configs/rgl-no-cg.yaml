# RGL without the context generator.
extends: rgl
model: {context: false}
