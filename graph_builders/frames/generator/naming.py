"""From the chances of names and regions to a frame's objects: each thing once, under its most specific likely name."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from graph_builders.frames.boxes import box_inside, box_iou, suppress
from graph_builders.frames.generator.evidence import FrameEvidence
from graph_builders.frames.generator.knowledge import GENRES, NameList
from graph_builders.frames.generator.objects import Candidates
from graph_builders.frames.graphs import PART_OF_ITSELF, GraphSettings
from graph_builders.language import lexicon
from graph_builders.language.noun_classes import is_a
from graph_builders.scene_graph import Box

WHOLE_FRAME: Box = (0.0, 0.0, 1.0, 1.0)
_CONFIRMED = 0.2  # The least chance of a name's best region. A name that the votes alone propose has none.
_LIKELY = 0.5  # The least chance of any further region, and the share of a name's score that a more specific one needs.
_BLANK = -3.5  # No region of a blank frame has this logit for any name, though some captions still vote.
_SAME_BOX = 0.8
_UNPRUNED = 36
_OVERLAP_POWER = 8  # Only the regions that overlap a given box most speak for it.


class NamedRegion(NamedTuple):
    """An object: its place in a `NameList`, its region or None for the whole frame, its box and its score."""

    name: int
    region: int | None
    box: Box
    score: float


def name_objects(
    evidence: FrameEvidence,
    names: NameList,
    candidates: Candidates,
    chances: tuple[np.ndarray, np.ndarray],
    settings: GraphSettings,
) -> list[NamedRegion]:
    """A frame's objects, best first, and then the concepts of the whole frame."""
    proposed = _propose(evidence, names, candidates, *chances, settings.object_threshold)
    if not proposed or (len(evidence.rivals) and evidence.rivals.max() < _BLANK):
        return []
    same, words = _same_thing(evidence, names, proposed, settings), [names.words[item.name] for item in proposed]
    kept: list[int] = []
    for place, item in enumerate(proposed):
        if not same[place, kept].any():
            narrower = (
                other
                for other in np.flatnonzero(same[place]).tolist()
                if proposed[other].score >= _LIKELY * item.score
                and _is_kind_of(words[other], words[place])
                and not same[other, kept].any()
            )
            kept.append(next(narrower, place))
    # Beside a zebra, a further "animal" says nothing. A further "person" does.
    said = [words[place] for place in kept]
    kept = [p for p in kept if words[p] == "person" or not any(_is_kind_of(word, words[p]) for word in said)]
    # Where there are too many, a third bird gives way to the first branch.
    repeats = {place: [words[p] for p in kept[:rank]].count(words[place]) for rank, place in enumerate(kept)}
    objects = (proposed[place] for place in sorted(kept, key=lambda place: repeats[place] > 1)[: settings.objects])
    return sorted(objects, key=lambda item: (item.region is None, -item.score))


def rank_objects(
    evidence: FrameEvidence, names: NameList, candidates: Candidates, chances: tuple[np.ndarray, np.ndarray]
) -> list[NamedRegion]:
    """The best pairs of a name and a region, best first. A name's boxes do not overlap much, but two names' may.

    Annotated graphs also hold what captions leave out, so a score is the geometric mean of the scorer's and OWL-ViT's.
    """
    mentioned, shown = chances
    logits = evidence.region_logits(names.region_vectors)[candidates.regions, candidates.names[:, None]]
    scores = np.sqrt(mentioned[:, None] * shown * expit(logits)).ravel()
    best = np.argsort(-scores, kind="stable")[: 4 * _UNPRUNED]
    places, regions = np.repeat(candidates.names, shown.shape[1])[best], candidates.regions.ravel()[best]
    boxes = evidence.boxes[regions]
    repeats = (box_iou(boxes, boxes) > GraphSettings().duplicate_iou) & (places[:, None] == places)
    return [
        NamedRegion(int(places[place]), int(regions[place]), tuple(boxes[place].tolist()), float(scores[best[place]]))
        for place in suppress(repeats, scores[best], _UNPRUNED)
    ]


