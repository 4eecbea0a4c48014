"""Data set readers, the store, and batches."""

__all__: list[str] = []
