"""Reading a store."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar, overload

import numpy as np

from graph_builders.checksums import fingerprint
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe
from rgl.data.records import Mention, SegmentRegions, Video, VideoFeatures
from rgl.data.store.extras import find_synonyms, read_class_transfer
from rgl.data.store.lines import Graphs, LineFile, decode_graphs, decode_mentions, decode_video, read_lines
from rgl.data.store.manifest import SHARDS_FOLDER, Manifest, Shard, Split, split_name
from rgl.data.store.regions import RegionFile
from rgl.data.store.released import ReleasedFile

Value = TypeVar("Value")


class Store:
    """A folder that `rgl prepare` wrote, read a video at a time. It can be pickled and forked.

    Whatever is read is checked against its checksum. A damaged file raises an `InputError` that names it.

    Args:
        path: The store's folder.

    Attributes:
        path: Its folder.
        dataset: The `rgl prepare` command that made it.
        box_labels: The `labeller` and the `threshold` of its model-labelled boxes, or None.
        recipe: How its features and graphs were made.
        splits: Those that it has of `train`, `val`, `test` and `hidden_test`; and `train_text`, the training
            videos that have sentences and no file.

    Example:
        >>> from rgl.data import Store, prepare
        >>> _ = prepare("toy", out="store", limit=1)
        >>> store = Store("store")
        >>> video = store.videos("val")[0]
        >>> video.id, store.features(video).regions[0].boxes.shape
        ('v_val_0000', (10, 4, 4))
        >>> sentence = video.segments[0].sentences[0]
        >>> (sentence.mentions[0].label,) in store.language_graphs(video)[0][0].tuples()
        True
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._manifest = Manifest.load(self.path)
        self.dataset, self.recipe = self._manifest.dataset, Recipe.load(self.path)
        self.splits, self.box_labels = tuple(self._manifest.splits), self._manifest.box_labels
        self._folder = self.path.resolve()
        self._videos: dict[str, _Videos] = {}
        self._files: dict[str, Any] = {}
        find_synonyms(self._folder)  # Scoring needs them last, so their damage is found before any work.

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    @property
    def fingerprint(self) -> str:
        """A short name that changes with the store's contents, and not with its place."""
        return self.fingerprint_of(*self.splits)

    def fingerprint_of(self, *splits: str) -> str:
        """The fingerprint of some splits alone, which stays the same when another split is added.

        Args:
            splits: The splits' names.

        Returns:
            Sixteen hexadecimal digits.
        """
        shards = [[shard.identity() for shard in self._split(name).split.shards] for name in splits]
        return fingerprint(self.recipe.identity(), shards)

    @property
    def synonyms(self) -> Path | None:
        """The file with the data set's groups of equivalent object words, if it came with one."""
        return find_synonyms(self._folder)

    def videos(self, split: str) -> Sequence[Video]:
        """A split's records.

        Args:
            split: One of `splits`. The names `training`, `validation` and `testing` also work.

        Returns:
            Its videos or photos, with their segments, sentences and annotated boxes. Each is read when it is asked for.
        """
        return self._split(split)

    def features(self, video: Video, graphs: bool = True) -> VideoFeatures:
        """All that a model sees of a video. Nothing in it comes from a sentence.

        Args:
            video: One of this store's records.
            graphs: Whether to read its frame graphs. If not, `frame_graphs` is empty.

        Returns:
            Each segment's regions and frame graphs, and the video's frame features.
        """
        with self._regions(video) as (file, row):
            features = file.read(row, video)
        return replace(features, frame_graphs=self.frame_graphs(video)) if graphs else features

    def regions(self, video: Video, features: bool = True) -> tuple[SegmentRegions, ...]:
        """A video's proposals alone.

        Args:
            video: One of this store's records.
            features: If False, the large files of released features are not read, and `features` has no values.

        Returns:
            For each segment, the boxes, labels, scores and features on each of its frames.
        """
        with self._regions(video) as (file, row):
            return file.regions(row, video, features)

    def frame_graphs(self, video: Video) -> Graphs:
        """The scene graphs of a video's frames.

        Args:
            video: One of this store's records.

        Returns:
            Graphs by [segment][frame]. An object's `region` is its place among the frame's proposals. In a store of
            captions, a segment has no frames.
        """
        shard, row = self._split(video.split).find(video.id)
        return self._line(shard, shard.frames, row, decode_graphs) if shard.frames else ((),) * len(video.segments)

    def language_graphs(self, video: Video) -> Graphs:
        """The scene graphs of a video's sentences.

        Args:
            video: One of this store's records.

        Returns:
            Graphs by [segment][sentence]. An object's `span` counts the sentence's tokens.
        """
        shard, row = self._split(video.split).find(video.id)
        return self._line(shard, shard.language, row, decode_graphs) if shard.language else ((),) * len(video.segments)

    def model_mentions(self, video: Video) -> tuple[tuple[tuple[Mention, ...], ...], ...]:
        """A training video's model-labelled object words and boxes. They are no annotation, and no record has them.

        Args:
            video: One of this store's records.

        Returns:
            Mentions by [segment][sentence], with boxes where the model was sure; nothing if the video was not labelled.
        """
        shard, row = self._split(video.split).find(video.id)
        if shard.boxes is None:
            return ()
        return self._line(shard, shard.boxes, row, lambda line: tuple(tuple(map(decode_mentions, s)) for s in line))

    def class_transfer(self) -> dict[str, np.ndarray]:
        """The detector's class head for the recipe's classes, from which a model's region classifier starts.

        Returns:
            Its arrays by name, as `Detector.class_transfer` gives them; empty if the store has no class head.
        """
        return read_class_transfer(self._folder)

    def _split(self, name: str) -> _Videos:
        if name not in self._videos:
            if (known := split_name(name)) not in self.splits:
                raise InputError(f"{self.path}: has no split {name!r}; choose from {', '.join(self.splits)}")
            self._videos[name] = self._split(known) if known != name else _Videos(self, name)
        return self._videos[name]

    @contextmanager
    def _regions(self, video: Video) -> Iterator[tuple[RegionFile | ReleasedFile, int]]:
        split = self._split(video.split)
        shard, row = split.find(video.id)
        if shard.regions is None:
            if self.recipe.kind != "captions":
                raise InputError(f"{self.path}: has only the captions of {video.split}; choose another split")
            raise InputError(f"{self.path}: holds captions alone; use a store of photos or videos")
        with reading(self._folder, shard.regions):
            if shard.regions not in self._files:
                self._files[shard.regions] = open_regions(self._folder, shard, split.source)
            yield self._files[shard.regions], row

    def _line(self, shard: Shard, name: str, row: int, decode: Callable[[Any], Value]) -> Value:
        with reading(self._folder, name):
            if name not in self._files:
                self._files[name] = LineFile(self._folder / SHARDS_FOLDER / name, len(shard.ids))
            return decode(self._files[name][row])


