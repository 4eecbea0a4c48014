"""The captions' counts as probabilities: how likely something is to be said, before any pixel is seen."""

from collections import defaultdict

import numpy as np

from graph_builders.frames.vocabulary.counts import Counts, VocabularyWords
from graph_builders.language import lexicon

_SMOOTHING = 10  # A noun's own counts are joined by this many items of the average noun, or of the average person.


class Priors:
    """Smoothed shares of the captioned items. What is said of one person is likelier to be said of any.

    Attributes:
        nouns: [N], P(noun).
        actions: [V], P(action).
        is_person: [N].
    """

    def __init__(self, words: VocabularyWords, counts: Counts) -> None:
        self._words, self._counts, self._anyone = words, counts, len(words.nouns)
        self.nouns = counts.nouns[:-1] / (words.items + _SMOOTHING)
        self.actions = counts.actions / (words.items + _SMOOTHING)
        self.is_person = np.isin(words.nouns, words.people)
        self._attributes = self._given_noun(counts.attributes, len(words.attributes), shared=1)
        self._agents = self._given_noun(counts.agents, len(words.actions), shared=0)
        self._triplets: dict[tuple[int, int], list[int]] = defaultdict(list)
        for row, (subject, target) in enumerate(counts.triplets[:, :2].tolist()):
            self._triplets[subject, target].append(row)

    def attributes(self, noun: int) -> np.ndarray:
        """[A], P(attribute | noun). It is 0 for one that may not be said of the noun."""
        return self._attributes[noun] * [_fits(self._words.nouns[noun], word) for word in self._words.attributes]

    def agents(self, noun: int) -> np.ndarray:
        """[V], P(the noun does the action | noun)."""
        return self._agents[noun]

    def predicates(self, subject: int, target: int) -> np.ndarray:
        """[P], P(predicate | both nouns). It is 0 for one that no caption has for them, or for other people."""
        general = tuple(self._anyone if self.is_person[noun] else noun for noun in (subject, target))
        said, together = self._pair(*general)
        prior = said / (together + _SMOOTHING)
        if general == (subject, target):
            return prior
        said, together = self._pair(subject, target)
        return (said + _SMOOTHING * prior) / (together + _SMOOTHING)

    def _pair(self, subject: int, target: int) -> tuple[np.ndarray, int]:
        rows = self._counts.triplets[self._triplets.get((subject, target), [])]
        return np.bincount(rows[:, 2], rows[:, 3], len(self._words.predicates)), rows[:, 4].max(initial=0)

    def _given_noun(self, table: np.ndarray, size: int, shared: float) -> np.ndarray:
        """[N, size]. With `shared`, what is said of any noun may be said of a thing; without, only what was."""
        said, totals = np.zeros((self._anyone + 1, size)), self._counts.nouns[:, None]
        said[table[:, 0], table[:, 1]] = table[:, 2]
        of_things = shared * said[:-1].sum(axis=0) / max(totals[:-1].sum(), 1)
        average = np.where(self.is_person[:, None], said[-1] / max(totals[-1, 0], 1), of_things)
        return (said[:-1] + _SMOOTHING * average) / (totals[:-1] + _SMOOTHING)


def _fits(noun: str, attribute: str) -> bool:
    """Whether an attribute may be said of a noun. People get no colour, which would be read as their skin's."""
    coloured = attribute in lexicon.COLOURS or attribute in ("dark", "light", "colorful")
    return not (coloured and lexicon.is_person(noun)) and not attribute.startswith(noun) and attribute not in noun
