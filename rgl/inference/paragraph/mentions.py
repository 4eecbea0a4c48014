"""The noun phrases of a segment's text, with the places in `text.split()` that renaming their objects would change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from graph_builders.language import lexicon
from graph_builders.language.paragraph import read_paragraph
from graph_builders.language.phrases import Form, Phrase, at
from graph_builders.language.splitter import split_pieces
from graph_builders.language.words import Kind, analyse_pieces

_ARTICLES = ("a", "an", "the")
_PRONOUNS = {*lexicon.PRONOUNS, *lexicon.POSSESSIVES}
_FUNCTION_WORDS = lexicon.word_set("a an the and of with in on at to there") | lexicon.BE | lexicon.POSSESSIVES
_PLACES = ("in", "on", "at")


@dataclass(frozen=True, eq=False)
class Mention:
    """An object of a text.

    Attributes:
        label: Its noun's lemma.
        nouns: The places of the words of its first noun, and of each repetition of that.
        pronouns: The places of its pronouns, each with whether it is a possessive.
        article: The place of the article of its first noun, where that could as well be "a", "the" or "another".
        plural: Whether it is several.
        colours: Those that it is said to have.
        subject: Whether its first noun opens a sentence.
        worn: The content words of the "in a red shirt" that follows that noun.
        clothes: The places of those words, where the sentence can do without them.
        copula: For the subject of a sentence with no tense, the place that an "is" or "are" would go before, and which.
        topic: The other content words of its sentence.
    """

    label: str
    nouns: tuple[range, ...]
    pronouns: tuple[tuple[int, bool], ...]
    article: int | None
    plural: bool
    colours: frozenset[str]
    subject: bool
    worn: frozenset[str]
    clothes: range
    copula: tuple[int, str] | None
    topic: frozenset[str]

    @property
    def person(self) -> bool:
        """Whether it is one person."""
        return not self.plural and lexicon.is_person(self.label) and self.label.split()[-1] not in lexicon.PLURALS


def content_words(text: str) -> tuple[str, ...]:
    """The stems of a text's words, less those that say nothing of the scene. "Rides" and "is riding" are alike."""
    words = (word for word in re.findall(r"\w+", text.lower()) if word not in _FUNCTION_WORDS)
    return tuple(re.sub(r"(?<=\w{3})(?:ing|es|e|s)$", "", word) for word in words)


def find_mentions(text: str) -> Iterator[Mention]:
    """The objects that a text names with a noun, in order."""
    paragraph = read_paragraph(analyse_pieces(list(split_pieces(text))), text)
    words = [re.sub(r"^\W+|['’]s\W*$|\W+$", "", word.lower()) for word in text.split()]
    owning = {word.position for read in paragraph.sentences for word in read.words if word.kind == Kind.POSSESSIVE}
    for sentence in paragraph.sentences:
        phrases, said = sentence.reading.phrases, content_words(" ".join(word.text for word in sentence.words))
        for noun in sentence.reading.nouns:
            if len(places := paragraph.places.get(noun, [])) != 1 or noun.head.index in sentence.quoted:
                continue
            spans = [range(*span) for span in paragraph.graph.objects[places[0]].spans or ()]
            nouns = tuple(span for span in spans if words[span[-1]] == noun.head.text)
            if noun.head.text in _PRONOUNS or nouns[:1] != (range(*noun.span),) or spans[0] != nouns[0]:
                continue
            place = phrases.index(noun) if noun in phrases else len(phrases)  # An owner is a part of another phrase.
            subject, opening = noun.opening.index == 0, noun.opening.position
            copula = _copula(phrases, place) if subject and not noun.acts and place < len(phrases) else None
            plural = _is_plural(noun)
            # "There is a man", "a different man" and "a pair of boots" keep their articles, and so does "A man."
            fixed = at(phrases, place - 1).kind == Kind.BE or "of" in words[opening : noun.head.position]
            fixed |= plural or noun.contrasted or (subject and not noun.acts and copula is None)
            clothes, needless = _clothes(phrases, place)
            yield Mention(
                noun.label,
                nouns,
                tuple((span[-1], span[-1] in owning) for span in spans if words[span[-1]] in _PRONOUNS),
                opening if words[opening] in _ARTICLES and not fixed else None,
                plural,
                frozenset(attribute.label for attribute in noun.attributes) & lexicon.COLOURS,
                subject,
                frozenset(content_words(" ".join(words[clothes.start : clothes.stop]))),
                clothes if needless and "it" not in words[clothes.stop :] else range(0),
                copula,
                frozenset(said).difference(content_words(noun.label)),
            )


def _clothes(phrases: list[Phrase], place: int) -> tuple[range, bool]:
    """The places of the "in a red shirt" after a noun, and whether its verb follows straight on."""
    link, worn = at(phrases, place + 1), at(phrases, place + 2)
    if not (link.is_word(Kind.PREPOSITION, "in") and _is_clothes(worn)):
        return range(0), False
    last = [noun for noun in worn.group if _is_clothes(noun) and noun in phrases][-1]
    after = at(phrases, phrases.index(last) + 1)
    needless = all(map(_is_clothes, worn.group)) and after.kind in (Kind.BE, Kind.VERB) and worn not in after.subjects
    return range(link.head.position, last.head.position + 1), needless


def _is_plural(noun: Phrase) -> bool:
    return noun.head.text != noun.noun or noun.noun in ("people", "cattle")


def _is_clothes(phrase: Phrase) -> bool:
    return phrase.kind == Kind.NOUN and phrase.noun in lexicon.CLOTHES


def _copula(phrases: list[Phrase], place: int) -> tuple[int, str] | None:
    """With it, "A man running" can become "The man is running", and "A man on a stage" "The man is on a stage"."""
    noun, kinds = phrases[place], [phrase.kind for phrase in phrases]
    if (Kind.AND, Kind.NOUN, Kind.VERB) in list(zip(kinds, kinds[1:], kinds[2:], strict=False))[place + 2 :]:
        return None  # A second subject would be left with no tense.
    verb = "are" if noun.mates or _is_plural(noun) else "is"
    for phrase in phrases[place:]:
        if phrase.kind in (Kind.COMMA, Kind.RELATIVE, Kind.SUBORDINATOR, Kind.BE) or phrase.finite:
            break
        if phrase.kind == Kind.VERB:
            acts = phrase.form == Form.ING and noun in phrase.subjects
            return (phrase.opening.position, verb) if acts else None
    link, where = at(phrases, place + 1), at(phrases, place + 2)
    placed = link.is_word(Kind.PREPOSITION, *_PLACES) and where.determiner in _ARTICLES and not _is_clothes(where)
    tensed = any(phrase.finite or phrase.kind == Kind.BE for phrase in phrases)
    return (link.head.position, verb) if placed and noun.animate and not tensed else None
