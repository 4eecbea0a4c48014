"""A frame's objects as the relation head reads them, with the cues for all that might be said of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graph_builders.frames.boxes import nms
from graph_builders.frames.class_head import unit
from graph_builders.frames.generator.evidence import FrameEvidence, log_share, stack_cues
from graph_builders.frames.generator.knowledge import Knowledge, NameList, PredicateList
from graph_builders.frames.generator.naming import NamedRegion

ATTRIBUTE_CUES, PREDICATE_CUES, PIXEL_CUES = 13, 19, 3
"""The first two cues of a word are how often captions say it of these very names, and how likely the objects are.

The last `PIXEL_CUES` of an attribute's, and the last of a predicate's, come straight from the pixels.
"""
_CONTEXT_REGIONS, _CONTEXT_IOU = 24, 0.7
ATTRIBUTES_AN_OBJECT, PREDICATES_A_PAIR = 32, 16
_SMOOTHING = 5.0  # So many pictures' worth of a broader count join a narrower one.


class Scene(NamedTuple):
    """K objects among a frame's M best regions. The head takes the same fields as tensors, in a padded batch.

    Attributes:
        names: [K, Dt], the names' text vectors.
        features: [K, D], their regions' features; zeros for the whole frame.
        boxes: [K, 4].
        traits: [K, 2], an object's score, and whether it is the whole frame. Padding has the score 0.
        region_features: [M, D].
        region_boxes: [M, 4].
        frame: [Dt].
        attributes: [K, A], each object's shortlist.
        attribute_cues: [K, A, cues].
        predicates: [K, K, P], each pair's shortlist, by subject and object.
        predicate_cues: [K, K, P, cues].
    """

    names: np.ndarray
    features: np.ndarray
    boxes: np.ndarray
    traits: np.ndarray
    region_features: np.ndarray
    region_boxes: np.ndarray
    frame: np.ndarray
    attributes: np.ndarray
    attribute_cues: np.ndarray
    predicates: np.ndarray
    predicate_cues: np.ndarray


def describe_scene(
    evidence: FrameEvidence,
    names: NameList,
    predicates: PredicateList,
    objects: Sequence[NamedRegion],
    shortlists: tuple[int, int],
) -> Scene:
    """The head's input for at least one object, with so many attributes of each and predicates of each pair."""
    knowledge, places = evidence.knowledge, [item.name for item in objects]
    best = np.argsort(-evidence.rivals, kind="stable")[: 2 * _CONTEXT_REGIONS]
    context = best[nms(evidence.boxes[best], evidence.rivals[best], _CONTEXT_IOU, _CONTEXT_REGIONS)]
    regions = np.array([-1 if item.region is None else item.region for item in objects])
    features = _with_blank(unit(evidence.features - knowledge.usual_region))
    exact, kin = (_Groups(knowledge, names.rows[places], together) for together in (False, True))
    scorers, scores = _with_blank(evidence.scorers)[regions], np.array([item.score for item in objects])
    sure = np.log(scores.clip(min=1e-3))[:, None] / 2
    return Scene(
        knowledge.spread(names.frame_vectors[places]),
        features[regions],
        np.array([item.box for item in objects], np.float32),
        np.array([(item.score, item.region is None) for item in objects], np.float32),
        features[context],
        evidence.boxes[context],
        unit(evidence.unusual),
        *_attribute_cues(evidence, exact, kin, names.region_vectors[places], scorers, sure, shortlists[0]),
        *_predicate_cues(evidence, exact, kin, predicates, sure[:, None] + sure, shortlists[1]),
    )


def _with_blank(rows: np.ndarray) -> np.ndarray:
    return np.concatenate([rows, np.zeros((1, rows.shape[1]), rows.dtype)])


