"""What a reader hands to `prepare`, and the rules that all readers share."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rgl.core.errors import InputError
from rgl.core.files import read_text
from rgl.core.recipe import Recipe
from rgl.data.records import Video
from rgl.data.store.manifest import SPLITS, split_name
from rgl.data.store.released import Links


@dataclass(frozen=True)
class Dataset:
    """A data set, read and checked.

    Attributes:
        name: Its `rgl prepare` command.
        source: The folder in which its files lie.
        videos: The records of all splits.
        recipe: As far as the reader knows it: the kind, the classes and the detector.
        synonyms: Groups of equivalent object words, which CHAIR counts.
        links: For released features, where each video's are.
        transfer: For released features, their detector's class head.
        summary: Lines for the user: how splits were made, and what was repaired.
        missing: A line for each thing left out that the data set is known to lack.
        failures: A line for each file that could not be read.
    """

    name: str
    source: Path
    videos: Sequence[Video]
    recipe: Recipe
    synonyms: Path | None = None
    links: Mapping[str, Links] | None = None
    transfer: Mapping[str, np.ndarray] = field(default_factory=dict)
    summary: Sequence[str] = ()
    missing: Sequence[str] = ()
    failures: Sequence[str] = ()


@dataclass(frozen=True)
class Selection:
    """Which videos to prepare: the first `limit` (or all) of each of `splits` (or of all)."""

    splits: tuple[str, ...] | None = None
    limit: int | None = None

    def __post_init__(self) -> None:
        if self.splits is not None:
            object.__setattr__(self, "splits", tuple(map(split_name, self.splits)))

    def wants(self, split: str) -> bool:
        """Whether a split is among those chosen."""
        return self.splits is None or split in self.splits

    def check(self, available: Iterable[str], source: Path) -> None:
        """Refuse a choice of splits that the data set lacks."""
        names = in_split_order(available)
        if absent := [split for split in self.splits or () if split not in names]:
            raise InputError(f"{source}: has no split {absent[0]!r}; give --splits from {', '.join(names)}")

    def apply(self, videos: Sequence[Video], source: Path) -> list[Video]:
        """The chosen videos."""
        splits = by_split(videos)
        self.check(splits, source)
        return [video for name, split in splits.items() if self.wants(name) for video in split[: self.limit]]


EVERYTHING = Selection()


def in_split_order(names: Iterable[str]) -> list[str]:
    """The usual splits first, in their usual order."""
    return sorted(set(names), key=lambda name: (SPLITS.index(name) if name in SPLITS else len(SPLITS), name))


def by_split(videos: Iterable[Video]) -> dict[str, list[Video]]:
    """Videos under their splits' names in a store."""
    splits: dict[str, list[Video]] = {}
    for video in videos:
        splits.setdefault(split_name(video.split), []).append(video)
    return {name: splits[name] for name in in_split_order(splits)}


def mention_counts(videos: Iterable[Video], boxed: bool) -> Counter[str]:
    """How often each object word is annotated; with `boxed`, only where it has a box."""
    sentences = (sentence for video in videos for segment in video.segments for sentence in segment.sentences)
    return Counter(m.label for sentence in sentences for m in sentence.mentions if m.boxes or not boxed)


def frequent(counts: Mapping[str, int], least: int) -> tuple[str, ...]:
    """The words counted `least` times or more, in alphabetical order."""
    return tuple(sorted(word for word, count in counts.items() if count >= least))


def read_classes(path: Path) -> tuple[str, ...]:
    """A file of classes, one a line, in lower case and without repeats."""
    words = dict.fromkeys(" ".join(line.lower().split()) for line in read_text(path).split("\n") if line.strip())
    if not words:
        raise InputError(f"{path}: is empty; write a class a line")
    return tuple(words)
