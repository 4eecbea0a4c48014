"""Frames to regions to scene graphs."""

__all__: list[str] = []
