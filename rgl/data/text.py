"""From a data set's tokens to the decoder's words, and from its words to a sentence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

from pydantic import Field, PositiveInt

from rgl.core.batch import END, UNKNOWN
from rgl.core.config import Settings
from rgl.data.records import Sentence

_SPECIAL = {END: "<end>", UNKNOWN: "<unknown>"}
_CLITICS = frozenset({"'s", "'re", "'ve", "'ll", "'d", "'m", "n't"})
_DANGLING = frozenset(["a", "an", "the", "and", "or", "of", "with", "is", "are", "while", "as", "their", "its", "into"])
_SELDOM = 0.15
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"


class TextConfig(Settings):
    """How training sentences are read."""

    max_words: PositiveInt = Field(default=20, description="Training sentences are cut here; references never are")
    min_count: PositiveInt = Field(default=3, description="Rarer words are unknown")


def _spell(number: int) -> str:
    if number < 20:
        return _SMALL.split()[number]
    if number < 100:
        head, rest = _TENS.split()[number // 10 - 2], number % 10
    else:
        unit, name = (100, "hundred") if number < 1000 else (1000, "thousand")
        head, rest = f"{_spell(number // unit)}-{name}", number % unit
    return f"{head}-{_spell(rest)}" if rest else head


@lru_cache(maxsize=100_000)
def as_word(token: str) -> str:
    """A token in lower case, a numeral as one word, and punctuation as the empty string."""
    word = token.strip().lower().replace("’", "'")
    if word.isdecimal() and len(word) <= 6:
        return _spell(int(word))
    return word if any(character.isalnum() for character in word) else ""


def words_of(tokens: Sequence[str]) -> dict[int, str]:
    """A sentence's words, in order, by their token positions."""
    return {position: word for position, token in enumerate(tokens) if (word := as_word(token))}


def join_words(words: Sequence[str]) -> tuple[list[str], list[int]]:
    """The words as they are printed, with clitics joined on; and for each word given, its place among them."""
    printed: list[str] = []
    places = []
    for word in words:
        if word in _CLITICS and printed:
            printed[-1] += word
        else:
            printed.append(word)
        places.append(len(printed) - 1)
    return printed, places


def as_sentence(words: Sequence[str]) -> str:
    """The decoder's words as a sentence, with a capital and a full stop."""
    text = " ".join(join_words(words)[0])
    return f"{text[:1].upper()}{text[1:]}." if text else ""


@dataclass(frozen=True)
class WordVocabulary:
    """The decoder's words.

    Attributes:
        classes: Each object word's class. In ActivityNet-Entities, "dogs" is of class "dog".
        modifiers: Those object words that are seldom boxed, as they seldom name a thing: "black", "outside".
    """

    words: tuple[str, ...]
    classes: Mapping[str, str]
    modifiers: tuple[str, ...] = ()

    @classmethod
    def from_sentences(
        cls,
        sentences: Iterable[Sentence],
        classes: Sequence[str],
        min_count: int,
        unlabelled: Iterable[Sentence] = (),
    ) -> Self:
        """Count the training sentences' words. A word's class is the one that it is most often annotated with.

        `unlabelled` sentences give their words too, and say nothing of which ones name things.
        """
        counts: Counter[str] = Counter()
        labels: defaultdict[str, Counter[str]] = defaultdict(Counter)
        known = set(classes)
        for sentence in sentences:
            words = words_of(sentence.tokens)
            counts.update(words.values())
            for mention in sentence.mentions:
                if mention.label in known and mention.index in words:
                    labels[words[mention.index]][mention.label] += 1
        totals = counts + Counter(word for sentence in unlabelled for word in words_of(sentence.tokens).values())
        common = sorted(word for word, count in totals.items() if count >= min_count and word not in _SPECIAL.values())
        of_words = {word: seen.most_common(1)[0][0] for word, seen in labels.items()} | {name: name for name in classes}
        seldom = sorted(word for word, seen in labels.items() if seen.total() < _SELDOM * counts[word])
        return cls((*_SPECIAL.values(), *common), dict(sorted(of_words.items())), tuple(seldom))

    def after(self, earlier: "WordVocabulary") -> "WordVocabulary":
        """This vocabulary with an earlier stage's words first, so that they keep their ids.

        What that stage knew of object words is kept too, as the new data may have no boxes to learn it from.
        """
        known = set(self.classes.values())
        classes = {word: name for word, name in earlier.classes.items() if name in known} | dict(self.classes)
        modifiers = tuple(sorted({*earlier.modifiers, *self.modifiers}))
        return WordVocabulary(tuple(dict.fromkeys(earlier.words + self.words)), classes, modifiers)

    @property
    def empty(self) -> bool:
        """Whether it has no real word."""
        return len(self.words) == len(_SPECIAL)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words) if index not in _SPECIAL}

    def encode(self, words: Iterable[str]) -> list[int]:
        """The words' ids."""
        return [self._ids.get(word, UNKNOWN) for word in words]

    def decode(self, ids: Sequence[int]) -> list[str]:
        """The words before END, less any that were left dangling when the sentence ran out of room."""
        words = [self.words[index] for index in (ids[: ids.index(END)] if END in ids else ids)]
        while len(words) > 1 and words[-1] in _DANGLING:
            words.pop()
        return words

    def object_words(self, words: Sequence[str]) -> dict[int, str]:
        """The classes of the words that name a thing, by place. In "dirt bike" that is only the second."""
        things = {place for place, word in enumerate(words) if word in self.classes and word not in self.modifiers}
        return {place: self.classes[words[place]] for place in sorted(things) if place + 1 not in things}

    def dangling(self) -> list[bool]:
        """For each word, whether it cannot end a sentence."""
        return [word in _DANGLING for word in self.words]
