"""Grounded video and photo description with scene graphs."""

__all__: list[str] = []
