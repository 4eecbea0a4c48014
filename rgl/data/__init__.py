"""Data set readers, the store, and batches."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rgl.data.store import Store

__all__ = ["Store"]


def __getattr__(name: str) -> Any:
    if name == "Store":
        from rgl.data.store import Store

        return Store
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
