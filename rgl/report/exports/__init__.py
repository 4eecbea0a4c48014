"""Boxes and tracks in the formats of other tools."""
