"""Training the grounder."""
