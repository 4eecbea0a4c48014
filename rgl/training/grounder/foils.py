"""Foils: copies of true queries in which some labels are replaced by ones that are false of the photo."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from torch import Tensor

from graph_builders.language.lemmas import noun_lemma
from rgl.models.grounder.query import Node, Query
from rgl.training.grounder.photos import Photo

_LEAST_COUNT = 3  # A rarer label replaces no other.
_SHARED = 0.04  # Two labels are compatible if this share of the rarer one's boxes have the other too.
_SIMILAR = 0.6  # The share of replacements that are drawn from labels like the true one.
_CHANGED = (0.3, 0.6, 0.5)  # How often a foil changes an object, an attribute and a relation.
_SWAPPED = 0.3  # How often a false attribute is one that the photo has elsewhere.


class Foil(NamedTuple):
    """A query, and for its nodes, attributes and relations whether each is true. None is for one of a false node."""

    query: Query
    truths: tuple[list[bool | None], list[bool | None], list[bool | None]]

    @classmethod
    def of_true(cls, query: Query) -> "Foil":
        """A query with nothing changed."""
        return cls(query, ([True] * len(query.nodes), [True] * len(query.attributes), [True] * len(query.relations)))


class Substitutes:
    """Draws false labels of one kind: often like the true one, and never one that people use for the same thing.

    Args:
        counts: How often each label is used.
        groups: Sets of labels that were said of one thing.
        embed: Gives text vectors.
    """

    def __init__(
        self, counts: Counter[str], groups: Iterable[set[str]], embed: Callable[[Sequence[str]], Tensor]
    ) -> None:
        self._labels = sorted(counts)
        self._rows = {label: row for row, label in enumerate(self._labels)}
        used, shared = Counter[str](), Counter[tuple[str, str]]()
        for group in groups:
            used.update(group)
            shared.update(combinations(sorted(group), 2))
        self._compatible = defaultdict(list)
        for (a, b), count in shared.items():
            if count >= _SHARED * min(used[a], used[b]) and a in self._rows and b in self._rows:
                self._compatible[a].append(self._rows[b])
                self._compatible[b].append(self._rows[a])
        stems = [noun_lemma(label.split()[-1]) for label in self._labels]
        self._stems = np.unique(stems, return_inverse=True)[1]
        self._shares = np.array([counts[label] * (counts[label] >= _LEAST_COUNT) for label in self._labels], float)
        vectors = embed(self._labels).cpu().numpy() if counts else np.zeros((0, 1))
        vectors = vectors - vectors.sum(0) / max(len(vectors), 1)
        self._vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)

    def false_of(self, true: Iterable[str]) -> np.ndarray:
        """A mask of the labels that are false where these are all that people said."""
        true = [label for label in true if label in self._rows]
        rows = [row for label in true for row in (self._rows[label], *self._compatible[label])]
        return np.bincount(self._stems[rows], minlength=len(self._stems))[self._stems] == 0

    def mask(self, labels: Iterable[str]) -> np.ndarray:
        """A mask of these labels."""
        mask = np.zeros(len(self._labels), bool)
        mask[[self._rows[label] for label in labels if label in self._rows]] = True
        return mask

    def draw(self, label: str, allowed: np.ndarray, random: np.random.Generator) -> str | None:
        """A replacement for a label, if any is allowed."""
        weights = self._shares * allowed
        if label in self._rows and random.random() < _SIMILAR:
            weights = weights * np.exp(10 * (self._vectors @ self._vectors[self._rows[label]]))
        if not weights.any():
            return None
        total = weights.cumsum()
        return self._labels[int(total.searchsorted(random.random() * total[-1], side="right"))]


class FoilMaker:
    """Makes foils with the labels of the training photos."""

    def __init__(self, photos: Sequence[Photo], embed: Callable[[Sequence[str]], Tensor]) -> None:
        queries = [caption.query for photo in photos for caption in photo.captions]
        self._nodes = {node.words[-1]: node for query in queries for node in query.nodes}
        counts = (
            Counter(node.words[-1] for query in queries for node in query.nodes),
            Counter(label for query in queries for _, label in query.attributes),
            Counter(label for query in queries for _, label, _ in query.relations),
        )
        said = [_said(photo) for photo in photos]
        self._names, self._attributes, self._predicates = (
            Substitutes(counted, (group for tables in said for group in tables[kind].values()), embed)
            for kind, counted in enumerate(counts)
        )
        self._said_of: defaultdict[str, set[str]] = defaultdict(set)  # The predicates that an object name takes.
        for query in queries:
            for _, predicate, target in query.relations:
                self._said_of[query.nodes[target].words[-1]].add(predicate)

    def foils(self, photo: Photo, random: np.random.Generator) -> Iterator[Foil]:
        """One for each of the photo's captions."""
        names, attributes, predicates = _said(photo)
        absent = self._names.false_of(name for group in names.values() for name in group)
        elsewhere = self._attributes.mask(label for group in attributes.values() for label in group)
        for caption in photo.captions:
            query, things = caption.query, _things(caption.query.nodes, caption.boxes)
            nodes, said, relations = list(query.nodes), list(query.attributes), list(query.relations)
            there, holds, joins = Foil.of_true(query).truths
            for place, node in enumerate(nodes):
                if random.random() < _CHANGED[0] and (name := self._names.draw(node.words[-1], absent, random)):
                    nodes[place], there[place] = self._nodes[name], False
            for place, (owner, label) in enumerate(said):
                false = self._attributes.false_of(attributes[things[owner]])
                false &= elsewhere if random.random() < _SWAPPED and (false & elsewhere).any() else True
                if not there[owner]:
                    holds[place] = None
                elif random.random() < _CHANGED[1] and (other := self._attributes.draw(label, false, random)):
                    said[place], holds[place] = (owner, other), False
            for place, (subject, label, target) in enumerate(relations):
                if not (there[subject] and there[target]):
                    joins[place] = None
                elif random.random() < _CHANGED[2]:
                    false = self._predicates.false_of(predicates[things[subject], things[target]])
                    usual = false & self._predicates.mask(self._said_of[nodes[target].words[-1]])
                    if other := self._predicates.draw(label, usual, random) or self._predicates.draw(
                        label, false, random
                    ):
                        relations[place], joins[place] = (subject, other, target), False
            yield Foil(Query(tuple(nodes), tuple(said), tuple(relations)), (there, holds, joins))


def _things(nodes: Sequence[Node], boxes: Sequence[object]) -> list[object]:
    """What tells a node's object from the photo's others, across captions: its boxes, or else its name."""
    return [drawn or node.words[-1] for node, drawn in zip(nodes, boxes, strict=True)]


def _said(photo: Photo) -> tuple[defaultdict[object, set[str]], ...]:
    """The names and the attributes of each thing in a photo, and the predicates of each pair of things."""
    names, attributes, predicates = (defaultdict[object, set[str]](set) for _ in range(3))
    for caption in photo.captions:
        query, things = caption.query, _things(caption.query.nodes, caption.boxes)
        for thing, node in zip(things, query.nodes, strict=True):
            names[thing].add(node.words[-1])
        for owner, label in query.attributes:
            attributes[things[owner]].add(label)
        for subject, label, target in query.relations:
            predicates[things[subject], things[target]].add(label)
    return names, attributes, predicates
