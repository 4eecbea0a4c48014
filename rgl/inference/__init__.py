"""Describing a file, grounding and checking a sentence in it, and detecting its scene graph."""

from typing import TYPE_CHECKING

from rgl.core.lazy import lazy_names
from rgl.inference.check_results import CheckResult, CheckSummary, summarize_checks
from rgl.inference.checks import CheckedCaption, CheckedClaim
from rgl.inference.description import Absence, Description, Grounding, Removal, SegmentDescription, WeightedGraph
from rgl.inference.jobs.results import DetectedFrame, FailedFile
from rgl.inference.masks import Mask
from rgl.inference.video_graph import TimedLabel, TimedRelation, TrackedObject, TrackPoint, VideoGraph

if TYPE_CHECKING:
    from rgl.inference.describer import Describer
    from rgl.inference.detection import SceneGraphDetector, detect
    from rgl.inference.graph_builder import GraphBuilder, register_graph_builder
    from rgl.inference.grounding.grounder import Grounder
    from rgl.inference.jobs.captions import check_captions
    from rgl.inference.jobs.files import describe_job, detect_job
    from rgl.inference.jobs.job import Job
    from rgl.inference.shots import Shot
    from rgl.inference.tracking.tracker import Tracker
    from rgl.inference.writers.writer import Writer, register_writer

__all__ = [
    "Absence",
    "CheckResult",
    "CheckSummary",
    "CheckedCaption",
    "CheckedClaim",
    "Describer",
    "Description",
    "DetectedFrame",
    "FailedFile",
    "GraphBuilder",
    "Grounder",
    "Grounding",
    "Job",
    "Mask",
    "Removal",
    "SceneGraphDetector",
    "SegmentDescription",
    "Shot",
    "TimedLabel",
    "TimedRelation",
    "TrackPoint",
    "TrackedObject",
    "Tracker",
    "VideoGraph",
    "WeightedGraph",
    "Writer",
    "check_captions",
    "describe_job",
    "detect",
    "detect_job",
    "register_graph_builder",
    "register_writer",
    "summarize_checks",
]
__getattr__ = lazy_names(
    __name__,
    check_captions=".jobs.captions",
    describe_job=".jobs.files",
    detect_job=".jobs.files",
    Job=".jobs.job",
    Describer=".describer",
    SceneGraphDetector=".detection",
    detect=".detection",
    GraphBuilder=".graph_builder",
    register_graph_builder=".graph_builder",
    Grounder=".grounding.grounder",
    Tracker=".tracking.tracker",
    Shot=".shots",
    Writer=".writers.writer",
    register_writer=".writers.writer",
)
