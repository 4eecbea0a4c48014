"""A run as a model that describes a file, grounds a sentence in it, or detects its scene graph."""

from typing import TYPE_CHECKING

from rgl.core.lazy import lazy_names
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
__getattr__ = lazy_names(__name__, Describer=".describer", SceneGraphDetector=".detection", detect=".detection")
