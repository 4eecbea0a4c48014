# A control: RGL with the same objects, attributes and predicates, and nothing that says which belong together.
extends: rgl
model:
  graph: {bag: true}
