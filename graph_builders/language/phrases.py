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
        first: The first word of a noun's phrase, where that is not its first head word: "the" of "the red car".
        attributes: What a noun's modifiers say, or the adjectives themselves.
        alone: Whether a noun is all that its sentence says, or an item of a bare list: "light".
        determiner: A noun's determiner.
        contrasted: Whether a noun is set apart from an earlier one: "another dog", "the second dog".
        owner: Whose a noun is.
        genitive: The word that shows the owner: "his", or the "'s".
        mates: The nouns that a noun is listed with, in order, itself among them.
        referent: The nouns that a pronoun stands for, where the sentence has them.
        absent: Whether the sentence says that a noun is not there: "no dog".
        parallel: Whether a noun has a prepositional phrase that its mates do not share.
        acts: Whether a noun is the subject of a tensed verb. It is set in paragraphs alone, as `side` is.
        side: "left" for the man in "the man on the left".
        outer: For a noun in a phrase that stands alone after a comma, the nouns of the clause before it.
        finite: Whether a verb has a tense: "holds" and "is holding", but not "holding".
        subjects: The subjects of a verb, or of an adjective or a preposition that follows "be".
        gap: The object of a verb, where it came earlier: "the hat that he wears".
        clause: All the nouns of the clause that it is in.
    """

    kind: Kind
    words: list[Word]
    label: str = ""
    attributes: list[Attribute] = field(default_factory=list)
    first: Word | None = None
    alone: bool = False
    determiner: str = ""
    contrasted: bool = False
    owner: Phrase | None = None
    genitive: Word | None = None
    mates: list[Phrase] = field(default_factory=list)
    referent: list[Phrase] = field(default_factory=list)
    absent: bool = False
    parallel: bool = False
    acts: bool = False
    side: str = ""
    outer: list[Phrase] = field(default_factory=list)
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
        return lexicon.is_animate(self.noun)

    @property
    def person(self) -> bool:
        return lexicon.is_person(self.noun)

    @property
    def plural(self) -> bool:
        return self.head.text != self.noun or self.noun in lexicon.PLURALS

    @property
    def span(self) -> tuple[int, int]:
        return self.words[0].position, self.head.position + 1

    @property
    def opening(self) -> Word:
        return self.first or self.words[0]

    @property
    def phrase_span(self) -> tuple[int, int]:
        return self.opening.position, self.head.position + 1

    @property
    def group(self) -> list[Phrase]:
        return self.mates or [self]

    @property
    def nouns_before(self) -> list[Phrase]:
        """The nouns of its clause that come before it."""
        return self.clause[: bisect_left(self.clause, self.head.index, key=lambda noun: noun.head.index)]

    def is_word(self, kind: Kind, *labels: str) -> bool:
        return self.kind == kind and self.label in labels


class Link(NamedTuple):
    """A relation from each of some nouns to each of some others, and the word that states it."""

    subjects: list[Phrase]
    predicate: str
    objects: list[Phrase]
    word: Word


_EDGE = Phrase(Kind.STOP, [EDGE])


def at(phrases: list[Phrase], index: int) -> Phrase:
    """The phrase at `index`, or a full stop beyond either end."""
    return phrases[index] if 0 <= index < len(phrases) else _EDGE
