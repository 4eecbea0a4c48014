"""The phrases that the rules read and write."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from graph_builders.language import lexicon
from graph_builders.language.words import EDGE, Kind, Word


class Form(StrEnum):
    """A verb's form."""

    PLAIN = "plain"  # holds, held, to hold
    ING = "ing"
    PASSIVE = "passive"


class Attribute(NamedTuple):
    """Something that is said of one noun, and the word that says it."""

    label: str
    word: Word


@dataclass(eq=False, slots=True)
class Phrase:
    """A noun with its modifiers, a verb with its auxiliaries, adjectives that stand alone, or one function word.

    Attributes:
        words: The head words.
        label: Their lemma.
        attributes: What a noun's modifiers say, or the adjectives themselves.
        determiner: A noun's determiner.
        owner: Whose a noun is.
        genitive: The word that shows the owner: "his", or the "'s".
        mates: The nouns that a noun is listed with, in order, itself among them.
        referent: The nouns that a pronoun stands for, where the sentence has them.
        finite: Whether a verb has a tense: "holds" and "is holding", but not "holding".
        subjects: The subjects of a verb, or of an adjective or a preposition that follows "be".
        gap: The object of a verb, where it came earlier: "the hat that he wears".
        clause: All the nouns of the clause that it is in.
    """

    kind: Kind
    words: list[Word]
    label: str = ""
    attributes: list[Attribute] = field(default_factory=list)
    determiner: str = ""
    owner: Phrase | None = None
    genitive: Word | None = None
    mates: list[Phrase] = field(default_factory=list)
    referent: list[Phrase] = field(default_factory=list)
    form: Form = Form.PLAIN
    finite: bool = False
    negated: bool = False
    subjects: list[Phrase] = field(default_factory=list)
    gap: list[Phrase] = field(default_factory=list)
    clause: list[Phrase] = field(default_factory=list)

    @property
    def head(self) -> Word:
        return self.words[-1]

    @property
    def noun(self) -> str:
        """The last word of the label: "player" for "tennis player"."""
        return self.label.rpartition(" ")[2]

    @property
    def animate(self) -> bool:
        return self.noun in lexicon.ANIMATE

    @property
    def group(self) -> list[Phrase]:
        return self.mates or [self]

    @property
    def nouns_before(self) -> list[Phrase]:
        """The nouns of its clause that come before it."""
        return self.clause[: bisect_left(self.clause, self.head.index, key=lambda noun: noun.head.index)]

    def is_word(self, kind: Kind, *labels: str) -> bool:
        return self.kind == kind and self.label in labels


_EDGE = Phrase(Kind.STOP, [EDGE])


def at(phrases: list[Phrase], index: int) -> Phrase:
    """The phrase at `index`, or a full stop beyond either end."""
    return phrases[index] if 0 <= index < len(phrases) else _EDGE
