"""Data set readers, the store, and batches."""

from typing import TYPE_CHECKING

from rgl.core.lazy import lazy_names

if TYPE_CHECKING:
    from rgl.data.store import Store

__all__ = ["Store"]
__getattr__ = lazy_names(__name__, Store=".store")
