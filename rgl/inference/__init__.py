"""A run as a model that describes a file, grounds a sentence in it, or detects its scene graph."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rgl.inference.description import Description, Grounding, SegmentDescription, WeightedGraph

if TYPE_CHECKING:
    from rgl.inference.describer import Describer
    from rgl.inference.detection import SceneGraphDetector, detect

__all__ = [
    "Describer",
    "Description",
    "Grounding",
    "SceneGraphDetector",
    "SegmentDescription",
    "WeightedGraph",
    "detect",
]
_LAZY = {"Describer": "describer", "SceneGraphDetector": "detection", "detect": "detection"}


def __getattr__(name: str) -> Any:
    """Load torch only for the names that need it."""
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
