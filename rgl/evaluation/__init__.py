"""A model over a split: predictions and scores."""

__all__: list[str] = []
