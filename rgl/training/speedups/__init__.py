"""Faster ways to compute the same training step. The model knows nothing of them, and docs/speed.md has their gains."""
