"""What the whole frame is about, from language: the captioned pictures that lie nearest to it vote with their tuples.

The memory holds no sentence and no picture, only each picture's parsed tuples. A picture's key is the sum of its
words' keys, which were fitted so that this sum stands in for SigLIP's vector of the captions.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

NONE = -1
_VOTERS = 96
_HALF_LIVES = np.array([[8], [48]])  # A voter's weight halves every so many ranks: a near vote, and a broad one.


@dataclass(frozen=True)
class CaptionMemory:
    """The tuples of M captioned pictures. Names, attributes and predicates go by their places in the word lists.

    Attributes:
        tuples: [T, 3]: (name, NONE, NONE) for each name in order, then (name, attribute, NONE) and then (subject,
            predicate, object).
        starts: [M + 1], where each picture's entries begin.
        said: Each entry's tuple.
        times: How many of the picture's captions say it.
        keys: [names + attributes + predicates, Dt], the words' keys.
        key_rows: [T], each tuple's last word among the keys: its name, its attribute or its predicate.
        scales: [M], one over the length of each picture's key.
        offsets: [M], each picture's similarity to a usual frame, which is taken off.
    """

    tuples: np.ndarray
    starts: np.ndarray
    said: np.ndarray
    times: np.ndarray
    keys: np.ndarray
    key_rows: np.ndarray
    scales: np.ndarray
    offsets: np.ndarray

    @cached_property
    def pictures(self) -> sparse.csr_array:
        """[M, T], how many captions of each picture say each tuple."""
        entries = (self.times.astype(np.float32), self.said.astype(np.int32), self.starts)
        return sparse.csr_array(entries, shape=(len(self.scales), len(self.tuples)))

    @cached_property
    def counts(self) -> np.ndarray:
        """[T], how many pictures have each tuple."""
        return np.bincount(self.said, minlength=len(self.tuples)).astype(np.float32)

    def votes(self, frame: np.ndarray) -> np.ndarray:
        """[2, T], the share of the nearest pictures that have each tuple, for a frame's unit vector [Dt]."""
        similarity = self.pictures @ (self.keys @ frame)[self.key_rows] * self.scales - self.offsets
        nearest = np.argpartition(-similarity, min(_VOTERS, len(similarity)) - 1)[:_VOTERS]
        nearest = nearest[np.argsort(-similarity[nearest], kind="stable")]
        weights = 0.5 ** (np.arange(len(nearest)) / _HALF_LIVES)
        return ((weights / weights.sum(axis=1, keepdims=True)) @ self.pictures[nearest].sign()).astype(np.float32)

    def tally_attributes(self, weights: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
        """[G, size], the sum of the tuples' `weights` [T], by attribute and by the `groups` [names] of their names."""
        rows, count = self._attribute_rows, groups.max() + 1
        name, attribute, _ = self.tuples[rows].T
        return np.bincount(groups[name] * size + attribute, weights[rows], count * size).reshape(count, size)

    def tally_relations(self, weights: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
        """[G, G, size], the same by the groups of subject and object, and by predicate."""
        rows, count = self._relation_rows, groups.max() + 1
        subject, predicate, target = self.tuples[rows].T
        cells = (groups[subject] * count + groups[target]) * size + predicate
        return np.bincount(cells, weights[rows], count * count * size).reshape(count, count, size)

    @cached_property
    def _attribute_rows(self) -> slice:
        return slice(np.count_nonzero(self.tuples[:, 1] == NONE), self._relation_rows.start)

    @cached_property
    def _relation_rows(self) -> slice:
        return slice(np.count_nonzero(self.tuples[:, 2] == NONE), None)