def name_boxes(
    evidence: FrameEvidence,
    names: NameList,
    shortlist: np.ndarray,
    mentioned: np.ndarray,
    boxes: np.ndarray,
    given: Sequence[int] | None,
) -> list[NamedRegion]:
    """Objects for the caller's boxes. Each takes the region that fits it and its name best, and has the `given` name.

    Without one, it gets the name on the `shortlist` that is likeliest by the frame's chances [C] and by its regions.
    """
    vectors = names.region_vectors[shortlist if given is None else list(given)]
    fits = box_iou(boxes, evidence.boxes)[..., None] ** _OVERLAP_POWER * np.exp(evidence.region_logits(vectors))
    objects = []
    for place, box in enumerate(np.asarray(boxes).tolist()):
        chances = fits[place].sum(axis=0) * mentioned if given is None else np.eye(len(given))[place]
        best = int(chances.argmax())
        name, score = shortlist[best] if given is None else given[best], chances[best] / max(chances.sum(), 1e-30)
        objects.append(NamedRegion(int(name), int(fits[place, :, best].argmax()), tuple(box), float(score)))
    return objects


def _propose(
    evidence: FrameEvidence,
    names: NameList,
    candidates: Candidates,
    mentioned: np.ndarray,
    shown: np.ndarray,
    threshold: float,
) -> list[NamedRegion]:
    """Every likely name at each of its likely regions, best first. A setting has one region, or is the whole frame."""
    proposed = []
    for place in np.flatnonzero(mentioned >= threshold):
        name, best = int(candidates.names[place]), shown[place].max(initial=0)
        head, is_setting = names.words[name].split()[-1], evidence.knowledge.settings(names.frame_vectors[name]) > 0
        if head in GENRES or (head in lexicon.PLURALS and best >= _CONFIRMED) or (is_setting and best < _LIKELY):
            proposed.append(NamedRegion(name, None, WHOLE_FRAME, float(mentioned[place])))
        elif best >= _CONFIRMED:
            for region, chance in zip(candidates.regions[place].tolist(), shown[place], strict=True):
                score = float(mentioned[place] * chance / best)
                if chance >= (best if is_setting else min(best, _LIKELY)) and score >= threshold:
                    proposed.append(NamedRegion(name, region, tuple(evidence.boxes[region].tolist()), score))
    return sorted(proposed, key=lambda item: -item.score)


def _same_thing(
    evidence: FrameEvidence, names: NameList, proposed: list[NamedRegion], settings: GraphSettings
) -> np.ndarray:
    """[n, n], true for two proposals of which a graph can keep only one.

    Names that are alike are one thing if their boxes overlap much, or one lies in the other. Any other two are rivals
    only for the very same box, and not even then if one is a setting: a beach has the box of its sand.
    """
    knowledge, places = evidence.knowledge, [item.name for item in proposed]
    boxes, rows = np.array([item.box for item in proposed]), names.rows[places]
    things = np.array([item.region is not None for item in proposed])
    things &= knowledge.settings(names.frame_vectors[places]) <= 0
    groups = np.array([names.words[place].split()[-1] in lexicon.PLURALS for place in places])
    alike = np.array([knowledge.alike(row)[rows] for row in rows]) & (groups[:, None] == groups)
    overlap, inside = box_iou(boxes, boxes), box_inside(boxes, boxes) > PART_OF_ITSELF
    rivals = (overlap > _SAME_BOX) & things[:, None] & things
    return rivals | (alike & (inside | inside.T | (overlap > settings.duplicate_iou)))


def _is_kind_of(name: str, general: str) -> bool:
    head = name.split()[-1]
    if general == "person":
        return head in lexicon.MALE | lexicon.FEMALE
    return head != general and is_a(head, general)
