"""Graphs for sentences that have no picture, as noisy as the frame graphs that the decoder will meet.

A decoder that learns from a sentence's own graph says all that a graph holds, and nothing else. So the sentence has
little say here. Its segment's other captions vote, with captions of like segments, which add what only usually goes
with such a scene. The outcome has the generator's words, and scores on the scale of the generator's.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit
from sklearn.feature_extraction.text import TfidfTransformer

from graph_builders import Relation, SceneGraph, SceneObject
from graph_builders.frames import SceneGraphGenerator
from graph_builders.language import lexicon
from rgl.data.mixture import TrainingSplit
from rgl.graphs import GraphVocabulary

TWO, SEVERAL = "two", "several"
_POOL, _NEIGHBOURS = 8192, 24  # A segment's neighbours come from a pool of this size, so that the time is linear.
_MOST_OTHERS, _STRANGERS, _STRANGER_WEIGHT = 4, 12, 0.35
_OWN_VOTE = 0.25  # How often a sentence votes too. Graphs then hold about as much of it as a frame graph would.
_CAPTIONS = 3  # An object's score is the chance that any of so many captions names it.
_NOISE, _MISSED, _MISCOUNTED = 0.7, 0.03, 0.15
_MOST_NODES, _MOST_ATTRIBUTES = 12, 2
_LEAST_OBJECT, _LEAST_ATTRIBUTE, _LEAST_RELATION = 0.11, 0.09, 0.045


class _Ballot(NamedTuple):
    """What one caption says in the generator's words."""

    names: frozenset[str]
    attributes: tuple[tuple[str, str], ...]
    relations: tuple[tuple[str, str, str], ...]


@cache
def generator_labels() -> GraphVocabulary:
    """The labels that voted graphs can have: the pretrained generator's, and the two that `counted` adds."""
    words = SceneGraphGenerator.pretrained().knowledge
    return GraphVocabulary(words.names, (*words.attributes, TWO, SEVERAL), words.predicates)


@cache
def _alike() -> dict[str, frozenset[str]]:
    """For each name, those of which the generator would give a thing only one."""
    words = SceneGraphGenerator.pretrained().knowledge
    groups = np.array([name.split()[-1] in lexicon.PLURALS for name in words.names])
    return {
        name: frozenset(words.names[other] for other in np.flatnonzero(words.alike(row) & (groups == groups[row])))
        for row, name in enumerate(words.names)
    }


def counted(graph: SceneGraph) -> SceneGraph:
    """A frame graph whose repeated objects have their number as an attribute, since attention cannot count nodes."""
    best: dict[str, float] = {}
    for item in graph.objects:
        best[item.label] = max(best.get(item.label, 0), item.score or 1)
    counts = Counter(item.label for item in graph.objects if 2 * (item.score or 1) >= best[item.label])
    numbers = {label: TWO if count == 2 else SEVERAL for label, count in counts.items() if count > 1}
    objects = (
        replace(item, attributes=(*item.attributes, numbers[item.label])) if item.label in numbers else item
        for item in graph.objects
    )
    return replace(graph, objects=tuple(objects)) if numbers else graph


class CaptionVotes:
    """Draws a graph for any sentence of a training split."""

    def __init__(self, source: TrainingSplit) -> None:
        labels, store = generator_labels(), source.store
        known = [frozenset(words) for words in (labels.objects, labels.attributes, labels.predicates)]
        videos = [
            [[_ballot(graph, *known) for graph in graphs] for graphs in store.language_graphs(video)]
            for video in store.videos(source.split)
        ]
        self._firsts = [0, *accumulate(map(len, videos))]
        self._ballots = [ballots for segments in videos for ballots in segments]
        self._neighbours = _nearest(self._ballots, labels)

    def graph(self, video: int, segment: int, sentence: int, draw: int) -> SceneGraph:
        """The graph for a sentence, by its places in the split. The same `draw` gives the same graph."""
        row = self._firsts[video] + segment
        random = np.random.default_rng([draw, row, sentence])
        others = [ballot for place, ballot in enumerate(self._ballots[row]) if place != sentence]
        voters = [(others[place], 1.0) for place in random.permutation(len(others))[:_MOST_OTHERS]]
        if random.random() < _OWN_VOTE:
            voters.append((self._ballots[row][sentence], 1.0))
        neighbours = self._neighbours[row]
        for neighbour in random.permutation(neighbours[neighbours >= 0])[:_STRANGERS].tolist():
            ballots = self._ballots[neighbour]
            voters.append((ballots[int(random.random() * len(ballots))], _STRANGER_WEIGHT))
        return _elect(voters, random)


