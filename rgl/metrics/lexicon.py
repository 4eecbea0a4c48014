"""The objects that CHAIR counts, and how their mentions are found in a sentence."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rgl.core.errors import InputError
from rgl.core.files import read_text
from rgl.metrics.inputs import composed
from rgl.metrics.phrases import negated_places, noun_phrases, split_words, tag_words
from rgl.metrics.words import singular

COCO_OBJECTS = Path(__file__).with_name("coco_objects.txt")

# Their singulars mean something else: "a short man" names no shorts.
_ONLY_PLURAL = frozenset(["shorts", "pants", "glasses", "trunks", "woods", "tights", "shades", "sweats", "overalls"])
_ANIMAL_CLASSES = ("bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe")
_OTHER_ANIMALS = ("animal", "cub", "goat", "deer", "pig", "monkey", "lion", "tiger", "rabbit", "chicken")
_VEHICLE_CLASSES = ("car", "airplane", "bus", "train", "boat")
_COLOURS = frozenset(["black", "white", "grey", "gray", "brown", "red", "yellow", "green", "blue", "purple", "pink"])
_PARTS_OF_FRUIT = frozenset(["slice", "half", "wedge", "segment", "peel", "fruit"])


@dataclass(frozen=True)
class NamedObject:
    """The `words` of a sentence that name the object whose group has the number `group`."""

    group: int
    words: str


def read_synonyms(path: str | os.PathLike[str]) -> list[list[str]]:
    """Read a file of the objects that CHAIR counts.

    Args:
        path: A text file with one group of equivalent words on each line, separated by commas, semicolons or tabs.
            Lines that start with `#` are comments.

    Returns:
        The groups, in lower case.

    Example:
        >>> from pathlib import Path
        >>> from rgl.metrics import read_synonyms
        >>> _ = Path("synonyms.txt").write_text("dog, Puppy\\nhot dog\\n")
        >>> read_synonyms("synonyms.txt")
        [['dog', 'puppy'], ['hot dog']]
    """
    groups: list[list[str]] = []
    lines: dict[str, int] = {}
    for number, line in enumerate(composed(read_text(Path(path))).splitlines(), 1):
        if line.lstrip().startswith("#"):
            continue
        if re.search(r"[\[\]{}<>:|=]", line):
            raise InputError(f"{path}, line {number}: is not a list of words; give a group a line, as in: dog, puppy")
        words = [word for field in re.split(r"[,;\t]", line) if (word := " ".join(field.strip(' "').lower().split()))]
        for word in words:
            if lines.setdefault(word, number) != number:
                raise InputError(f"{path}, line {number}: {word!r} is on line {lines[word]} too; keep it in one group")
        if words:
            groups.append(list(dict.fromkeys(words)))
    if not groups:
        raise InputError(f"{path}: has no words; give a group a line, as in: dog, puppy")
    return groups


class Lexicon:
    """Finds the groups that a sentence names. The longest name wins, so a hot dog is no dog."""

    def __init__(self, synonyms: Iterable[str | Sequence[str]]) -> None:
        groups = [[group] if isinstance(group, str) else group for group in synonyms]
        self.labels = [group[0] if group else "" for group in groups]
        names = [(tuple(split_words(name)), number) for number, group in enumerate(groups) for name in group]
        self._groups: dict[tuple[str, ...], int] = {}
        # Singulars first: the classes "dog" and "dogs" are one object.
        for name, number in sorted(names, key=lambda entry: entry[0] != _singular(entry[0])):
            key = name if name and name[-1] in _ONLY_PLURAL else _singular(name)
            known = self._groups.setdefault(key, number)
            self._groups[name] = known if len(groups[number]) == 1 else number
        self._longest = max(map(len, self._groups), default=0)

    def mentions(self, sentence: str) -> list[NamedObject]:
        """The objects that a sentence says are there, in its order, with repeats."""
        words, names, tags = self._read(sentence)
        negated = negated_places(tags)
        return [NamedObject(group, " ".join(words[start:end])) for start, end, group in names if start not in negated]

    def listed_nouns(self, sentence: str) -> list[bool]:
        """For each noun phrase of a sentence, whether it names an object of some group."""
        return noun_phrases(self._read(sentence)[2])

    def _read(self, sentence: str) -> tuple[list[str], list[tuple[int, int, int]], str]:
        words = split_words(sentence)
        names = [name for name in self._names(tuple(words)) if name[1] - name[0] > 1 or _is_object(words, name[0])]
        return words, names, tag_words(words, {place for start, end, _ in names for place in range(start, end)})

    def _names(self, words: tuple[str, ...]) -> Iterator[tuple[int, int, int]]:
        """The (start, end, group) of each listed name."""
        start = 0
        while start < len(words):
            for end in range(min(len(words), start + self._longest), start, -1):
                name = words[start:end]
                if (group := self._groups.get(name, self._groups.get(_singular(name)))) is not None:
                    yield start, end, group
                    start = end - 1
                    break
            start += 1


def _singular(name: tuple[str, ...]) -> tuple[str, ...]:
    return (*name[:-1], singular(name[-1])) if name else name


def _is_object(words: Sequence[str], place: int) -> bool:
    """Whether a listed word names its object here, and does not merely describe another, as in "baby zebra"."""
    word = words[place]
    if word in _qualifiers():
        return place + 1 == len(words) or singular(words[place + 1]) not in _qualifiers()[word]
    if word in ("seat", "seats"):
        return "toilet" not in words and "toilets" not in words
    if word == "plate":
        return words[place - 1 : place] != ["home"]
    return word != "orange" or not _is_colour(words, place)


@cache
def _qualifiers() -> dict[str, set[str]]:
    """For each word that can describe another object, the words before which it does."""
    coco = {group[0]: group for group in read_synonyms(COCO_OBJECTS)}
    animals = {word for label in _ANIMAL_CLASSES for word in coco[label]}.union(_OTHER_ANIMALS)
    vehicles = {word for label in _VEHICLE_CLASSES for word in coco[label]}
    return {
        **dict.fromkeys(["baby", "adult", "mother", "male", "female"], animals),
        "passenger": vehicles | {"seat"},
        "train": {"track"},
    }


def _is_colour(words: Sequence[str], place: int) -> bool:
    """Whether "orange" stands before a noun or is listed with another colour."""
    nearby = (words[at] if 0 <= at < len(words) else "." for at in range(place - 2, place + 3))
    earlier, before, _, after, later = nearby
    if (before in ("and", ",") and earlier in _COLOURS) or (after in ("and", ",") and later in _COLOURS):
        return True
    is_verb = after.endswith(("ing", "ed")) or (before == "an" and after.endswith("s"))
    return tag_words([after]) in "wg" and not is_verb and singular(after) not in _PARTS_OF_FRUIT
