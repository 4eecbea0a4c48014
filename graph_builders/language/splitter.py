"""A text becomes sentences, whose words keep their positions in the whole text."""

import re
from collections.abc import Iterator
from itertools import pairwise

from graph_builders.language.words import Piece, split

LONGEST = 300  # words: a text with no full stops is cut up, since some rules look back over a whole sentence

_TITLES = "mr|mrs|ms|dr|st|mt|jr|vs|approx|tsp|tbsp|oz|lb"
_ABBREVIATION = re.compile(rf"\W*(?:(?i:{_TITLES})|[A-HJ-Z]|(?:[^\W\d_]\.)+[^\W\d_])\.")  # Dr., J., e.g.
_CLOSED = re.compile(r"""[.!?](?P<quote>["”'’)]*)$""")
_BLOCK = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*•#]|\d+[.)]))")


def split_sentences(text: str) -> list[str]:
    """Divide a text into its sentences. This loads no model.

    A sentence ends at a full stop, a question or exclamation mark, a blank line, or the next item of a list.

    Args:
        text: Any text.

    Returns:
        Its sentences, with single spaces. Together they hold every token of `text.split()`.

    Example:
        >>> from graph_builders.language import split_sentences
        >>> split_sentences("Mr. Li runs. He falls! A dog barks")
        ['Mr. Li runs.', 'He falls!', 'A dog barks']
    """
    sentences = []
    for tokens in map(str.split, _BLOCK.split(text)):
        start = 0
        for end, (token, following) in enumerate(pairwise([*tokens, ""]), 1):
            closed = _CLOSED.search(token)
            numbers_item = end == start + 1 and token[:-1].isdecimal()
            runs_on = closed and closed["quote"] and following[:1].islower()  # A sign says "Stop!" in red.
            if not following or (closed and not (numbers_item or runs_on or _ABBREVIATION.fullmatch(token))):
                sentences.append(" ".join(tokens[start:end]))
                start = end
    return sentences


def split_pieces(text: str) -> Iterator[list[Piece]]:
    """The words of each sentence, with the positions of their tokens in `text.split()`."""
    offset = 0
    for tokens in map(str.split, split_sentences(text)):
        pieces = [(offset + position, piece) for position, piece in split(tokens)]
        offset += len(tokens)
        sentence: list[Piece] = []
        for index, (position, piece) in enumerate(pieces):
            if piece == "." and _ABBREVIATION.fullmatch(tokens[position - offset]):
                continue
            if sentence or any(map(str.isalpha, piece)) or _counts(pieces, index):
                sentence.append((position, piece))
            # A full stop with no space after it ends a sentence within a token.
            glued = piece[0] in ".!?" and any(
                p == position and w[0].isalpha() for p, w in pieces[index + 1 : index + 2]
            )
            if sentence and (glued or len(sentence) >= LONGEST or index == len(pieces) - 1):
                yield sentence
                sentence = []


def _counts(pieces: list[Piece], index: int) -> bool:
    """Whether a sentence opens with a count ("2 dogs run"), and not with a list's number or a stray mark."""
    return pieces[index][1][0].isdecimal() and any(piece[0].isalpha() for _, piece in pieces[index + 1 : index + 2])