@contextmanager
def reading(store: Path, name: str) -> Iterator[None]:
    """Turn a failure to read a shard file into a message that says how to make it again."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError) as error:
        path = store / SHARDS_FOLDER / name
        problem = "is damaged; delete it and" if path.exists() else "is missing; unless the store has just changed,"
        raise InputError(f"{path}: {problem} run the store's `rgl prepare` command again") from error


def read_shard(store: Path, shard: Shard, name: str) -> list[Any]:
    """The value of each video in one of a shard's files of JSON Lines."""
    with reading(store, name):
        return read_lines(store / SHARDS_FOLDER / name, len(shard.ids))


def open_regions(store: Path, shard: Shard, source: Path) -> RegionFile | ReleasedFile:
    """The reader of a shard's regions, which are either in the store or in a release."""
    path = store / SHARDS_FOLDER / str(shard.regions)
    if path.suffix == ".h5":
        return RegionFile(path)
    LineFile(path, len(shard.ids)).check()
    return ReleasedFile(path, source)


class _Videos(Sequence[Video]):
    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name
        self.split: Split = store._manifest.splits[name]
        self.source = store._folder / self.split.source
        self._starts = list(accumulate((len(shard.ids) for shard in self.split.shards), initial=0))
        self._shard_of = {video: shard for shard in self.split.shards for video in shard.ids}

    def __len__(self) -> int:
        return self._starts[-1]

    @overload
    def __getitem__(self, index: int) -> Video: ...

    @overload
    def __getitem__(self, index: slice) -> list[Video]: ...

    def __getitem__(self, index: int | slice) -> Video | list[Video]:
        places = range(len(self))[index]
        if isinstance(places, range):
            return [self[place] for place in places]
        number = bisect_right(self._starts, places) - 1
        shard, decode = self.split.shards[number], partial(decode_video, split=self._name, source=self.source)
        return self._store._line(shard, shard.records, places - self._starts[number], decode)

    def find(self, video: str) -> tuple[Shard, int]:
        if (shard := self._shard_of.get(video)) is None:
            raise InputError(f"{self._store.path}: has no {video!r} in {self._name}; give one of its own videos")
        return shard, shard.ids.index(video)