def _ballot(
    graph: SceneGraph, names: frozenset[str], attributes: frozenset[str], predicates: frozenset[str]
) -> _Ballot:
    labels = [item.label if item.label in names else item.label.rpartition(" ")[2] for item in graph.objects]
    described = []
    for label, item in zip(labels, graph.objects, strict=True):
        words = [word for word in item.attributes if word in attributes]
        if item.text.lower() != item.label and TWO not in words:
            words.append(SEVERAL)
        described += [(label, word) for word in dict.fromkeys(words) if label in names]
    triplets = ((labels[r.subject], r.predicate, labels[r.object]) for r in graph.relations)
    related = dict.fromkeys(t for t in triplets if t[1] in predicates and t[0] in names and t[2] in names)
    return _Ballot(names.intersection(labels), tuple(described), tuple(related))


def _nearest(segments: Sequence[Sequence[_Ballot]], labels: GraphVocabulary) -> np.ndarray:
    """[segments, neighbours], those whose captions name the same things, by tf-idf. -1 is none."""
    names = [[name for ballot in ballots for name in ballot.names] for ballots in segments]
    rows = np.repeat(np.arange(len(names)), [len(said) for said in names])
    columns = labels.encode("objects", (name for said in names for name in said))
    counts = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (len(names), len(labels.objects) + 1))
    keys, nearest = TfidfTransformer().fit_transform(counts), np.full((len(names), _NEIGHBOURS), -1)
    pools = len(names) // _POOL + 1
    for pool in (np.arange(first, len(names), pools) for first in range(pools)):
        similarity = (keys[pool] @ keys[pool].T).toarray()
        np.fill_diagonal(similarity, 0)
        count = min(_NEIGHBOURS, len(pool))
        best = np.argpartition(-similarity, count - 1, axis=1)[:, :count]
        nearest[pool, :count] = np.where(np.take_along_axis(similarity, best, axis=1) > 0, pool[best], -1)
    return nearest


def _elect(voters: Sequence[tuple[_Ballot, float]], random: np.random.Generator) -> SceneGraph:
    """The tuples with the largest shares of the voters' weights, once chance has moved each share."""
    total, winner = sum(weight for _, weight in voters), _winners(voters)
    names, attributes, relations = Counter[str](), Counter[tuple[str, str]](), Counter[tuple[str, str, str]]()
    for ballot, weight in voters:
        names.update(dict.fromkeys(sorted(winner[name] for name in ballot.names), weight / total))
        attributes.update({(winner[name], word): weight / total for name, word in ballot.attributes})
        relations.update({(winner[s], word, winner[o]): weight / total for s, word, o in ballot.relations})

    shares = np.array([*names.values(), *attributes.values(), *relations.values()])
    shares[: len(names)] = 1 - (1 - shares[: len(names)]) ** _CAPTIONS
    noisy = expit(logit(shares.clip(max=0.95)) + _NOISE * random.standard_normal(len(shares)))
    scores = dict(zip([*names, *attributes, *relations], noisy * (random.random(len(shares)) > _MISSED), strict=True))

    kept = sorted((name for name in names if scores[name] >= _LEAST_OBJECT), key=lambda name: -scores[name])
    described: dict[str, list[str]] = {name: [] for name in kept[:_MOST_NODES]}
    for name, word in sorted(attributes, key=lambda pair: -scores[pair]):
        if name in described and word not in (TWO, SEVERAL) and scores[name, word] >= _LEAST_ATTRIBUTE:
            described[name].append(word)
    objects = []
    for name, words in described.items():
        two, several = ((attributes[name, number] / names[name]) for number in (TWO, SEVERAL))
        chance = _MISCOUNTED + (1 - 2 * _MISCOUNTED) * (two + several)
        number = [TWO if two + _MISCOUNTED > several else SEVERAL] if random.random() < chance else []
        objects.append(SceneObject(name, attributes=(*words[:_MOST_ATTRIBUTES], *number), score=float(scores[name])))
    places, related = {name: place for place, name in enumerate(described)}, dict[frozenset[str], Relation]()
    for triplet in sorted(relations, key=lambda triplet: -scores[triplet]):
        s, word, o = triplet
        if s != o and s in places and o in places and scores[triplet] >= _LEAST_RELATION:
            related.setdefault(frozenset((s, o)), Relation(places[s], word, places[o], float(scores[triplet]) / 2))
    return SceneGraph(tuple(objects), tuple(related.values())[:_MOST_NODES])


def _winners(voters: Sequence[tuple[_Ballot, float]]) -> dict[str, str]:
    """The name that takes each name's votes: a likelier one that is like it, if no caption has both."""
    weights, alike, winner = Counter[str](), _alike(), dict[str, str]()
    for ballot, weight in voters:
        weights.update(dict.fromkeys(sorted(ballot.names), weight))
    for name, _ in weights.most_common():
        rivals = (other for other in winner.values() if other in alike[name])
        apart = (other for other in rivals if not any({name, other} <= ballot.names for ballot, _ in voters))
        winner[name] = next(apart, name)
    return winner
