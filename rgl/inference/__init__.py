"""A run as a model that describes a file, grounds a sentence in it, or detects its scene graph."""

from typing import TYPE_CHECKING

from rgl.core.lazy import lazy_names
from rgl.inference.checks import CheckedCaption, CheckedClaim
from rgl.inference.description import Absence, Description, Grounding, SegmentDescription, WeightedGraph
from rgl.inference.video_graph import TimedLabel, TimedRelation, TrackedObject, TrackPoint, VideoGraph

if TYPE_CHECKING:
    from rgl.inference.describer import Describer
    from rgl.inference.detection import SceneGraphDetector, detect
    from rgl.inference.shots import Shot
    from rgl.inference.writers.writer import Writer, register_writer

__all__ = [
    "Absence",
    "CheckedCaption",
    "CheckedClaim",
    "Describer",
    "Description",
    "Grounding",
    "SceneGraphDetector",
    "SegmentDescription",
    "Shot",
    "TimedLabel",
    "TimedRelation",
    "TrackPoint",
    "TrackedObject",
    "VideoGraph",
    "WeightedGraph",
    "Writer",
    "detect",
    "register_writer",
]
__getattr__ = lazy_names(
    __name__,
    Describer=".describer",
    SceneGraphDetector=".detection",
    detect=".detection",
    Shot=".shots",
    Writer=".writers.writer",
    register_writer=".writers.writer",
)
