"""Cutting a data set into shards, and writing their regions and records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from graph_builders.checksums import fingerprint
from rgl.core import processes
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe
from rgl.data.datasets.dataset import Dataset, by_split, in_split_order
from rgl.data.extractor import RegionExtractor
from rgl.data.preparation import workers
from rgl.data.preparation.folder import source_name
from rgl.data.preparation.regions import detect_shard, media_identity, preferred_frames
from rgl.data.preparation.repair import discard_damaged, discard_frame_graphs, is_intact
from rgl.data.records import Video
from rgl.data.store.lines import encode_video, write_lines
from rgl.data.store.manifest import SHARDS_FOLDER, TEXT_SPLIT, Manifest, Shard, Split
from rgl.data.store.reader import reading
from rgl.data.store.regions import RegionFile

# A stop loses at most one shard, so a shard is about a minute of the detector's work on a CPU.
FRAMES_A_SHARD = 128
VIDEOS_A_SHARD = 128


@dataclass(frozen=True)
class _Group:
    """The videos that will make a shard, and the name of their regions' file."""

    split: str
    videos: Sequence[Video]
    regions: str | None


def add_shards(
    store: Path, manifest: Manifest, dataset: Dataset, recipe: Recipe, extractor: RegionExtractor | None
) -> tuple[Manifest, list[str]]:
    """The manifest with the data set's splits in it, as yet without graphs, and a line for each unreadable file."""
    groups = list(_groups(dataset, recipe, manifest.regions_salt))
    files = {store / SHARDS_FOLDER / group.regions: group.videos for group in groups if group.regions}
    discard_damaged(files)
    if extractor:
        discard_frame_graphs(store, manifest, files)
        workers.make_missing(files, partial(detect_shard, extractor=extractor, recipe=recipe), "Finding regions")
    elif dataset.links:
        workers.make_missing(files, partial(_write_links, dataset=dataset), "Linking features")
    added, failures = _write_records(store, dataset, groups)
    processes.wait_for_all()
    splits = {
        name: split for name, split in manifest.splits.items() if name != TEXT_SPLIT or "train" not in added
    } | added
    return manifest.model_copy(update={"splits": {name: splits[name] for name in in_split_order(splits)}}), failures


def _groups(dataset: Dataset, recipe: Recipe, salt: str) -> Iterator[_Group]:
    made_by = [salt, recipe.detector_fingerprint, recipe.classes, recipe.frames]
    if recipe.frame_encoder:
        made_by += [recipe.frame_encoder, recipe.frame_encoder_fingerprint]
    frames = recipe.key_frames.encoded if recipe.key_frames else recipe.frames
    for split, videos in by_split(dataset.videos).items():
        has_pixels = recipe.detector is not None and split != TEXT_SPLIT
        for group in _cut(videos, frames if has_pixels else 0):
            name = None
            if has_pixels:
                chosen = [recipe.key_frames.model_dump(), *map(preferred_frames, group)] if recipe.key_frames else []
                name = f"regions-{fingerprint(made_by, list(map(media_identity, group)), *chosen)}.h5"
            elif dataset.links:
                name = f"regions-{fingerprint(made_by, [dataset.links[video.id] for video in group])}.jsonl"
            yield _Group(split, group, name)


def _cut(videos: Sequence[Video], frames: int) -> Iterator[list[Video]]:
    group: list[Video] = []
    for video in videos:
        group.append(video)
        if len(group) == VIDEOS_A_SHARD or frames * sum(len(v.segments) for v in group) >= FRAMES_A_SHARD:
            yield group
            group = []
    if group:
        yield group


def _write_links(path: Path, videos: Sequence[Video], *, dataset: Dataset) -> Iterator[None]:
    assert dataset.links is not None
    write_lines(path, (dataset.links[video.id] for video in videos))
    yield from (None for _ in videos)


def record_line(video: Video, dataset: Dataset) -> dict[str, object]:
    """A record as it is stored: with its file's fingerprint, so that other pixels count as a change."""
    media = fingerprint(media_identity(video)) if dataset.recipe.detector and video.path else None
    return {**encode_video(video, dataset.source), "media": media}


def _write_records(store: Path, dataset: Dataset, groups: Sequence[_Group]) -> tuple[dict[str, Split], list[str]]:
    """Write the records of the videos whose regions were found, and say why any other is left out."""
    failures = list(dataset.failures)
    shards: dict[str, list[Shard]] = {}
    for group in groups:
        skipped: dict[str, str] = {}
        if dataset.recipe.detector and group.regions:
            with reading(store, group.regions):
                skipped = RegionFile(store / SHARDS_FOLDER / group.regions).skipped
            failures += skipped.values()
        if videos := [video for video in group.videos if video.id not in skipped]:
            lines = [record_line(video, dataset) for video in videos]
            path = store / SHARDS_FOLDER / f"records-{fingerprint(lines)}.jsonl"
            if processes.is_first() and not is_intact(path, len(lines)):
                write_lines(path, lines)
            shard = Shard(ids=tuple(video.id for video in videos), records=path.name, regions=group.regions)
            shards.setdefault(group.split, []).append(shard)
    if not shards:
        raise InputError(failures[0])
    source = source_name(dataset.source, store)
    return {name: Split(source=source, shards=tuple(parts)) for name, parts in shards.items()}, failures
