"""What every builder of frame graphs offers."""

from collections.abc import Sequence
from typing import Protocol

from PIL import Image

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
