"""A frame's regions to its scene graph, pruned to what matters."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from graph_builders.frames.boxes import box_inside, box_iou, suppress
from graph_builders.frames.geometry import PREDICATES, geometric_predicates
from graph_builders.frames.regions import FrameProposals, FrameScores, Regions
from graph_builders.scene_graph import Relation, SceneGraph, SceneObject

if TYPE_CHECKING:
    from graph_builders.frames.head import RelationHead

_FRAMES_AT_ONCE = 64
PART_OF_ITSELF = 0.7
_WORN = ("wear", "wearing", "have", "has")
_ON_ITS_WEARER = 0.3


class GraphSettings(BaseModel):
    """How much of a frame its graph keeps.

    Attributes:
        objects: The most objects.
        relations: The most relations.
        attributes: The most attributes of an object.
        duplicate_iou: Of two objects that overlap by more than this IoU, the worse is dropped.
        detector_threshold: The least score of an object, where the detector gives it.
        object_threshold: The least score of an object, where a generator or a relation head gives it.
        predicate_threshold: The least probability of a relation's predicate.
        attribute_threshold: The least probability of an attribute.

    Example:
        >>> from graph_builders.frames import GraphSettings
        >>> GraphSettings(objects=5).relations
        12
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    objects: int = Field(default=10, gt=0, le=100)
    relations: int = Field(default=12, ge=0)
    attributes: int = Field(default=2, ge=0)
    duplicate_iou: float = Field(default=0.5, gt=0, le=1)
    detector_threshold: float = Field(default=0.1, ge=0, le=1)
    object_threshold: float = Field(default=0.25, ge=0, le=1)
    predicate_threshold: float = Field(default=0.12, ge=0, le=1)
    attribute_threshold: float = Field(default=0.25, ge=0, le=1)


@runtime_checkable
class RegionNamer(Protocol):
    """Makes graphs in words that it brings along, whatever the detector's classes: a generator or a vocabulary."""

    @property
    def frame_encoder(self) -> str | None:
        """The model whose frame features it reads, if any."""

    def build_graphs(self, frames: Sequence[FrameProposals], settings: GraphSettings | None = None) -> list[SceneGraph]:
        """The graph of each frame."""


def build_graphs(
    frames: Sequence[FrameProposals | Regions],
    labels: Sequence[str],
    settings: GraphSettings | None = None,
    head: RelationHead | None = None,
) -> list[SceneGraph]:
    """Build the scene graph of each frame from its regions.

    Args:
        frames: Each frame's proposals.
        labels: The names that the proposals' labels index.
        settings: The caps and thresholds.
        head: Predicts relations and attributes. Without one, predicates are geometric and there are no attributes.

    Returns:
        A graph a frame. Its objects come best first, each with its `region`, its `box` in 0-1 and its `score`.

    Example:
        >>> import numpy as np
        >>> from graph_builders.frames import FrameProposals, build_graphs
        >>> boxes = np.array([[0.3, 0.1, 0.6, 0.5], [0.1, 0.5, 0.9, 0.9]])
        >>> [graph] = build_graphs([FrameProposals(boxes, np.array([0, 1]), np.array([0.9, 0.8]))], ["cat", "table"])
        >>> [item.label for item in graph.objects], len(graph.relations)
        (['cat', 'table'], 1)
    """
    settings = settings or GraphSettings()
    ranked = head is not None and head.uses_features
    threshold = settings.object_threshold if ranked else settings.detector_threshold
    choose = partial(choose_objects, threshold=threshold, settings=settings)
    graphs = []
    for start in range(0, len(frames), _FRAMES_AT_ONCE):
        batch = frames[start : start + _FRAMES_AT_ONCE]
        if head is None:
            scored = [_from_geometry(frame, labels, choose(frame.boxes, frame.labels, frame.scores)) for frame in batch]
        else:
            scored = head.predict(batch, labels, choose)
        predicates, attributes = (PREDICATES, ()) if head is None else (head.predicates, head.attributes)
        for frame, scores in zip(batch, scored, strict=True):
            objects = _objects(frame.boxes, scores, attributes, settings)
            graphs.append(SceneGraph(objects, _relations(frame.boxes, scores, predicates, settings)))
    return graphs


def choose_objects(
    boxes: np.ndarray, labels: np.ndarray, scores: np.ndarray, *, threshold: float, settings: GraphSettings
) -> np.ndarray:
    """The places of the best regions, with no duplicates: no second box on an object, nor on a part of it."""
    good = np.flatnonzero(np.asarray(scores) >= threshold)
    boxes, labels = np.asarray(boxes).reshape(-1, 4)[good], np.asarray(labels)[good]
    inside = box_inside(boxes, boxes) > PART_OF_ITSELF
    duplicates = (box_iou(boxes, boxes) > settings.duplicate_iou) | ((inside | inside.T) & (labels[:, None] == labels))
    return good[suppress(duplicates, np.asarray(scores)[good], settings.objects)]