class _Groups:
    """The memory's tallies for K objects: by their names or, `together`, by all the names that are like them."""

    def __init__(self, knowledge: Knowledge, rows: np.ndarray, together: bool) -> None:
        self._knowledge, distinct = knowledge, list(dict.fromkeys(rows.tolist()))
        self._of_names = np.full(len(knowledge.names), len(distinct))
        for group, row in reversed(list(enumerate(distinct))):
            self._of_names[knowledge.alike(row) if together else row] = group
        self.rows, self._of_objects = rows, self._of_names[rows]

    def names(self, weights: np.ndarray) -> np.ndarray:
        """[K]."""
        return np.bincount(self._of_names, weights[: len(self._of_names)])[self._of_objects]

    def attributes(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[K, A], and [A] of any name."""
        tally = self._knowledge.memory.tally_attributes(weights, self._of_names, len(self._knowledge.attributes))
        return tally[self._of_objects], tally.sum(axis=0)

    def relations(self, weights: np.ndarray, sources: np.ndarray | None) -> tuple[np.ndarray, ...]:
        """[K, K, P]; [K, 1, P] with any object; [1, K, P] with any subject; and [P] with both any."""
        tally = self._knowledge.memory.tally_relations(weights, self._of_names, len(self._knowledge.predicates))
        tally, groups = tally if sources is None else tally @ sources, self._of_objects
        as_subject, as_object = tally.sum(axis=1)[groups, None], tally.sum(axis=0)[None, groups]
        return tally[np.ix_(groups, groups)], as_subject, as_object, tally.sum(axis=(0, 1))


def _attribute_cues(
    evidence: FrameEvidence,
    exact: _Groups,
    kin: _Groups,
    name_vectors: np.ndarray,
    scorers: np.ndarray,
    sure: np.ndarray,
    most: int,
) -> tuple[np.ndarray, np.ndarray]:
    knowledge, counts, votes = evidence.knowledge, evidence.knowledge.memory.counts, evidence.votes.mean(axis=0)
    (said, _), (kin_said, all_said) = exact.attributes(counts), kin.attributes(counts)
    (voted, _), (kin_voted, all_voted) = exact.attributes(votes), kin.attributes(votes)
    kin_prior = _smoothed(kin_said, kin.names(counts)[:, None], all_said / counts[: len(knowledge.names)].sum())
    prior = _smoothed(said, exact.names(counts)[:, None], kin_prior)
    given_name = voted / (exact.names(votes)[:, None] + 1 / _SMOOTHING)
    # OWL-ViT's logit for "red hat" against that for "hat", and against the best of the attribute's rivals.
    gain = np.einsum("kae,ke->ka", unit(name_vectors[:, None] + knowledge.attribute_regions), scorers)
    gain -= (name_vectors * scorers).sum(axis=1, keepdims=True)
    best = np.where(knowledge.colours, gain[:, knowledge.colours].max(axis=1, initial=0)[:, None], 0)
    shares = map(log_share, (prior, kin_prior, voted, given_name, kin_voted, all_voted))
    fit = evidence.frame_fit(knowledge.attribute_frames)
    cues = stack_cues(
        log_share(prior + given_name), sure, *shares, knowledge.colours, evidence.seen, gain, gain - best, fit
    )
    # A person's colour would be read as their skin's.
    allowed = ~(knowledge.people[exact.rows, None] & knowledge.colours)
    return _shortlist(allowed * (prior + given_name) * np.exp(gain), cues, most)


def _predicate_cues(
    evidence: FrameEvidence, exact: _Groups, kin: _Groups, predicates: PredicateList, sure: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    counts, votes, sources = evidence.knowledge.memory.counts, evidence.votes.mean(axis=0), predicates.sources
    said, voted = exact.relations(counts, sources)[0], exact.relations(votes, sources)[0]
    kin_said, as_subject, as_object, overall = kin.relations(counts, sources)
    kin_votes = kin.relations(votes, sources)
    overall = (overall + 1) / (overall + 1).sum()
    of_subject, of_object = (_share(tally, overall) for tally in (as_subject, as_object))
    apart = of_subject * of_object / overall
    share = _share(kin_said, apart / apart.sum(axis=-1, keepdims=True))
    rate, kin_rate = (
        tally / (np.minimum.outer(groups.names(counts), groups.names(counts))[..., None] + _SMOOTHING)
        for tally, groups in ((said, exact), (kin_said, kin))
    )
    related, fit = kin_rate.sum(axis=-1, keepdims=True), evidence.frame_fit(predicates.frame_vectors)
    priors = (
        rate,
        kin_rate,
        share,
        _share(said, share),
        of_subject,
        of_object,
        overall,
        related,
        related.swapaxes(0, 1),
    )
    shares = map(log_share, (*priors, voted, *kin_votes, kin_votes[0].sum(axis=-1, keepdims=True)))
    cues = stack_cues(log_share(rate + voted), sure, *shares, evidence.seen, fit)
    return _shortlist(share + 2 * kin_votes[0], cues, most)


def _smoothed(counts: np.ndarray, totals: np.ndarray, backoff: np.ndarray) -> np.ndarray:
    return (counts + _SMOOTHING * backoff) / (totals + _SMOOTHING)


def _share(counts: np.ndarray, backoff: np.ndarray) -> np.ndarray:
    return _smoothed(counts, counts.sum(axis=-1, keepdims=True), backoff)


def _shortlist(scores: np.ndarray, cues: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    best = np.argsort(-scores, axis=-1, kind="stable")[..., :most]
    return best, np.take_along_axis(cues, best[..., None], axis=-2)
