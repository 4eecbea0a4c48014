"""Fitting the head on the objects that the generator itself finds, against what captions say of the same boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from graph_builders.frames import GraphSettings
from graph_builders.frames.boxes import box_centre, box_iou
from graph_builders.frames.generator.generator import SceneGraphGenerator
from graph_builders.frames.generator.knowledge import Knowledge
from graph_builders.frames.generator.naming import NamedRegion
from graph_builders.frames.generator.relations import OpenMotifs
from graph_builders.frames.generator.scene import (
    ATTRIBUTES_AN_OBJECT,
    PIXEL_CUES,
    PREDICATES_A_PAIR,
    Scene,
    describe_scene,
)
from graph_builders.language import lexicon
from graph_builders.scene_graph import Box
from rgl.core.loop import TOTAL, Task, fit
from rgl.core.progress import track
from rgl.core.schedule import Schedule
from tools.generator.frames import CaptionedFrame
from tools.generator.objects import MATCH_IOU, SAID_WEIGHT, as_stored

_EPOCHS, _FRAMES_A_BATCH, _RATE, _DECAY = 2, 16, 3e-3, 0.5
_TRAINING_OBJECTS = GraphSettings(object_threshold=0.22)
_OFF_THE_SHORTLIST = 8
_OTHER_NAME = 0.3  # The label of a relation that is said of the same two boxes under other names.
_WITHOUT_SIGLIP = 8  # One frame in so many is also given as a store of photos holds it.


class SceneExample(NamedTuple):
    """A scene, with 1 for each word on its shortlists that is said, 0 if it is not, and -1 where that is unsure."""

    scene: Scene
    attributes: np.ndarray
    predicates: np.ndarray


def scene_examples(generator: SceneGraphGenerator, frames: Sequence[CaptionedFrame]) -> list[SceneExample]:
    """The frames in which the generator's scorer finds an object."""
    examples, random = [], np.random.default_rng(0)
    every = len(generator.knowledge.attributes), len(generator.predicates.words)
    for place, frame in enumerate(track(frames, "Finding objects", len(frames))):
        views = [generator.evidence(frame.proposals)]
        if place % _WITHOUT_SIGLIP == 0:
            views.append(generator.evidence(as_stored(views[0], frame, 1)))
        for evidence in views:
            if objects := generator.objects(evidence, _TRAINING_OBJECTS):
                scene = _sampled(
                    describe_scene(evidence, generator.names, generator.predicates, objects, every), random
                )
                attributes, predicates = _labels(generator.knowledge, objects, frame)
                shortlists = ((attributes, scene.attributes), (predicates, scene.predicates))
                examples.append(SceneExample(scene, *(np.take_along_axis(*pair, axis=-1) for pair in shortlists)))
    return examples


def _sampled(scene: Scene, random: np.random.Generator) -> Scene:
    """A scene with the words on its shortlists and a few others, since a caller may ask about any word."""

    def places(words: np.ndarray, most: int) -> np.ndarray:
        return np.r_[:most, most + random.permutation(words.shape[-1] - most)[:_OFF_THE_SHORTLIST]]

    attributes, predicates = places(scene.attributes, ATTRIBUTES_AN_OBJECT), places(scene.predicates, PREDICATES_A_PAIR)
    return scene._replace(
        attributes=scene.attributes[:, attributes],
        attribute_cues=scene.attribute_cues[:, attributes],
        predicates=scene.predicates[:, :, predicates],
        predicate_cues=scene.predicate_cues[:, :, predicates],
    )


def _labels(knowledge: Knowledge, objects: Sequence[NamedRegion], frame: CaptionedFrame) -> tuple[np.ndarray, ...]:
    """The labels of all attributes [K, A] and predicates [K, K, P]."""
    attributes = np.zeros((len(objects), len(knowledge.attributes)), np.float32)
    predicates = np.zeros((len(objects), len(objects), len(knowledge.predicates)), np.float32)
    names = np.array([knowledge.names[item.name] for item in objects])
    centres = box_centre(np.array([item.box for item in objects]))
    for graph, boxes in frame.captions:
        matches = [
            _match(knowledge, objects, item.label, *found) for item, *found in zip(graph.objects, boxes, strict=True)
        ]
        for item, (sure, unsure) in zip(graph.objects, matches, strict=True):
            for word in set(item.attributes).intersection(knowledge.attributes):
                _mark(attributes[:, knowledge.attributes.index(word)], sure, unsure)
        for relation in (relation for relation in graph.relations if relation.predicate in knowledge.predicates):
            (subjects, maybe_subjects), (targets, maybe_targets) = matches[relation.subject], matches[relation.object]
            sure = np.outer(subjects, targets)
            if len(boxes[relation.subject]) > 1 and len(boxes[relation.object]) > 1:
                # In "two men in hats", each man is in the nearest hat only.
                gaps = np.where(sure, np.linalg.norm(centres[:, None] - centres, axis=-1), np.inf)
                sure &= gaps == gaps.min(axis=0)
            exact = np.outer(*(names == graph.objects[end].label for end in (relation.subject, relation.object)))
            unsure = np.outer(maybe_subjects, targets | maybe_targets) | np.outer(subjects, maybe_targets)
            _mark(
                predicates[..., knowledge.predicates.index(relation.predicate)],
                sure * np.where(exact, 1, _OTHER_NAME),
                unsure,
            )
    predicates[np.diag_indices(len(objects))] = -1
    return attributes, predicates


