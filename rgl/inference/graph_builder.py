"""What every builder of frame graphs offers, and builders by name."""

from collections.abc import Callable, Sequence
from typing import Protocol

from PIL import Image

from graph_builders.registry import Registry
from graph_builders.scene_graph import SceneGraph


class GraphBuilder(Protocol):
    """Makes the scene graphs of frames.

    Example:
        >>> from PIL import Image
        >>> from graph_builders import SceneGraph, SceneObject
        >>> from rgl.inference import GraphBuilder
        >>> class Sky(GraphBuilder):
        ...     def build(self, images):
        ...         return [SceneGraph([SceneObject("sky", box=(0, 0, 1, 0.5), score=1.0, region=0)]) for _ in images]
        >>> Sky().build([Image.new("RGB", (64, 48))])[0].objects[0].label
        'sky'
    """

    def build(self, images: Sequence[Image.Image]) -> list[SceneGraph]:
        """Find the objects, attributes and relations of each frame.

        Args:
            images: RGB frames.

        Returns:
            A graph for each, with boxes in 0-1. An object whose `region` is None is about the whole frame.
        """
        raise NotImplementedError


_BUILDERS: Registry[GraphBuilder] = Registry("rgl.graph_builders")


def register_graph_builder(name: str, maker: Callable[..., GraphBuilder]) -> None:
    """Make a graph builder available by name.

    Args:
        name: What `rgl detect --model` and `rgl.load(graph_builder=...)` call it.
        maker: A class or a function. It is called as `maker(name, cache=, device=, precision=)`.

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.inference import GraphBuilder, register_graph_builder
        >>> class Blind(GraphBuilder):
        ...     def build(self, images):
        ...         return [SceneGraph([]) for _ in images]
        >>> register_graph_builder("blind", lambda name, **options: Blind())
    """
    _BUILDERS.add(name, maker)


def find_graph_builder(name: str) -> Callable[..., GraphBuilder] | None:
    """The maker of the registered builder of that name, if there is one."""
    return _BUILDERS.find(name)
