"""The first step: pixels to regions."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from graph_builders.frames import Detector, Regions
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe, fingerprint
from rgl.data.features import pack_regions
from rgl.data.media import read_photo, segment_frames
from rgl.data.records import Video, VideoFeatures
from rgl.data.store.regions import write_regions

_PHOTOS_AT_ONCE = 8
_BLOCK, _BLOCKS_HASHED = 1 << 16, 8


def detector_fingerprint(detector: Detector) -> str:
    """Names a detector by its settings and its head's own weights. The classes' weights are computed, so they vary."""
    weights = {
        name: hashlib.blake2b(np.ascontiguousarray(value).data).hexdigest()
        for name, value in detector.class_transfer().items()
        if not name.startswith("class_")
    }
    return fingerprint(detector.settings.model_dump(), weights)


def media_identity(video: Video) -> Any:
    """All of a video that decides its regions. Its file counts by its size and samples of its bytes, not its place."""
    assert video.path is not None
    try:
        digest, size = hashlib.blake2b(), video.path.stat().st_size
        with video.path.open("rb") as file:
            for start in range(0, size, max(_BLOCK, size // _BLOCKS_HASHED)):
                file.seek(start)
                digest.update(file.read(_BLOCK))
        contents = [digest.hexdigest(), size]
    except OSError:
        contents = None
    return [video.id, contents, [(segment.start, segment.end) for segment in video.segments]]


def detect_shard(path: Path, videos: Sequence[Video], *, detector: Detector, recipe: Recipe) -> Iterator[None]:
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
                    found[video.id] = _detect_video(video, detector, recipe)
            except InputError as error:
                skipped[video.id] = str(error)
        for name, regions in zip(photos, detector.detect(list(photos.values())), strict=True):
            found[name] = pack_regions([[regions]], recipe)
        yield from (None for _ in batch)
    write_regions(path, found, skipped)


def _detect_video(video: Video, detector: Detector, recipe: Recipe) -> VideoFeatures:
    def detect(frames: list[tuple[float, Image.Image]]) -> list[Regions]:
        # A short segment repeats frames, and a photo among videos stands for all of them.
        images = [image for _, image in frames] * (recipe.frames // len(frames))
        distinct = {id(image): image for image in images}
        found = dict(zip(distinct, detector.detect(list(distinct.values())), strict=True))
        return [found[id(image)] for image in images]

    return pack_regions(map(detect, segment_frames(video, recipe.frames)), recipe)
