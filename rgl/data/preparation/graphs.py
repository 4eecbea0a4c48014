"""The later steps: sentences to language graphs, and regions to frame graphs. Neither needs the detector."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from graph_builders import language, parse_tokens
from graph_builders.checksums import fingerprint, folder_fingerprint
from graph_builders.frames.graphs import RegionNamer
from rgl.core.commit import current
from rgl.core.errors import InputError
from rgl.core.processes import is_first
from rgl.core.progress import note
from rgl.core.recipe import FOLDS_FOLDER, HEAD_FOLDER, Recipe, open_head
from rgl.data.features import frame_features, frame_graphs
from rgl.data.preparation.imported import ImportedGraphs
from rgl.data.preparation.repair import discard_damaged
from rgl.data.preparation.workers import make_missing
from rgl.data.records import SegmentRegions, Video
from rgl.data.store.extras import read_folds
from rgl.data.store.lines import decode_video, encode_graphs, write_lines
from rgl.data.store.manifest import SHARDS_FOLDER, Manifest, Shard
from rgl.data.store.reader import open_regions, read_shard, reading

if TYPE_CHECKING:
    import numpy as np

    from rgl.data.features import Head

_FRAMES_AT_ONCE = 128


@dataclass
class Heads:
    """The relation heads in a run or a store: one for all, and out-of-fold ones for the videos that it saw."""

    folder: Path
    folds: dict[str, int] = field(init=False)
    _loaded: dict[int | None, Head] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.folds = read_folds(self.folder)

    def head(self, video: str | None = None) -> Head:
        """A head that has not seen `video`, or the generator."""
        fold = None if video is None else self.folds.get(video)
        if fold not in self._loaded:
            path = current(self.folder, HEAD_FOLDER if fold is None else FOLDS_FOLDER)
            self._loaded[fold] = open_head(path if fold is None else path / str(fold))
        return self._loaded[fold]


@dataclass(frozen=True)
class _Part:
    """A shard, with what it takes to read it."""

    store: Path
    split: str
    source: Path
    shard: Shard

    def __len__(self) -> int:
        return len(self.shard.ids)

    def videos(self) -> list[Video]:
        with reading(self.store, self.shard.records):
            lines = read_shard(self.store, self.shard, self.shard.records)
            return [decode_video(line, self.split, self.source) for line in lines]

    def batches(self, head: Head | None) -> Iterator[list[tuple[Video, tuple[SegmentRegions, ...], list[np.ndarray]]]]:
        """Its videos with their proposals, and for a generator their frame features.

        They come enough at once to keep a head busy, and never with a whole shard's features.
        """
        assert self.shard.regions is not None
        batch, frames = [], 0
        with reading(self.store, self.shard.regions):
            file = open_regions(self.store, self.shard, self.source)
            for row, video in enumerate(self.videos()):
                if isinstance(head, RegionNamer):
                    whole = file.read(row, video)
                    regions, rows = whole.regions, frame_features(whole)
                else:
                    regions, rows = file.regions(row, video, head is not None and head.uses_features), []
                batch.append((video, regions, rows))
                frames += sum(len(segment.mask) for segment in regions)
                if frames >= _FRAMES_AT_ONCE or row == len(self) - 1:
                    yield batch
                    batch, frames = [], 0


def make_graphs(
    store: Path, manifest: Manifest, recipe: Recipe, heads: Heads | None, imported: ImportedGraphs | None
) -> tuple[Manifest, Recipe]:
    """Write the graph files that are missing or damaged, and name them in the manifest. Nothing is committed."""
    recipe = recipe.model_copy(update={"parser_fingerprint": language.fingerprint()})
    folds = folder_fingerprint(current(heads.folder, FOLDS_FOLDER)) if heads and heads.folds else None
    made_by = [recipe.graphs.model_dump(), recipe.region_labels, recipe.head_fingerprint, recipe.import_fingerprint]

    def named(shard: Shard) -> Shard:
        held_out = {video: [folds, heads.folds[video]] for video in shard.ids if heads and video in heads.folds}
        words = fingerprint(manifest.graphs_salt, shard.records, recipe.parser_fingerprint)
        frames = fingerprint(manifest.graphs_salt, shard.records, shard.regions, made_by, held_out)
        names = {"language": f"language-{words}.jsonl", "frames": shard.regions and f"frames-{frames}.jsonl"}
        return shard.model_copy(update=names)

    splits = {n: s.model_copy(update={"shards": tuple(map(named, s.shards))}) for n, s in manifest.splits.items()}
    parts = [_Part(store, name, store / s.source, shard) for name, s in splits.items() for shard in s.shards]
    folder = store / SHARDS_FOLDER
    frame_files = {folder / part.shard.frames: part for part in parts if part.shard.frames}
    language_files = {folder / str(part.shard.language): part for part in parts}
    discard_damaged(language_files | frame_files)
    if recipe.import_fingerprint and (stale := [part for path, part in frame_files.items() if not path.exists()]):
        _check_import(store, stale, recipe, imported)
    make_missing(language_files, _parse, "Parsing sentences")
    make_missing(frame_files, partial(_relate, recipe=recipe, heads=heads, imported=imported), "Building frame graphs")
    return manifest.model_copy(update={"splits": splits}), recipe


def _parse(path: Path, part: _Part) -> Iterator[None]:
    videos = part.videos()
    sentences = [sentence for video in videos for segment in video.segments for sentence in segment.sentences]
    graphs = iter(parse_tokens([sentence.tokens for sentence in sentences]))
    write_lines(path, (encode_graphs([next(graphs) for _ in s.sentences] for s in video.segments) for video in videos))
    yield from (None for _ in videos)


def _relate(
    path: Path, part: _Part, *, recipe: Recipe, heads: Heads | None, imported: ImportedGraphs | None
) -> Iterator[None]:
    lines = []
    for batch in part.batches(heads.head() if heads else None):
        chosen = [heads.head(video.id) if heads else None for video, *_ in batch]
        built = {}
        for head in dict.fromkeys(chosen):
            entries = [entry for entry, its in zip(batch, chosen, strict=True) if its is head]
            segments, rows = (
                [s for _, regions, _ in entries for s in regions],
                [s for *_, rows in entries for s in rows],
            )
            built[head] = iter(frame_graphs(segments, recipe, head, rows))
        for (video, regions, _), head in zip(batch, chosen, strict=True):
            graphs = [next(built[head]) for _ in regions]
            lines.append(encode_graphs(imported.over(graphs, video, regions, recipe.graphs) if imported else graphs))
            yield
    write_lines(path, lines)


def _check_import(store: Path, parts: Sequence[_Part], recipe: Recipe, imported: ImportedGraphs | None) -> None:
    if imported is None:
        raise InputError(f"{store}: its frame graphs are imported, so making more needs them; give --import FOLDER")
    segments = ((video, segment) for part in parts for video in part.videos() for segment in video.segments)
    has = [imported.has(video, segment, frame) for video, segment in segments for frame in range(recipe.frames)]
    if not any(has):
        example = parts[0].shard.ids[0] + ("" if recipe.kind == "photos" else "_segment_00_01")
        raise InputError(f"{imported.folder}: has no graph for any of these frames; name images like {example}.jpg")
    if not all(has) and is_first():
        note(f"{has.count(False):,} of {len(has):,} frames have no imported graph, and get geometric ones.")
