"""The first step: pixels to regions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import Image

from graph_builders.checksums import checksum
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe
from rgl.data.extractor import RegionExtractor
from rgl.data.features import pack_regions
from rgl.data.key_frames import annotated_frames
from rgl.data.records import FRAMES, Video, VideoFeatures
from rgl.data.store.regions import write_regions
from rgl.media import read_photo, segment_frames

_PHOTOS_AT_ONCE = 8
_BLOCK, _BLOCKS_HASHED = 1 << 16, 8


def media_identity(video: Video) -> Any:
    """All of a video that decides its regions. Its file counts by its size and samples of its bytes, not its place."""
    assert video.path is not None
    try:
        blocks, size = [], video.path.stat().st_size
        with video.path.open("rb") as file:
            for start in range(0, size, max(_BLOCK, size // _BLOCKS_HASHED)):
                file.seek(start)
                blocks.append(file.read(_BLOCK))
        contents = [checksum(*blocks, algorithm="blake2b-512"), size]
    except OSError:
        contents = None
    return [video.id, contents, [(segment.start, segment.end) for segment in video.segments]]


def detect_shard(path: Path, videos: Sequence[Video], *, extractor: RegionExtractor, recipe: Recipe) -> Iterator[None]:
    """Write a shard's regions, yielding once a video. A file that cannot be read is left out, with the reason."""
    found: dict[str, VideoFeatures] = {}
    skipped: dict[str, str] = {}
    step = _PHOTOS_AT_ONCE if recipe.kind == "photos" else 1
    for start in range(0, len(videos), step):
        batch = videos[start : start + step]
        photos = {}
        for video in batch:
            assert video.path is not None
            try:
                if recipe.kind == "photos":
                    photos[video.id] = read_photo(video.path)
                else:
                    found[video.id] = _detect_video(video, extractor, recipe)
            except InputError as error:
                skipped[video.id] = str(error)
        for name, regions in zip(photos, extractor(list(photos.values())), strict=True):
            found[name] = pack_regions([[regions]], recipe)
        yield from (None for _ in batch)
    write_regions(path, found, skipped)


def preferred_frames(video: Video) -> list[list[int]]:
    """For each segment, the frames to take first as key frames. Only in training may boxes decide what is seen."""
    return [sorted(annotated_frames(segment)) if video.split == "train" else [] for segment in video.segments]


def _detect_video(video: Video, extractor: RegionExtractor, recipe: Recipe) -> VideoFeatures:
    segments, keys = [], []
    for frames, preferred in zip(sampled_frames(video, recipe.frames), preferred_frames(video), strict=True):
        # A photo among videos stands for all of a segment's frames.
        regions, chosen = extractor.segment([image for _, image in frames] * (recipe.frames // len(frames)), preferred)
        segments.append(regions)
        keys += [chosen] if chosen else []
    return replace(pack_regions(segments, recipe), key_frames=tuple(keys))


def sampled_frames(video: Video, frames: int = FRAMES) -> Iterator[list[tuple[float, Image.Image]]]:
    """For each of a video's segments, its sampled frames with their times."""
    if video.path is None:
        raise InputError(f"{video.id}: has no file to read frames from; give the folder of videos")
    return segment_frames(video.path, [(segment.start, segment.end) for segment in video.segments], frames)
