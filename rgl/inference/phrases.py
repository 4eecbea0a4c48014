"""The phrases of a sentence's object words, and their scores over a frame's boxes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import Image

from graph_builders.frames import Detector, Regions
from graph_builders.frames.boxes import box_inside
from graph_builders.scene_graph import SceneGraph
from rgl.models.grounder.query import Query

_NUMBERS = "one two three four five six seven eight nine ten several many both"
_DETERMINERS = frozenset(f"a an the this these those his her its their my your our another some {_NUMBERS}".split())
_PREPOSITIONS = "of in on at to by with from for into onto over under near next behind beside above below inside"
_NO_MODIFIERS = frozenset(f"is are was were has have as that who while {_PREPOSITIONS}".split())
_RESTING = "be have wear hold sit stand lie lay lean rest sleep wait watch look park stop hang pose stay surround"
_NO_ACTIONS = frozenset(f"{_RESTING} {_PREPOSITIONS}".split())
_MOST_MODIFIERS = 4
_OWNING = ("wear", "have")
_INSIDE = 0.7
_HEAD_WEIGHT = 0.25
LONE_PART = 0.1
"""What is left of the score of a box that lacks its part, or that lies outside its owner."""


@dataclass(frozen=True)
class Phrase:
    """What a sentence says of one object.

    Attributes:
        label: The object's name in the singular, such as "tennis ball".
        head: The noun as it is written, in lower case: "tennis balls".
        text: The noun after its attributes: "yellow tennis balls".
        owner: The place among the sentence's phrases of what wears or has it, if anything does.
        acts: Whether it is the subject of an action, such as "jumps" and unlike "sits".
        repeats: The place of an earlier phrase that names the same object, if there is one.
        node: For the grounder: the whole text's query, and the phrase's node in it.
    """

    label: str
    head: str
    text: str
    owner: int | None = None
    acts: bool = False
    repeats: int | None = None
    node: tuple[Query, int] | None = None


class PhraseScorer(Protocol):
    """Gives the [boxes, phrases] scores, in 0-1, of a frame's proposals against the phrases of one sentence.

    `picture` is a small copy of the frame.
    """

    def __call__(self, proposals: Regions, phrases: Sequence[Phrase], picture: Image.Image, /) -> np.ndarray: ...


def score_phrases(detector: Detector, proposals: Regions, phrases: Sequence[Phrase]) -> np.ndarray:
    """The detector's own scores: a weighted geometric mean of its scores for the noun and the whole phrase.

    For "a boy in a red shirt", a box also scores by the best red shirt that it holds.
    """
    both = detector.match(proposals, [*(own.head for own in phrases), *(own.text for own in phrases)])
    heads, texts = np.hsplit(both, 2)
    alone = heads**_HEAD_WEIGHT * texts ** (1 - _HEAD_WEIGHT)
    scores = alone.copy()
    for place, phrase in enumerate(phrases):
        if phrase.owner is not None and (best := alone[:, place].max(initial=0)) > 0:
            parts = np.flatnonzero(alone[:, place] >= LONE_PART * best)
            held = (box_inside(proposals.boxes[parts], proposals.boxes) > _INSIDE) * alone[parts, place, None]
            scores[:, phrase.owner] *= (held.max(axis=0) / best).clip(min=LONE_PART)
    return scores


def read_phrases(tokens: Sequence[str], heads: Sequence[int], graph: SceneGraph) -> list[Phrase]:
    """The phrases of the object words at the positions `heads`. A word that is not in the graph stands alone."""
    objects = {item.span[1] - 1: place for place, item in enumerate(graph.objects) if item.span}
    places = {objects[head]: place for place, head in enumerate(heads) if head in objects}
    owners = {own.object: places.get(own.subject) for own in graph.relations if own.predicate in _OWNING}
    phrases = []
    for head in heads:
        if head not in objects:
            word = tokens[head].lower()
            phrases.append(Phrase(word, word, word))
            continue
        item = graph.objects[objects[head]]
        written = [tokens[position].lower() for position in sorted(set(item.attribute_positions or ()))]
        noun = item.text.lower()
        modifiers = [word for word in written if word not in (*_DETERMINERS, *noun.split()) and not word.isdigit()]
        text = " ".join([*modifiers, noun])
        phrases.append(Phrase(item.label, noun, text, owners.get(objects[head]), _acts(tokens, graph, objects[head])))
    return phrases


def _acts(tokens: Sequence[str], graph: SceneGraph, place: int) -> bool:
    """Whether an object is the subject of an action. A graph marks no verbs, so they are told by their endings."""
    item = graph.objects[place]
    said = [*zip(item.attributes, item.attribute_positions or (), strict=False)]
    said += [(own.predicate, own.position) for own in graph.relations if own.subject == place and own.position]
    verbs = ((label.split()[0], tokens[position].lower()) for label, position in said)
    return any(verb not in _NO_ACTIONS and word != verb and word.endswith(("ing", "s")) for verb, word in verbs)


def phrase_start(words: Sequence[str], head: int, heads: Collection[int], start: int | None = None) -> int:
    """Where the noun phrase of `words[head]` starts: at its determiner, or else at `start`, where a parser gave one.

    It needs no parser itself, so that a run describes a file without loading one.
    """
    start = head if start is None else start
    for place in range(start, max(start - _MOST_MODIFIERS - 2, -1), -1):
        if words[place].lower() in _DETERMINERS:
            return place
        if place < start and (place in heads or words[place].lower() in _NO_MODIFIERS):
            break
    return start
