"""Sentences to scene graphs."""

__all__: list[str] = []
