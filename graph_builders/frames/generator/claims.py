"""From the chances of attributes and relations to those that a graph keeps. No two of them exclude each other."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from graph_builders.frames.boxes import box_area, box_inside
from graph_builders.frames.graphs import GraphSettings
from graph_builders.language.lexicon import PREPOSITIONS, word_set
from graph_builders.scene_graph import Relation, SceneObject

# A thing gets one word of each group: one way of resting or moving, one size, one age and so on.
_ONE_OF = tuple(
    map(
        word_set,
        (
            "stand sit lie lay kneel crouch sleep walk run jump leap climb swim fly ride drive travel park parked stop",
            "big large huge giant small smaller little tiny",
            "young younger teenage adult old older elderly",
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
_RESTING = word_set("sit lie lay sleep perch")
_CONTACT = word_set("on in inside with have wear hold carry ride eat")
_POSSESSION = word_set("have wear")


class _Said(NamedTuple):
    """An attribute, whose `target` is None, or a relation."""

    chance: float
    subject: int
    word: str
    target: int | None


def choose_claims(
    objects: Sequence[SceneObject],
    attributes: tuple[Sequence[str], np.ndarray],
    predicates: tuple[Sequence[str], np.ndarray],
    settings: GraphSettings,
) -> tuple[list[tuple[str, ...]], list[Relation]]:
    """Each object's attributes, and the relations, best first. The likelier of two rival claims is kept.

    Args:
        objects: K objects with boxes.
        attributes: The words, and their chances [K, A].
        predicates: The words, and their chances [K, K, P].
        settings: The caps and thresholds.
    """
    kept: list[_Said] = []
    for new in sorted(_likely(objects, attributes, predicates, settings), key=lambda claim: -claim.chance):
        if not any(_excludes(old, new, objects) for old in kept):
            kept.append(new)
    described = [
        tuple(claim.word for claim in kept if claim.subject == place and claim.target is None)[: settings.attributes]
        for place in range(len(objects))
    ]
    relations = [Relation(s, word, o, round(float(chance), 4)) for chance, s, word, o in kept if o is not None]
    return described, relations[: settings.relations]


def _likely(
    objects: Sequence[SceneObject],
    attributes: tuple[Sequence[str], np.ndarray],
    predicates: tuple[Sequence[str], np.ndarray],
    settings: GraphSettings,
) -> Iterator[_Said]:
    words, chances = attributes
    for subject, place in np.argwhere((chances >= settings.attribute_threshold) & (chances > 0)).tolist():
        name = objects[subject].label
        if not words[place].startswith(name) and words[place] not in name.split():  # No "snowy snow".
            yield _Said(chances[subject, place], subject, words[place], None)
    words, chances = predicates
    boxes = np.array([item.box for item in objects])
    touching, larger = box_inside(boxes, boxes) > 0, box_area(boxes)[:, None] >= box_area(boxes)
    for subject, target, place in np.argwhere((chances >= settings.predicate_threshold) & (chances > 0)).tolist():
        # A spoon is not in a bowl that it does not touch, and a train does not have its station.
        last = words[place].split()[-1]
        fits = (last not in _CONTACT or touching[subject, target]) and (
            last not in _POSSESSION or larger[subject, target]
        )
        if fits and subject != target:
            yield _Said(chances[subject, target, place], subject, words[place], target)


def _excludes(old: _Said, new: _Said, objects: Sequence[SceneObject]) -> bool:
    first, second = old.word.split()[0], new.word.split()[0]
    if old.subject == new.subject and first != second and any({first, second} <= group for group in _ONE_OF):
        return True
    if old.target is None or new.target is None:
        return False
    if {old.subject, old.target} == {new.subject, new.target}:
        return True
    # A man sits on one seat and rides one horse, and a hat has one wearer. Only a place has room for all.
    if old.subject == new.subject and first in _RESTING and second in _RESTING:
        return {old.word.split()[-1], new.word.split()[-1]} <= _CONTACT
    busy = old.subject == new.subject and objects[old.target].label == objects[new.target].label
    taken = old.target == new.target and (new.word == "with" or PREPOSITIONS.isdisjoint(new.word.split()))
    return old.word == new.word and (busy or taken)
