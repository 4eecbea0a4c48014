"""Plain scene graphs of sentences and frames."""

from graph_builders.datasets import read_gqa, read_visual_genome
from graph_builders.errors import InputError
from graph_builders.language import parse, parse_paragraph, parse_tokens
from graph_builders.scene_graph import Relation, SceneGraph, SceneObject

__all__ = [
    "InputError",
    "Relation",
    "SceneGraph",
    "SceneObject",
    "parse",
    "parse_paragraph",
    "parse_tokens",
    "read_gqa",
    "read_visual_genome",
]
