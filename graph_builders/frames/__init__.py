"""Frames to regions to scene graphs. The networks need torch, and load it on first use."""

from typing import TYPE_CHECKING, Any

from graph_builders.frames.detectors.detector import Detector, DetectorSettings
from graph_builders.frames.detectors.registry import load_detector, register_detector
from graph_builders.frames.encoders.encoder import FrameEncoder, load_frame_encoder, register_frame_encoder
from graph_builders.frames.graphs import GraphSettings, build_graphs
from graph_builders.frames.picture import draw_frame_graph
from graph_builders.frames.regions import FrameProposals, Regions
from graph_builders.frames.scene_graph_benchmark import from_scene_graph_benchmark
from graph_builders.frames.vocabulary.vocabulary import FrameVocabulary

if TYPE_CHECKING:
    from graph_builders.frames.generator.generator import SceneGraphGenerator
    from graph_builders.frames.head import RelationHead

__all__ = [
    "Detector",
    "DetectorSettings",
    "FrameEncoder",
    "FrameProposals",
    "FrameVocabulary",
    "GraphSettings",
    "Regions",
    "RelationHead",
    "SceneGraphGenerator",
    "build_graphs",
    "draw_frame_graph",
    "from_scene_graph_benchmark",
    "load_detector",
    "load_frame_encoder",
    "register_detector",
    "register_frame_encoder",
]


def __getattr__(name: str) -> Any:
    if name == "RelationHead":
        from graph_builders.frames.head import RelationHead

        return RelationHead
    if name == "SceneGraphGenerator":
        from graph_builders.frames.generator.generator import SceneGraphGenerator

        return SceneGraphGenerator
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
