"""What a detector finds in a frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from graph_builders.errors import InputError
from graph_builders.scene_graph import SceneGraph

ClassHeadKind = Literal["linear", "fc7", "cosine"]
"""How a detector's class head turns a region's features into logits. `Detector.class_transfer` gives the equations."""


@dataclass(frozen=True)
class Regions:
    """A frame's N regions, best first.

    Attributes:
        boxes: [N, 4], (x1, y1, x2, y2) in 0-1.
        features: [N, D].
        labels: [N], places in the detector's `labels`.
        scores: [N], in 0-1.
        frame: [cells, Dt]; the mean of its rows is the frame feature. By default, that is the mean of `features`.
        corrected_boxes: [N, 4]. Where `boxes` have an error that an older run was trained with and must be fed, these
            are the ones to show.

    Example:
        >>> import numpy as np
        >>> from graph_builders.frames import Regions
        >>> one = Regions(np.array([[0.1, 0.2, 0.5, 0.9]]), np.ones((1, 8)), np.array([0]), np.array([0.9]))
        >>> one.frame.shape
        (1, 8)
    """

    boxes: np.ndarray
    features: np.ndarray
    labels: np.ndarray
    scores: np.ndarray
    frame: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    corrected_boxes: np.ndarray | None = None

    def __post_init__(self) -> None:
        count = len(self.boxes)
        shapes = [np.shape(array) for array in (self.boxes, self.features, self.labels, self.scores)]
        if len(shapes[1]) != 2 or shapes != [(count, 4), (count, shapes[1][1]), (count,), (count,)]:
            raise InputError(f"regions have the shapes {shapes}; give [N, 4], [N, D], [N] and [N], even where N is 0")
        if len(self.frame) == 0:
            object.__setattr__(self, "frame", np.sum(self.features, axis=0, keepdims=True) / max(count, 1))

    def shown(self, graph: SceneGraph) -> SceneGraph:
        """Give a graph of these regions the boxes to show.

        Args:
            graph: A graph whose objects name their `region`.

        Returns:
            The graph, with `corrected_boxes` if there are any.
        """
        if (boxes := self.corrected_boxes) is None:
            return graph
        objects = (
            item if item.region is None else replace(item, box=tuple(boxes[item.region].tolist()))
            for item in graph.objects
        )
        return replace(graph, objects=tuple(objects))


@dataclass(frozen=True)
class FrameProposals:
    """What a frame's graph is made from, with the shapes of `Regions`. N may be 0.

    Attributes:
        boxes: [N, 4], (x1, y1, x2, y2) in 0-1.
        labels: [N], places in a list of names.
        scores: [N], in 0-1.
        features: [N, D], for a relation head or a vocabulary that reads them.
        frame: [Dt], the frame encoder's feature, for a vocabulary's whole-frame concepts.

    Example:
        >>> import numpy as np
        >>> from graph_builders.frames import FrameProposals, build_graphs
        >>> frame = FrameProposals(np.array([[0.1, 0.2, 0.5, 0.9]]), np.array([0]), np.array([0.9]))
        >>> build_graphs([frame], ["dog"])[0].objects[0].label
        'dog'
    """

    boxes: np.ndarray
    labels: np.ndarray
    scores: np.ndarray
    features: np.ndarray | None = None
    frame: np.ndarray | None = None


@dataclass(frozen=True)
class FrameScores:
    """A frame's K chosen objects, with a score for everything that might be said of them.

    Attributes:
        regions: [K], places in the frame's regions.
        names: Their labels.
        objects: [K].
        attributes: [K, A].
        predicates: [K, K, P], by subject and object.
    """

    regions: np.ndarray
    names: Sequence[str]
    objects: np.ndarray
    attributes: np.ndarray
    predicates: np.ndarray