def _match(
    knowledge: Knowledge, objects: Sequence[NamedRegion], label: str, boxes: Sequence[Box]
) -> tuple[np.ndarray, np.ndarray]:
    """[K] twice: the objects that a caption's noun surely means, and those that it may mean, as it has no box."""
    rows = np.array([item.name for item in objects])
    known = next((name for name in (label, label.split()[-1]) if name in knowledge.names), None)
    alike = (
        knowledge.alike(knowledge.names.index(known))[rows]
        if known
        else knowledge.people[rows] & lexicon.is_person(label)
    )
    groups = np.array([knowledge.names[row].split()[-1] in lexicon.PLURALS for row in rows])
    alike &= ~groups | (label.split()[-1] in lexicon.PLURALS)
    unboxed = np.array([item.region is None for item in objects]) | (
        knowledge.settings(knowledge.name_frames[rows]) > 0
    )
    overlap = box_iou(np.array([item.box for item in objects]), np.array(boxes).reshape(-1, 4)).max(axis=1, initial=0)
    return alike & (unboxed | (overlap >= MATCH_IOU)), alike & ~unboxed & (not boxes)


def _mark(labels: np.ndarray, sure: np.ndarray, unsure: np.ndarray) -> None:
    labels[unsure & (labels == 0)] = -1
    labels[sure > 0] = np.maximum(labels, sure)[sure > 0]


def blind(head: OpenMotifs, examples: Sequence[SceneExample]) -> list[SceneExample]:
    """For the ablation: zero the head's weights for pixels, and the examples' pixels, so that those stay zero."""
    with torch.no_grad():
        head.from_region.weight[:] = head.from_frame.weight[:] = 0
        head.attribute.from_cues.weight[:, -PIXEL_CUES:] = head.predicate.from_cues.weight[:, -1] = 0
    for scene, *_ in examples:
        scene.features[:] = scene.region_features[:] = scene.frame[:] = 0
        scene.attribute_cues[..., -PIXEL_CUES:] = scene.predicate_cues[..., -1] = 0
    return list(examples)


def fit_head(head: OpenMotifs, knowledge: Knowledge, examples: Sequence[SceneExample]) -> None:
    """Train a head in place."""
    task = HeadTask(head, knowledge, examples)
    optimizer = torch.optim.AdamW(task.parameters(), _RATE, weight_decay=_DECAY, fused=True)
    fit(task, optimizer, Schedule(_EPOCHS, warmup=_EPOCHS / 20), seed=0, title="Fitting the head")


class HeadTask(Task):
    """The likelihood of all that is said and left unsaid."""

    def __init__(self, head: OpenMotifs, knowledge: Knowledge, examples: Sequence[SceneExample]) -> None:
        super().__init__()
        self.head, self._examples = head, examples
        words = (knowledge.attribute_frames, knowledge.predicate_frames)
        self._words = [torch.from_numpy(knowledge.spread(vectors)) for vectors in words]

    def batches(self, epoch: int) -> list[np.ndarray]:
        """Frames of about one size, which spares most of the padding."""
        random = np.random.default_rng(epoch)
        sizes = np.array([len(example.attributes) for example in self._examples])
        parts = np.array_split(
            np.argsort(sizes * random.uniform(1, 1.5, len(sizes))), -(-len(sizes) // _FRAMES_A_BATCH)
        )
        return [parts[place] for place in random.permutation(len(parts))]

    def forward(self, places: np.ndarray) -> dict[str, Tensor]:
        """The loss for each frame."""
        scenes, *labels = zip(*(self._examples[place] for place in places), strict=True)
        logits = self.head(Scene._make(_stack(field, 0) for field in zip(*scenes, strict=True)), *self._words)
        losses = [
            functional.binary_cross_entropy_with_logits(
                guessed[said >= 0], said[said >= 0], reduction="sum", pos_weight=SAID_WEIGHT
            )
            for guessed, said in zip(logits, (_stack(kind, -1) for kind in labels), strict=True)
        ]
        return {TOTAL: sum(losses) / len(places)}


def _stack(arrays: Sequence[np.ndarray], fill: int) -> Tensor:
    """Arrays of any sizes, padded to the largest."""
    stacked = np.full((len(arrays), *np.max([array.shape for array in arrays], axis=0)), fill, arrays[0].dtype)
    for place, array in enumerate(arrays):
        stacked[place, *map(slice, array.shape)] = array
    return torch.from_numpy(stacked)
