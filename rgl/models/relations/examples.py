"""What a relation head learns from: annotated objects, each tied to the proposals that overlap its box."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from graph_builders.frames import FrameProposals
from graph_builders.frames.boxes import box_iou
from graph_builders.scene_graph import Box
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe

MATCH_IOU = 0.5


class TooFewRelations(InputError):
    """The data has too few labelled pairs to learn from."""


@dataclass
class AnnotatedObject:
    """An annotated object: the proposals that show it, best first, and all that is said of it."""

    regions: list[int]
    names: Counter[str] = field(default_factory=Counter)
    attributes: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class AnnotatedFrame:
    """An annotated frame. `triplets` counts (subject, predicate, object), by place in `entities`."""

    video: str
    proposals: FrameProposals
    entities: list[AnnotatedObject]
    triplets: Counter[tuple[int, str, int]]


@dataclass(frozen=True)
class RelationData:
    """All that a run of the relations stage reads.

    Attributes:
        source: Where it was read, for messages.
        train: The frames to fit.
        val: Those to score.
        recipe: How their proposals were made.
        videos: A store's training videos, which need out-of-fold graphs. Annotated graphs have none.
        fingerprint: Tells it from other data.
    """

    source: str
    train: list[AnnotatedFrame]
    val: list[AnnotatedFrame]
    recipe: Recipe
    videos: list[str]
    fingerprint: str


def match_boxes(proposals: np.ndarray, boxes: list[Box]) -> tuple[list[AnnotatedObject], dict[Box, int]]:
    """The entities, and each matched box's. Boxes with the same best proposal are one entity."""
    if not boxes or not len(proposals):
        return [], {}
    overlap = box_iou(np.array(boxes), proposals)
    boxes_of: dict[int, list[int]] = defaultdict(list)
    for place in np.flatnonzero(overlap.max(axis=1) > MATCH_IOU).tolist():
        boxes_of[int(overlap[place].argmax())].append(place)
    entities = [AnnotatedObject([region]) for region in boxes_of]
    entity_of = {boxes[place]: entity for entity, places in enumerate(boxes_of.values()) for place in places}
    for region in np.flatnonzero(overlap.max(axis=0) > MATCH_IOU).tolist():
        if region not in boxes_of:
            entities[entity_of[boxes[overlap[:, region].argmax()]]].regions.append(region)
    return entities, entity_of
