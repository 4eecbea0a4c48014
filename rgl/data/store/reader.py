"""Reading a store."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any, overload

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from rgl.core.commit import current
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe, fingerprint
from rgl.data.records import SegmentRegions, Video, VideoFeatures
from rgl.data.store.lines import Graphs, LineFile, decode_graphs, decode_video
from rgl.data.store.manifest import SHARDS_FOLDER, SYNONYMS_FILE, TRANSFER_FILE, Manifest, Shard, Split, split_name
from rgl.data.store.regions import RegionFile
from rgl.data.store.released import ReleasedFile


class Store:
    """A folder that `rgl prepare` wrote, read a video at a time. It can be pickled and forked.

    Attributes:
        path: Its folder.
        recipe: How its features and graphs were made.
        splits: Those that it has of `train`, `val`, `test` and `hidden_test`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._manifest = Manifest.load(self.path)
        self.recipe = Recipe.load(self.path)
        self.splits = tuple(self._manifest.splits)
        self._folder = self.path.resolve()
        self._videos: dict[str, _Videos] = {}
        self._files: dict[str, Any] = {}

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    @property
    def fingerprint(self) -> str:
        """A short name that changes with the store's contents, and not with its place."""
        return self.fingerprint_of(*self.splits)

    def fingerprint_of(self, *splits: str) -> str:
        """The same for some splits alone: it stays when another split is added."""
        shards = [[shard.model_dump() for shard in self._split(name).split.shards] for name in splits]
        return fingerprint(self.recipe.identity(), shards)

    @property
    def synonyms(self) -> Path | None:
        """The data set's groups of equivalent object words, if it came with any."""
        path = current(self._folder, SYNONYMS_FILE)
        return path if path.is_file() else None

    def videos(self, split: str) -> Sequence[Video]:
        """A split's records, each read when it is asked for."""
        return self._split(split)

    def features(self, video: Video, graphs: bool = True) -> VideoFeatures:
        """What a model sees of a video. With `graphs=False` its `frame_graphs` are left empty."""
        with self._regions(video) as (file, row):
            features = file.read(row, video)
        return replace(features, frame_graphs=self.frame_graphs(video)) if graphs else features

    def regions(self, video: Video, features: bool = True) -> tuple[SegmentRegions, ...]:
        """Each segment's proposals. With `features=False`, released features are not read, and have no values."""
        with self._regions(video) as (file, row):
            return file.regions(row, video, features)

    def frame_graphs(self, video: Video) -> Graphs:
        """[segment][frame]. Captions have no frames."""
        shard, row = self._split(video.split).find(video.id)
        return decode_graphs(self._line(shard.frames, row)) if shard.frames else ((),) * len(video.segments)

    def language_graphs(self, video: Video) -> Graphs:
        """[segment][sentence], with spans in the sentence's token positions."""
        shard, row = self._split(video.split).find(video.id)
        return decode_graphs(self._line(shard.language, row)) if shard.language else ((),) * len(video.segments)

    def class_transfer(self) -> dict[str, np.ndarray]:
        """The detector's class head for the recipe's classes (see `Detector.class_transfer`), or nothing."""
        path = current(self._folder, TRANSFER_FILE)
        try:
            return load_file(path) if path.is_file() else {}
        except SafetensorError as error:
            raise InputError(f"{path}: is damaged; restore it, or prepare the store with --overwrite") from error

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
            raise InputError(f"{self.path}: holds captions alone; use a store of photos or videos")
        with reading(self._folder, shard.regions):
            if shard.regions not in self._files:
                self._files[shard.regions] = open_regions(self._folder, shard.regions, split.source)
            yield self._files[shard.regions], row

    def _line(self, name: str, row: int) -> Any:
        with reading(self._folder, name):
            if name not in self._files:
                self._files[name] = LineFile(self._folder / SHARDS_FOLDER / name)
            return self._files[name][row]


@contextmanager
def reading(store: Path, name: str) -> Iterator[None]:
    """Turn a failure to read a shard file into a message that says how to make it again."""
    try:
        yield
    except InputError:
        raise
    except (OSError, EOFError, ValueError, LookupError) as error:
        path = store / SHARDS_FOLDER / name
        problem = "is damaged; delete it and" if path.exists() else "is missing; unless the store has just changed,"
        raise InputError(f"{path}: {problem} run the store's `rgl prepare` command again") from error


def open_regions(store: Path, name: str, source: Path) -> RegionFile | ReleasedFile:
    """The reader of a shard's regions, which are either in the store or in a release."""
    path = store / SHARDS_FOLDER / name
    return RegionFile(path) if path.suffix == ".h5" else ReleasedFile(path, source)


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
        shard = bisect_right(self._starts, places) - 1
        values = self._store._line(self.split.shards[shard].records, places - self._starts[shard])
        return decode_video(values, self._name, self.source)

    def find(self, video: str) -> tuple[Shard, int]:
        if (shard := self._shard_of.get(video)) is None:
            raise InputError(f"{self._store.path}: has no {video!r} in {self._name}; give one of its own videos")
        return shard, shard.ids.index(video)
