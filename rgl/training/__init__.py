"""The training stages and their loop."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rgl.training.running import train

__all__ = ["train"]


def __getattr__(name: str) -> Any:
    """Load the captioner's code only when it is wanted: training a relation head needs none of it."""
    if name != "train":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from rgl.training.running import train

    return train
