"""Where a sentence says that things are, in a normal form: in the frame, and beside one another."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from graph_builders.language import lexicon
from graph_builders.language.lemmas import verb_lemma
from graph_builders.language.words import Kind, Word, word_at

_VERTICAL = {"top": "top", "upper": "top", "bottom": "bottom", "lower": "bottom"}
_WAY = "top|upper|bottom|lower|left|right|center|centre|middle"
_PICTURE = f"(?:the|this) (?:{'|'.join(sorted(lexicon.PICTURES | {'screen', 'view'}))})"
_IN_FRAME = re.compile(
    rf"""\b(?P<preposition>on|in|at|to|towards?|near|along)\ (?:the\ (?:{_PICTURE.split(" ", 1)[1]}\ 's\ )?)
        (?:(?:far|very|extreme)\ )? (?P<ways>(?:{_WAY})(?:[ -](?:{_WAY}))?)
        (?P<part>(?:[ -]hand)?\ (?:side|corner|half|part|edge|portion|area))?
        (?P<picture>\ of\ {_PICTURE.replace(" ", "[ ]")})?(?![\w-])""",
    re.VERBOSE,
)
_EXTREME = re.compile(r"(left|right|top|bottom|upper|lower)[- ]?most")
_BETWEEN = {
    "to the left of": "left of",
    "to the right of": "right of",
    "under": "below",
    "touch": "touching",
    **{name: name for name in ("above", "in front of", "behind", "inside")},
}


class FramePlace(NamedTuple):
    """A place in the frame, the indices of all the words that give it, and the one that names it."""

    position: str
    indices: range
    word: Word


def places_in_frame(words: list[Word]) -> Iterator[FramePlace]:
    """The phrases such as "on the left" and "in the top right corner of the image"."""
    text = " ".join(word.text for word in words)
    for found in _IN_FRAME.finditer(text):
        first, named, last = (text.count(" ", 0, at) for at in (found.start(), found.start("ways"), found.end()))
        before, after = word_at(words, first - 1), word_at(words, last + 1)
        ways = re.split("[ -]", found["ways"])
        still = before.kind != Kind.VERB or verb_lemma(before.text) in lexicon.PLACINGS | {"lie"}
        heading = found["preposition"].startswith("to") and not still  # "turns to the left"
        # "on the left of a dog", "in the right hand", "a cake with nuts on the top"
        continues = after.text == "of" or (after.kind in (Kind.NOUN, Kind.MODIFIER) and not found["part"])
        surface = found["preposition"] == "on" and ways in (["top"], ["bottom"]) and not found["part"]
        if heading or ((continues or surface) and not found["picture"]):
            continue
        sides = [_VERTICAL[way] for way in ways if way in _VERTICAL] + [way for way in ways if way in ("left", "right")]
        yield FramePlace(" ".join(sides) or "center", range(first, last + 1), words[named])


def position_of_attribute(label: str, picks_one: bool) -> str:
    """The place that "leftmost" gives. So does "left" where it `picks_one`: "the left dog", but not "his left hand"."""
    if extreme := _EXTREME.fullmatch(label):
        return f"{_VERTICAL.get(extreme[1], extreme[1])}most"
    return f"{label}most" if picks_one and label in ("left", "right") else ""


def position_of_relation(predicate: str) -> str:
    """The place that a predicate gives its subject, beside its object."""
    return next((name for ending, name in _BETWEEN.items() if f" {predicate}".endswith(f" {ending}")), "")
