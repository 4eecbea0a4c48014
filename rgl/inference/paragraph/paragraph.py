"""A video's segments, as they are written, become its paragraph."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from graph_builders.language import split_sentences
from rgl.inference.description import SegmentDescription
from rgl.inference.paragraph.appearance import Look
from rgl.inference.paragraph.cast import Cast, Entity
from rgl.inference.paragraph.mentions import Mention, content_words, find_mentions
from rgl.inference.paragraph.wording import Words, reworded, tell
from rgl.inference.shots import Shot

LOOK_AHEAD = 4
"""The most later segments that a sentence waits for, since they may show better who its people are."""
_REMEMBERED = 200  # The sentences that a new one is compared with. No sentence ever comes twice word for word.
_DENIALS = {"no", "not", "t", "never", "without", "nobody"}


class _Said(NamedTuple):
    """A sentence's content words, and the ids of its people."""

    words: tuple[str, ...]
    people: set[int]

    def includes(self, other: "_Said") -> bool:
        """Whether it has all the other's words, in their order."""
        rest, alike = iter(self.words), _DENIALS.intersection(self.words) == _DENIALS.intersection(other.words)
        return alike and other.people <= self.people and all(word in rest for word in other.words)


class _Waiting(NamedTuple):
    segment: SegmentDescription
    entities: dict[Mention, Entity]


class Paragraph:
    """Takes the segments of one video in order, and gives them back once their words are final."""

    def __init__(self, look: Look) -> None:
        self._look, self._cast, self._waiting = look, Cast(), deque[_Waiting]()
        self._said = deque[_Said](maxlen=_REMEMBERED)
        self._sentences: set[str] = set()

    def add(self, shot: Shot, segment: SegmentDescription, last: bool) -> Iterator[SegmentDescription]:
        """Take a grounded segment, and give those that are now finished. After the `last` one, all are."""
        boxed = {word.index: word for word in segment.groundings}
        judged = {*boxed, *(word.index for word in segment.absent)}
        heads = {mention: mention.nouns[0][-1] for mention in find_mentions(segment.sentence)} if judged else {}
        entities = self._cast.match(
            {
                mention: self._look(shot, boxed[head]) if head in boxed else None
                for mention, head in heads.items()
                if head in judged
            }
        )
        ids = {noun[-1]: entity.id for mention, entity in entities.items() for noun in mention.nouns}
        numbered = (replace(word, id=ids.get(word.index) or self._cast.new_id()) for word in segment.groundings)
        self._waiting.append(_Waiting(replace(segment, groundings=tuple(numbered)), entities))
        while self._waiting and (
            last or len(self._waiting) > LOOK_AHEAD or all(it.settled for it in self._waiting[0].entities.values())
        ):
            yield self._finish(*self._waiting.popleft())

    def _finish(self, segment: SegmentDescription, entities: dict[Mention, Entity]) -> SegmentDescription:
        words, start = [[word] for word in segment.sentence.split()], 0
        for sentence in split_sentences(segment.sentence):
            span = range(start, start := start + len(sentence.split()))
            named = {mention: entity for mention, entity in entities.items() if mention.nouns[0][-1] in span}
            before = [(entity, entity.told, entity.worn) for entity in named.values()]
            for mention, entity in named.items():
                tell(words, mention, entity, self._cast.entities)
            # Two people may do the same thing, so it matters who it is said of, where that is known.
            who = {entity: bool(told) or entity.distinct for entity, told, _ in before if entity.mentions[0].person}
            repeated = self._is_repeated(words[span.start : span.stop], {it.id: sure for it, sure in who.items()})
            if repeated and not any(place >= span.stop for mention in named for place, _ in mention.pronouns):
                words[span.start : span.stop] = [[] for _ in span]
                for entity, told, worn in before:
                    entity.told, entity.worn = told, worn
        return reworded(segment, words)

    def _is_repeated(self, words: Words, people: dict[int, bool]) -> bool:
        """Whether one earlier sentence says all that this one does. If none does, this one is recorded."""
        text = " ".join(word for new in words for word in new)
        says = _Said(content_words(text), {number for number, sure in people.items() if sure})
        if text.lower() in self._sentences or (says.words and any(said.includes(says) for said in self._said)):
            return True
        self._said.append(says._replace(people=set(people)))
        self._sentences.add(text.lower())
        return False
