"""Choosing among a writer's drafts, and cutting out of them what the frames do not support."""
