"""Training a relation head, which is a step of preparing a store as well as a stage of its own."""
