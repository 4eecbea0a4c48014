"""From the chances of attributes and relations to those that a graph keeps. No two of them exclude each other."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from graph_builders.frames.graphs import GraphSettings
from graph_builders.language.lexicon import PREPOSITIONS, word_set
from graph_builders.scene_graph import Relation

# A thing gets one word of each group: one way of resting or moving, one size, one age and so on.
_ONE_OF = tuple(
    map(
        word_set,
        (
            "stand sit lie lay kneel crouch sleep walk run jump leap climb swim fly ride drive travel park parked stop",
            "big large huge giant small little tiny",
            "young younger teenage old older elderly",
            "long short tall",
            "open closed",
            "empty full busy crowded",
            "wet dry",
            "clean dirty",
            "sunny clear cloudy",
            "dark bright",
            "gray grey",
        ),
    )
)


class _Said(NamedTuple):
    """An attribute, whose `target` is None, or a relation."""

    chance: float
    subject: int
    word: str
    target: int | None


def choose_claims(
    names: Sequence[str],
    scores: np.ndarray,
    attributes: tuple[Sequence[str], np.ndarray],
    predicates: tuple[Sequence[str], np.ndarray],
    settings: GraphSettings,
) -> tuple[list[tuple[str, ...]], list[Relation]]:
    """Each object's attributes, and the relations by their triplet scores. The likelier of two rival claims is kept.

    Args:
        names: The K objects' names.
        scores: [K], their scores.
        attributes: The words, and their chances [K, A].
        predicates: The words, and their chances [K, K, P].
        settings: The caps and thresholds.
    """
    kept: list[_Said] = []
    for new in sorted(_likely(names, attributes, predicates, settings), key=lambda claim: -claim.chance):
        if not any(_excludes(old, new, names) for old in kept):
            kept.append(new)
    described = [
        tuple(claim.word for claim in kept if claim.subject == place and claim.target is None)[: settings.attributes]
        for place in range(len(names))
    ]
    relations = [
        Relation(subject, word, target, round(float(scores[subject] * chance * scores[target]), 4))
        for chance, subject, word, target in kept
        if target is not None
    ]
    return described, sorted(relations, key=lambda relation: -(relation.score or 0))[: settings.relations]


def _likely(
    names: Sequence[str],
    attributes: tuple[Sequence[str], np.ndarray],
    predicates: tuple[Sequence[str], np.ndarray],
    settings: GraphSettings,
) -> Iterator[_Said]:
    words, chances = attributes
    for subject, place in np.argwhere((chances >= settings.attribute_threshold) & (chances > 0)).tolist():
        if not words[place].startswith(names[subject]) and words[place] not in names[subject].split():  # "snowy snow"
            yield _Said(chances[subject, place], subject, words[place], None)
    words, chances = predicates
    for subject, target, place in np.argwhere((chances >= settings.predicate_threshold) & (chances > 0)).tolist():
        if subject != target:
            yield _Said(chances[subject, target, place], subject, words[place], target)


def _excludes(old: _Said, new: _Said, names: Sequence[str]) -> bool:
    first, second = old.word.split()[0], new.word.split()[0]
    if old.subject == new.subject and first != second and any({first, second} <= group for group in _ONE_OF):
        return True
    if old.target is None or new.target is None:
        return False
    if {old.subject, old.target} == {new.subject, new.target}:
        return True
    # A man sits on one bench, and a hat has one wearer. Only a place has room for all.
    busy = old.subject == new.subject and names[old.target] == names[new.target]
    taken = old.target == new.target and (new.word == "with" or PREPOSITIONS.isdisjoint(new.word.split()))
    return old.word == new.word and (busy or taken)
