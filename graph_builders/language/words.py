"""Tokens become words that carry spaCy's tags and dependency tree, and the caller's positions."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING

from graph_builders.errors import InputError
from graph_builders.language.download import find_model

if TYPE_CHECKING:
    from spacy.language import Language

BATCH_SIZE = 128

_PLAIN = str.maketrans("’", "'", "\N{SOFT HYPHEN}")

# Hyphenated words and decimals stay whole; clitics and punctuation are split off, as spaCy's model expects.
_PIECE = re.compile(
    r"\w+(?=n't\b)|n't\b|'(?:s|re|ve|m|ll|d)\b|\d+(?:[.,:/]\d+)+\w*|o'clock|\w+(?:[-&]\w+)*|\.+|[^\w\s]", re.IGNORECASE
)

Piece = tuple[int, str]  # a word as written, after the position of its token

# Contractions that have lost their apostrophe, as in MSR-VTT's captions: "doesn t", "doesnt", "the man s hat".
_NEGATED = re.compile(r"(do|does|did|is|are|was|were|has|have|had|could|would|should|ca|wo)n(t?)", re.IGNORECASE)
_CLITICS = {"re": ("you", "we", "they"), "m": ("i",), "ve": ("i", "you", "we", "they")}


class Kind(StrEnum):
    """The classes of words, and of the phrases that they make."""

    OPEN = "open"  # not settled yet
    NOUN = "noun"  # the last word of a noun phrase
    MODIFIER = "modifier"  # an adjective, or a noun or participle that works as one
    VERB = "verb"
    DETERMINER = "determiner"
    NUMBER = "number"
    PRONOUN = "pronoun"
    POSSESSIVE = "possessive"  # his
    GENITIVE = "genitive"  # 's
    BE = "be"
    AUXILIARY = "auxiliary"
    NOT = "not"
    ADVERB = "adverb"
    PREPOSITION = "preposition"
    AND = "and"
    COMMA = "comma"
    RELATIVE = "relative"  # who
    SUBORDINATOR = "subordinator"  # while
    STOP = "stop"
    SKIP = "skip"


@dataclass(slots=True)
class Word:
    """A word or a punctuation mark.

    Attributes:
        index: Its place among the sentence's words.
        position: The place of the caller's token that it came from.
        written: As it was written; `text` is that in lower case.
        tag: spaCy's Penn Treebank tag; `dep` and `head` are its arc in spaCy's tree.
        kind: The class that the rules go by, which `tagger` gives it.
        name: The usual name of the expression that it opens ("on top of" for "atop"), where that is not its text.
        imperative: Whether it is a verb that gives an order.
        alone: Whether it is a noun with no other word to go with it: "helmet", or "helmet, bench and clock".
    """

    index: int
    position: int
    written: str
    text: str
    tag: str
    dep: str
    head: int
    kind: Kind = Kind.OPEN
    name: str = ""
    imperative: bool = False
    alone: bool = False


EDGE = Word(-1, -1, "", "", "", "", -1, Kind.STOP)


def word_at(words: list[Word], index: int) -> Word:
    """The word at `index`, or a full stop beyond either end."""
    return words[index] if 0 <= index < len(words) else EDGE


@cache
def load_spacy() -> Language:
    """The tagger and the parser, and the lemmatiser for its word lists alone."""
    import spacy

    model = find_model()
    try:
        return spacy.load(model, exclude=["ner", "senter", "attribute_ruler"], disable=["lemmatizer"])
    except (OSError, ValueError) as error:
        raise InputError(f"{model}: spaCy cannot load this model; remove it, and it will be fetched again") from error


def split(tokens: Sequence[str]) -> list[Piece]:
    """The words in `tokens`, each with its token's position. A token can hold several ("dog's"), or none."""
    pieces = [
        (position, piece)
        for position, token in enumerate(tokens)
        for piece in _PIECE.findall(unicodedata.normalize("NFC", token).translate(_PLAIN))
        if piece.isprintable()
    ]
    return list(_with_apostrophes(pieces))


def _with_apostrophes(pieces: list[Piece]) -> Iterator[Piece]:
    texts = [piece.lower() for _, piece in pieces]
    resume = 0
    for index, (position, piece) in enumerate(pieces):
        if index < resume:
            continue
        text, before = texts[index], texts[index - 1] if index else ""
        if negated := _NEGATED.fullmatch(piece):
            size = 1 if negated[2] else 2 + (texts[index + 1 : index + 2] == ["'"])
            ending = texts[index + size - 1 : index + size + 1]
            if negated[2] or (ending[:1] == ["t"] and ending[-1] not in ("shirt", "shirts")):
                yield from ((position, negated[1]), (pieces[index + size - 1][0], "n't"))
                resume = index + size
                continue
        if text == "cannot":
            yield from ((position, piece[:3]), (position, piece[3:]))
        elif text == "s" and len(before) > 1 and before.isalpha() and before not in ("an", "the", "letter"):
            if texts[index + 1 : index + 2] not in ([], ["of"], ["are"]):  # else it is a stray plural: "lot s of"
                yield position, "'s"
        else:
            yield position, f"'{piece}" if before in _CLITICS.get(text, ()) else piece


def analyse(sentences: Sequence[Sequence[str]]) -> Iterator[list[Word]]:
    """The words of each list of tokens."""
    return analyse_pieces([split(tokens) for tokens in sentences])


def analyse_pieces(pieces: Sequence[Sequence[Piece]]) -> Iterator[list[Word]]:
    """Run spaCy over split sentences. It sees lower case alone, so that the case of a caption changes nothing."""
    from spacy.tokens import Doc

    nlp = load_spacy()
    docs = (Doc(nlp.vocab, words=[piece.lower() for _, piece in sentence]) for sentence in pieces)
    for sentence, doc in zip(pieces, nlp.pipe(docs, batch_size=BATCH_SIZE), strict=True):
        yield [
            Word(token.i, position, written, written.lower(), token.tag_, token.dep_, token.head.i)
            for (position, written), token in zip(sentence, doc, strict=True)
        ]
