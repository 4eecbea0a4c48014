"""The training stages and their loop."""

__all__: list[str] = []
