"""Fits the small models that `rgl check` puts on top of the grounder. `__main__.py` has the command."""
