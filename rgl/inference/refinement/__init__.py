"""Refinement by the graph: of a writer's drafts, keep what the frames support."""
