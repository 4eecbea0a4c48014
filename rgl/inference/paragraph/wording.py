"""Rewording a segment, so that each object has its one name and is introduced once. Its boxes stay with their words."""

import re
from collections.abc import Sequence
from dataclasses import replace

from graph_builders.language import lexicon
from rgl.inference.description import PUNCTUATION, SegmentDescription
from rgl.inference.paragraph.cast import FEMALE, MALE, SEXES, UNSPECIFIC, Entity
from rgl.inference.paragraph.mentions import Mention

Words = list[list[str]]
"""For each word of a text, the words that take its place. The last of them keeps its box."""
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_PRONOUNS = {
    MALE: ("he", "his", "him", "himself"),
    FEMALE: ("she", "her", "her", "herself"),
    0: ("the person", "their", "them", "themselves"),
}
_CASES = {old: case for sex in (MALE, FEMALE) for case, old in enumerate(_PRONOUNS[sex])}


def tell(words: Words, mention: Mention, entity: Entity, cast: Sequence[Entity]) -> None:
    """Give a mention its name, the article that says whether the reader has met it, and any "is" it lacks."""
    name, known = entity.name, bool(entity.told)
    namesakes = sorted((other for other in cast if other.told == name), key=lambda other: other.id)
    place, first = mention.article, mention.nouns[0][0]
    if mention.person and name != mention.label:
        _rename(words, mention, name)
    worn, entity.told, entity.worn = entity.worn, name, entity.worn | mention.worn
    if mention.copula:
        words[mention.copula[0]].insert(0, mention.copula[1])
    if place is None or mention.label.split()[-1] in lexicon.CLOTHES:
        return
    if known:
        ambiguous = mention.person and namesakes[1:] and not mention.worn
        which = _ORDINALS[namesakes.index(entity) :][:1] if ambiguous else ()
        _put(words, place, " ".join(["the", *which]))
        for told in mention.clothes if worn & mention.worn and not namesakes[1:] else ():
            words[told] = []
    elif namesakes and entity.distinct and (mention.subject or mention.person):
        _put(words, place, "another")
    elif mention.person and mention.subject and _bare(words[place]) == "the" and place + 1 == first:
        _put(words, place, _indefinite(name))


def reworded(segment: SegmentDescription, words: Words) -> SegmentDescription:
    """The segment with other words. What was said of a word that has gone goes with it."""
    if words == [[word] for word in segment.sentence.split()]:
        return segment
    sources = [source for source, new in enumerate(words) for _ in new]
    places, said = {source: place for place, source in enumerate(sources)}, [word for new in words for word in new]

    def noun(word: str, index: int) -> str:
        same = word.lower() in words[index][-1].lower().strip(PUNCTUATION).replace("’", "'").split("'")
        return word if same else re.split("['’]", _bare(words[index]))[0]

    def phrase(old: str, index: int) -> str:
        first = index + 1 - len(old.split())
        return " ".join(word for new in words[max(first, 0) : index + 1] for word in new).strip(PUNCTUATION)

    groundings = (
        replace(old, index=places[old.index], word=noun(old.word, old.index), phrase=phrase(old.phrase, old.index))
        for old in segment.groundings
        if old.index in places
    )
    absent = (
        replace(old, index=places[old.index], word=noun(old.word, old.index))
        for old in segment.absent
        if old.index in places
    )
    return replace(
        segment,
        sentence=" ".join(said),
        words=tuple(said),
        groundings=tuple(groundings),
        absent=tuple(absent),
        selection=tuple(map(segment.selection.__getitem__, sources)) or None if segment.selection else None,
    )


def _rename(words: Words, mention: Mention, name: str) -> None:
    """The modifiers of a noun such as "player" go with it. Where they cannot be told, the noun stays."""
    first = mention.nouns[0]
    if mention.label not in UNSPECIFIC and mention.article is None:
        return
    start = first[0] if mention.article is None or mention.label in UNSPECIFIC else mention.article + 1
    for noun in (range(start, first.stop), *mention.nouns[1:]):
        _put(words, noun[-1], name)
        words[noun.start : noun[-1]] = [[] for _ in noun[:-1]]
    if start and _bare(words[start - 1]) in ("a", "an"):
        _put(words, start - 1, _indefinite(name))
    if name in SEXES or (name in UNSPECIFIC and mention.label in SEXES):
        for place, owns in mention.pronouns:
            if (old := _bare(words[place]).removesuffix("'s")) in _CASES:
                _put(words, place, _PRONOUNS[SEXES.get(name, 0)][1 if owns else _CASES[old]])


def _put(words: Words, place: int, new: str) -> None:
    """Replace a word, and keep its capital, its punctuation and any "'s"."""

    def cased(old: re.Match[str]) -> str:
        if old[0][1:].isupper():
            return new.upper()
        return new[0].upper() + new[1:] if old[0][0].isupper() else new

    words[place][-1:] = re.sub(r"\w[\w-]*", cased, words[place][-1], count=1).split()


def _bare(new: Sequence[str]) -> str:
    return new[-1].lower().strip(PUNCTUATION) if new else ""


def _indefinite(following: str) -> str:
    return "an" if re.match(r"(?!uni|us[eu]|eu|one\b)[aeiou]", following.lower()) else "a"
