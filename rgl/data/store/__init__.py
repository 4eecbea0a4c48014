"""The store's format on disk, and its reader."""

from rgl.data.store.reader import Store

__all__ = ["Store"]
