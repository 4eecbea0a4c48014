"""A run as a model that describes or grounds a file."""

__all__: list[str] = []