def best_relations(candidates: Sequence[Relation], limit: int) -> tuple[Relation, ...]:
    """The `limit` best by score, with one relation for two objects, whichever its direction."""
    by_pair: dict[frozenset[int], Relation] = {}
    for relation in sorted(candidates, key=lambda relation: -(relation.score or 0)):
        if relation.subject != relation.object:
            by_pair.setdefault(frozenset((relation.subject, relation.object)), relation)
    return tuple(by_pair.values())[:limit]


def best_triplets(
    objects: Sequence[SceneObject], predicates: Sequence[str], chances: np.ndarray, top: int, *, keep_all: bool = False
) -> SceneGraph:
    """The `top` triplets by subject × predicate × object score, from the predicates' `chances` [K, K, P].

    The graph has only the objects that they need, unless it is to `keep_all`. No two objects with the same box, which
    are two names for one thing, are related.
    """
    scores, boxes = np.array([item.score for item in objects]), np.array([item.box for item in objects]).reshape(-1, 4)
    apart = ~np.eye(len(objects), dtype=bool) if keep_all else (boxes[:, None] != boxes).any(axis=-1)
    triplets = (scores[:, None] * scores * apart)[..., None] * chances
    best = np.argsort(-triplets, axis=None, kind="stable")[: min(top, np.count_nonzero(triplets))]
    found = np.transpose(np.unravel_index(best, triplets.shape)).tolist() if len(best) else []
    kept = list(range(len(objects))) if keep_all else sorted({end for *ends, _ in found for end in ends})
    relations = [
        Relation(kept.index(s), predicates[p], kept.index(o), float(f"{triplets[s, o, p]:.4g}")) for s, o, p in found
    ]
    return SceneGraph(tuple(objects[place] for place in kept), tuple(relations))


def head_triplets(
    boxes: np.ndarray, scores: FrameScores, predicates: Sequence[str], top: int, *, keep_all: bool = False
) -> SceneGraph:
    """The same from a relation head's scores for a frame with these `boxes`."""
    objects = _objects(boxes, scores, (), GraphSettings(attributes=0))
    return best_triplets(objects, predicates, scores.predicates, top, keep_all=keep_all) if objects else SceneGraph()


def _from_geometry(frame: FrameProposals | Regions, labels: Sequence[str], chosen: np.ndarray) -> FrameScores:
    predicates = geometric_predicates(np.asarray(frame.boxes, dtype=np.float64).reshape(-1, 4)[chosen])
    names = [labels[frame.labels[region]] for region in chosen]
    return FrameScores(chosen, names, np.asarray(frame.scores)[chosen], np.zeros((len(chosen), 0)), predicates)


def _objects(
    boxes: np.ndarray, scores: FrameScores, attributes: Sequence[str], settings: GraphSettings
) -> tuple[SceneObject, ...]:
    objects = []
    for region, name, score, chances in zip(
        scores.regions.tolist(), scores.names, scores.objects.tolist(), scores.attributes, strict=True
    ):
        order = np.argsort(-chances[: len(attributes)], kind="stable")
        likely = [attributes[place] for place in order if chances[place] >= settings.attribute_threshold]
        said = tuple(word for word in likely if not word.startswith(name))[: settings.attributes]  # No "snowy snow".
        x1, y1, x2, y2 = (round(float(value), 4) for value in boxes[region])
        objects.append(SceneObject(name, attributes=said, box=(x1, y1, x2, y2), score=round(score, 4), region=region))
    return tuple(objects)


def _relations(
    boxes: np.ndarray, scores: FrameScores, predicates: Sequence[str], settings: GraphSettings
) -> tuple[Relation, ...]:
    """Each pair's likeliest predicate, ranked by the triplet's score: subject × predicate × object."""
    if scores.predicates.size == 0:
        return ()
    best, chance = scores.predicates.argmax(axis=-1), scores.predicates.max(axis=-1)
    chance = _one_wearer(
        np.asarray(boxes)[scores.regions], chance, np.array([word in _WORN for word in predicates])[best]
    )
    triplet = scores.objects[:, None] * chance * scores.objects
    pairs = np.argwhere((chance >= settings.predicate_threshold) & (chance > 0)).tolist()
    found = [Relation(s, predicates[best[s, o]], o, round(float(triplet[s, o]), 4)) for s, o in pairs]
    return best_relations(found, settings.relations)


def _one_wearer(boxes: np.ndarray, chance: np.ndarray, worn: np.ndarray) -> np.ndarray:
    """`chance` [K, K], with each hat or head left to one subject: the likeliest of those that it lies on."""
    on = box_inside(boxes, boxes).T
    claims = np.where(worn & (on >= _ON_ITS_WEARER), chance * on, 0)
    wins = (claims > 0) & (np.arange(len(boxes))[:, None] == claims.argmax(axis=0))
    return np.where(worn & ~wins, 0, chance)
