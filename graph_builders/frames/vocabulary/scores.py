"""The probability that a caption says something of a frame: a logistic model for each kind of tuple.

Each joins the networks' zero-shot scores with the logarithm of the captions' prior. The weights are constants, which
serve every vocabulary.
"""

from functools import cached_property

import numpy as np

from graph_builders.frames.boxes import box_area, box_inside
from graph_builders.frames.class_head import ClassHead, unit
from graph_builders.frames.regions import FrameProposals
from graph_builders.frames.vocabulary.counts import VocabularyWords
from graph_builders.frames.vocabulary.priors import Priors
from graph_builders.frames.vocabulary.vectors import FrameVectors, RegionVectors
from graph_builders.language.lexicon import COLOURS, word_set

# A weight for each term, in the order in which the methods below give them, and then the bias.
_NAME = (0.78, 0.47, 0.29, 0.34, 0.82, 1.1)
_NAME_FROM_REGIONS = (0.81, 0.75, 0.39, 0.0, 0.67, 2.12)
_ATTRIBUTE = (1.94, 1.75, 0.89, 1.07)
_CONCEPT = (0.55, 1.21, 0.21)
_ACTION = (0.54, 1.2, 0.33)
_PREDICATE = (0.14, 0.92, -0.07)

_ON_ITS_SUBJECT = word_set("wear have")
_AT_A_DISTANCE = word_set(
    "above behind beside by catch chase face front hit kick look near next play point shoot sing talk throw toward "
    "towards under watch"
)
_WORN_SHARE, _REACH = 0.5, 0.02
_LEAST_EVIDENCE = 1.0  # The whole frame must speak for a verb, or any two people would talk to each other.


class FrameScorer:
    """Scores all that a vocabulary can say of one frame. Nouns, attributes, actions and predicates go by their places.

    Args:
        words: The vocabulary's words.
        priors: Their priors.
        regions: Their vectors for regions.
        frames: Their vectors for whole frames, if it has any.
        proposals: The frame.
    """

    def __init__(
        self,
        words: VocabularyWords,
        priors: Priors,
        regions: RegionVectors,
        frames: FrameVectors | None,
        proposals: FrameProposals,
    ) -> None:
        assert proposals.features is not None
        self._words, self._priors, self._vectors = words, priors, regions
        self.boxes = np.asarray(proposals.boxes, np.float32).reshape(-1, 4)
        self._scorers, shifts = ClassHead(regions.weight, regions.bias).project(proposals.features)
        self.logits = self._scorers @ regions.names.T + shifts
        self.sees_frame = frames is not None and proposals.frame is not None
        self._nouns, self._actions = np.zeros(len(words.nouns)), np.zeros(len(words.actions))
        if frames is not None and proposals.frame is not None:
            self._nouns, self._actions = frames.evidence(proposals.frame)

    def names(self) -> np.ndarray:
        """[R, names]. A name that the whole frame speaks against gets a low one, however well the region fits it."""
        count, area = len(self._words.names), np.log(box_area(self.boxes)[:, None] + 1e-3)
        lead = self.logits - self.logits.max(axis=1, keepdims=True)
        weights = _NAME if self.sees_frame else _NAME_FROM_REGIONS
        return _logistic(weights, self._priors.nouns[:count], self.logits, lead, area, self._nouns[:count])

    def concepts(self) -> np.ndarray:
        """[N], of the whole frame."""
        return _logistic(_CONCEPT, self._priors.nouns, self._nouns) * self.sees_frame

    def actions(self, noun: int | None = None) -> np.ndarray:
        """[V], of a noun that is in the frame, or else of the whole frame."""
        prior = self._priors.actions if noun is None else self._priors.agents(noun)
        return _logistic(_ACTION, prior, self._actions) * self.sees_frame

    def attributes(self, region: int, noun: int) -> np.ndarray:
        """[A], from the region's score for "ATTRIBUTE NOUN" against the bare noun's, and against the best rival's."""
        name, prior = self._vectors.names[noun], self._priors.attributes(noun)
        gain = (unit(name + self._vectors.attributes) - name) @ self._scorers[region]
        colours = np.isin(self._words.attributes, list(COLOURS))
        best = np.where(colours, gain[colours].max(initial=0), gain[prior > 0].max(initial=0))
        return _logistic(_ATTRIBUTE, prior, gain, gain - best)

    def predicates(self, subject: int, target: int, regions: tuple[int, int] | None) -> np.ndarray:
        """[P], of two nouns that are in the frame. Their `regions` are None where either is the whole frame's."""
        verbs, worn, distant = self._predicate_kinds
        evidence = np.append(self._actions, 0)[verbs]
        possible = ~worn
        if regions is not None:
            first, second = self.boxes[list(regions)]
            gap = (np.maximum(first[:2], second[:2]) - np.minimum(first[2:], second[2:])).max()
            possible = np.where(worn, box_inside(second[None], first[None]) >= _WORN_SHARE, distant | (gap < _REACH))
        seen = (verbs < 0) | (evidence >= _LEAST_EVIDENCE * self.sees_frame)
        return _logistic(_PREDICATE, self._priors.predicates(subject, target), evidence) * (possible.ravel() & seen)

    @cached_property
    def _predicate_kinds(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each predicate's action or -1, whether its object must lie on its subject, and whether they may be apart."""
        action_of = {verb: place for place, verb in enumerate(self._words.actions)}
        parts = [predicate.split() for predicate in self._words.predicates]
        return (
            np.array([action_of.get(words[0], -1) for words in parts], int),
            np.array([words[0] in _ON_ITS_SUBJECT for words in parts], bool),
            np.array([not _AT_A_DISTANCE.isdisjoint(words) for words in parts], bool),
        )


def _logistic(weights: tuple[float, ...], prior: np.ndarray, *terms: np.ndarray) -> np.ndarray:
    """The prior is the last term. What has no prior has no chance."""
    *factors, bias = weights
    every = (*terms, np.log(prior.clip(min=1e-9)))
    logit = sum(factor * term for factor, term in zip(factors, every, strict=True)) + bias
    return sigmoid(np.asarray(logit)) * (prior > 0)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """The logistic function. SciPy has one, but would slow every import of this package."""
    return (1 + np.tanh(logits / 2)) / 2
