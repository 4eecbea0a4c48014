"""Shard files of HDF5: what our own detector found."""

import io
import json
import math
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

import h5py
import numpy as np

from rgl.core.files import replacing
from rgl.data.records import SegmentRegions, Video, VideoFeatures

_REGION_ARRAYS = tuple(field.name for field in fields(SegmentRegions))


def write_regions(path: Path, videos: Mapping[str, VideoFeatures], skipped: Mapping[str, str]) -> None:
    """Write videos' regions and frame features, a row a segment, and why any other video is left out."""
    segments = [regions for video in videos.values() for regions in video.regions]
    # HDF5 does not recover from a full disk, so it only ever writes to memory.
    with h5py.File(image := io.BytesIO(), "w") as file:
        file["skipped"] = json.dumps(dict(skipped))
        file["starts"] = np.cumsum([0, *(len(video.regions) for video in videos.values())], dtype=np.int64)
        if segments:
            for name in _REGION_ARRAYS:
                file[name] = np.stack([getattr(regions, name) for regions in segments])
            file["temporal"] = np.stack([video.temporal[a:b] for video in videos.values() for a, b in video.spans])
    with replacing(path) as temporary:
        temporary.write_bytes(image.getbuffer())


def read_skipped(path: Path) -> dict[str, str]:
    """Why videos were left out of a file, by id."""
    with h5py.File(path, "r", locking=False) as file:
        return json.loads(file["skipped"][()])


def read_sizes(path: Path) -> tuple[int, int]:
    """The values of a region, and of a row of frame features."""
    with h5py.File(path, "r", locking=False) as file:
        return file["features"].shape[-1], file["temporal"].shape[-1]


class RegionFile:
    """Reads any one video's rows.

    The datasets are contiguous, so HDF5 is asked once where they lie and the bytes are then read directly. That is
    faster, and leaves no handle that a fork would share or that would grow a cache.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        with h5py.File(path, "r", locking=False) as file:
            self._starts: np.ndarray = file["starts"][:]
            arrays = {name: file[name] for name in (*_REGION_ARRAYS, "temporal")}
            self._layout = {name: (a.id.get_offset(), a.dtype, a.shape[1:]) for name, a in arrays.items()}

    def regions(self, row: int, video: Video, features: bool = True) -> tuple[SegmentRegions, ...]:
        """Each segment's proposals. Their features are small, so they always come too."""
        return self.read(row, video).regions

    def read(self, row: int, video: Video) -> VideoFeatures:
        """The features of the video in `row`, without frame graphs."""
        first, count = int(self._starts[row]), len(video.segments)
        arrays = {}
        with self._path.open("rb") as file:
            for name, (offset, dtype, shape) in self._layout.items():
                arrays[name] = array = np.empty((count, *shape), dtype)
                file.seek(offset + first * math.prod(shape) * dtype.itemsize)
                if file.readinto(array.data) != array.nbytes:
                    raise EOFError("it is cut short")
        temporal = arrays.pop("temporal")
        rows = temporal.shape[1]
        return VideoFeatures(
            regions=tuple(SegmentRegions(**{name: a[s] for name, a in arrays.items()}) for s in range(count)),
            frame_graphs=(),
            temporal=temporal.reshape(count * rows, -1),
            spans=tuple((s * rows, (s + 1) * rows) for s in range(count)),
        )
