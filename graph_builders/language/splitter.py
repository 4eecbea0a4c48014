"""A text becomes sentences, whose words keep their positions in the whole text."""

import re
from collections.abc import Iterator

from graph_builders.language.lexicon import word_set
from graph_builders.language.words import Piece, split

LONGEST = 300  # words: a text with no full stops is cut up, since some rules look back over a whole sentence

_ABBREVIATIONS = word_set("mr mrs ms dr st mt jr vs approx tsp tbsp oz lb")


def split_sentences(text: str) -> list[list[Piece]]:
    """A sentence ends at a full stop, a question or exclamation mark, a blank line, or the next item of a list."""
    starts, count = set(), 0
    for block in re.split(r"\n\s*\n|\n(?=\s*(?:[-*•#]|\d+[.)]))", text):
        starts.add(count)
        count += len(block.split())
    return list(_sentences(split(text.split()), starts))


def _sentences(pieces: list[Piece], starts: set[int]) -> Iterator[list[Piece]]:
    sentence: list[Piece] = []
    for index, (position, piece) in enumerate(pieces):
        new_block = position in starts and bool(sentence) and sentence[-1][0] != position
        if new_block or len(sentence) >= LONGEST:
            yield sentence
            sentence = []
        if piece == "." and _abbreviates(pieces, index):
            continue
        if sentence or any(map(str.isalpha, piece)) or _counts(pieces, index):
            sentence.append((position, piece))
        if piece[0] in ".!?" and sentence:
            yield sentence
            sentence = []
    if sentence:
        yield sentence


def _abbreviates(pieces: list[Piece], index: int) -> bool:
    """True of the stops in "Dr. Lee" and "e.g."."""
    position, before = pieces[index - 1] if index else (-1, "")
    attached = position == pieces[index][0]
    initial = len(before) == 1 and before.isalpha() and any(p == (position, ".") for p in pieces[index + 2 : index + 3])
    return attached and (before.lower() in _ABBREVIATIONS or initial)


def _counts(pieces: list[Piece], index: int) -> bool:
    """Whether a sentence opens with a count ("2 dogs run"), and not with a list's number or a stray mark."""
    return pieces[index][1][0].isdecimal() and any(piece[0].isalpha() for _, piece in pieces[index + 1 : index + 2])
