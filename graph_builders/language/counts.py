"""How many of a thing a sentence says there are: "two dogs", "a pair of swans", "at least three cars"."""

import re
from typing import NamedTuple

from graph_builders.language.claims import Bound
from graph_builders.language.phrases import Phrase
from graph_builders.language.words import Kind, Word

_UNITS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(f"{_UNITS} eighteen nineteen".split(), 1)}
_VALUES |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)} | {"single": 1}
_MULTIPLES = {"dozen": 12, "hundred": 100, "thousand": 1000}
_GROUPS: dict[str, tuple[int, Bound]] = {"pair": (2, "exactly"), "trio": (3, "exactly"), "couple": (2, "at least")}
# What comes before the number, its bound, and what is added to it: more than three is at least four.
_BOUNDS: tuple[tuple[str, Bound, int], ...] = (
    ("at least|not? (?:fewer|less) than", "at least", 0),
    ("at most|not? more than", "at most", 0),
    ("more than", "at least", 1),
    ("(?:fewer|less) than", "at most", -1),
)
_ROUGH = re.compile(r"(?:approximately|roughly|nearly|almost|(?:^|are |of |with )(?:about|around|over))(?: a)?$")


class StatedCount(NamedTuple):
    """A number of things, and the first word that gives it. It is `rough` in "about ten" and "two or three"."""

    number: int
    bound: Bound
    word: Word
    rough: bool = False


def find_count(noun: Phrase, words: list[Word]) -> StatedCount | None:
    """The count in a noun's phrase, or in the measure before it."""
    start = noun.genitive.index if noun.genitive and noun.genitive.index >= noun.opening.index else noun.opening.index
    if noun.owner and not noun.genitive:  # In "two tree branches", the number is the branches'.
        start = noun.owner.opening.index
    numerals = [word for word in words[start : noun.head.index] if _value(word)]
    partitive = not numerals and start > 1 and words[start - 1].text == "of"
    if partitive and (measure := words[start - 2]).text in _GROUPS:
        single = start < 3 or not _value(words[start - 3])  # "Two pairs" and "a pair of jeans" count no two things.
        return StatedCount(*_GROUPS[measure.text], measure) if noun.plural and single else None
    if partitive and _value(words[start - 2]):
        numerals = [words[start - 2]]
    if not numerals:
        return None
    number, first = 0, numerals[0]
    for word in words[first.index : noun.head.index]:
        if not (value := _value(word)) or (
            number and value < 100 and word.text != "dozen" and (number < 20 or number % 10)
        ):
            break
        number = max(number, 1) * value if word.text in _MULTIPLES else number + value
    if not noun.plural and number > 1 and (noun.determiner or noun.owner or first is not noun.opening):
        return None  # "a 2 story house"
    if noun.plural and number == 1 and not partitive and len(numerals) == 1:
        return None  # "one way signs"
    before = " ".join(word.text for word in words[max(first.index - 4, 0) : first.index])
    after = " ".join(word.text for word in words[first.index + 1 : first.index + 3])
    for pattern, bound, step in _BOUNDS:
        if re.search(f"(?:{pattern})(?: a)?$", before):
            return StatedCount(number + step, bound, first)
    if after in ("or more", "or fewer") or partitive:
        return StatedCount(number, "at most" if after == "or fewer" else "at least", first)
    ranged = first.index > 1 and words[first.index - 1].text in ("or", "to") and _value(words[first.index - 2])
    return StatedCount(number, "exactly", first, bool(ranged or _ROUGH.search(before) or after.startswith("or ")))


def _value(word: Word) -> int:
    """What a numeral stands for, or 0. The "three" of "three legged" is none."""
    if word.name or word.kind == Kind.SKIP:
        return 0
    if word.text.isdecimal():
        return int(word.text) if len(word.text) < 4 else 0
    parts = [_VALUES.get(part, 0) for part in word.text.split("-")]
    return _MULTIPLES.get(word.text) or (sum(parts) if all(parts) else 0)
