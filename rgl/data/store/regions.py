"""Shard files of HDF5: what our own detector found.

A file begins with an index in HDF5's user block: a line of JSON that says where the datasets lie, with each segment's
checksum. Reading needs only the index, so damaged bytes never reach the HDF5 library, which they could crash or hang.
"""

import io
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, fields
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from graph_builders.files import replacing
from rgl.core.checksums import KEY, crc32, with_checksum
from rgl.data.records import KeyFrames, SegmentRegions, Video, VideoFeatures

_REGION_ARRAYS = tuple(field.name for field in fields(SegmentRegions))
_ARRAYS = (*_REGION_ARRAYS, "temporal")
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def write_regions(path: Path, videos: Mapping[str, VideoFeatures], skipped: Mapping[str, str]) -> None:
    """Write videos' regions and frame features, and why any other video is left out.

    The datasets have a row a segment. With key frames, `temporal` has a row a key frame, and the others a row for each
    that the detector saw.
    """
    segments = [_rows(video, rank) for video in videos.values() for rank in range(len(video.regions))]
    arrays = {name: np.concatenate([segment[name] for segment in segments]) for name in _ARRAYS if segments}
    reasons, keys = (
        json.dumps(dict(skipped)),
        [astuple(chosen) for video in videos.values() for chosen in video.key_frames],
    )
    # The user block's size is a power of two, and is fixed before the index that must fit in it is known.
    block = 1 << (1024 + 32 * len(segments) + len(reasons) + (len(json.dumps(keys)) if keys else 0)).bit_length()
    # HDF5 does not recover from a full disk, so it only ever writes to memory.
    with h5py.File(image := io.BytesIO(), "w", userblock_size=block) as file:
        file["skipped"] = reasons
        file["starts"] = np.cumsum([0, *(len(video.regions) for video in videos.values())], dtype=np.int64)
        file.update(arrays | ({"key_frames": json.dumps(keys)} if keys else {}))
        index = _index_of(file)
    body = image.getbuffer()[block:]
    rows = [crc32(*(array.tobytes() for array in segment.values())) for segment in segments]
    line = json.dumps(with_checksum(index | {"rows": rows, "block": block, "body": crc32(body)})).encode() + b"\n"
    assert len(line) <= block
    image.getbuffer()[: len(line)] = line
    with replacing(path) as temporary:
        temporary.write_bytes(image.getbuffer())


def _rows(video: VideoFeatures, rank: int) -> dict[str, np.ndarray]:
    """A segment's rows of each dataset."""
    arrays, temporal = vars(video.regions[rank]), video.temporal[slice(*video.spans[rank])]
    if not video.key_frames:
        return {name: array[None] for name, array in (arrays | {"temporal": temporal}).items()}
    return {name: array[list(video.key_frames[rank].detected)] for name, array in arrays.items()} | {
        "temporal": temporal
    }


def _index_of(file: Any) -> dict[str, Any]:
    datasets = {name: file[name] for name in _ARRAYS if file["starts"][-1]}
    return {
        "skipped": json.loads(file["skipped"][()]),
        "starts": file["starts"][:].tolist(),
        "datasets": {name: [int(d.id.get_offset() or 0), d.dtype.str, d.shape[1:]] for name, d in datasets.items()},
    } | ({"key_frames": json.loads(file["key_frames"][()])} if "key_frames" in file else {})


def _read_index(path: Path) -> dict[str, Any]:
    """A file's index. Format 1 has none, and begins as any HDF5 file does, so HDF5 is asked."""
    with path.open("rb") as file:
        if not file.peek().startswith(_HDF5_SIGNATURE):
            index = json.loads(file.readline())
            if not isinstance(index, dict) or index != with_checksum({k: v for k, v in index.items() if k != KEY}):
                raise ValueError("its index does not match its checksum")
            return index
    try:
        with h5py.File(path, "r", locking=False) as file:
            return _index_of(file)
    except (OSError, LookupError, RuntimeError, TypeError) as error:
        if isinstance(error, OSError) and error.errno:  # The system failed, which says nothing of the file.
            raise
        raise ValueError("it is not a whole HDF5 file") from error


class RegionFile:
    """Reads any one video's rows, and checks those alone. Damage raises `ValueError`.

    The datasets are contiguous, so their bytes are read directly. That is faster than through HDF5, and leaves no
    handle that a fork would share or that would grow a cache.

    Attributes:
        skipped: Why videos were left out of the file, by id.
    """

    def __init__(self, path: Path) -> None:
        index = _read_index(path)
        self.skipped: dict[str, str] = index["skipped"]
        self._path, self._starts = path, np.array(index["starts"], np.int64)
        self._layout = {name: (at, np.dtype(kind), shape) for name, (at, kind, shape) in index["datasets"].items()}
        self._rows = np.array([int(row, 16) for row in index["rows"]], np.uint32) if "rows" in index else None
        self._block, self._body = index.get("block"), index.get("body")
        self._keys = [KeyFrames(*map(tuple, keys)) for keys in index.get("key_frames", ())]

    @property
    def sizes(self) -> tuple[int, int]:
        """The values of a region, and of a row of frame features."""
        return self._layout["features"][2][-1], self._layout["temporal"][2][-1]

    def check(self) -> None:
        """Raise `ValueError` if any part of the file does not match its checksum."""
        if self._body is not None and crc32(memoryview(self._path.read_bytes())[self._block :]) != self._body:
            raise ValueError("it does not match its checksum")

    def regions(self, row: int, video: Video, features: bool = True) -> tuple[SegmentRegions, ...]:
        """Each segment's proposals. Their features are small, so they always come too."""
        return self.read(row, video).regions

    def read(self, row: int, video: Video) -> VideoFeatures:
        """The features of the video in `row`, without frame graphs."""
        first, count = int(self._starts[row]), len(video.segments)
        segments: list[dict[str, np.ndarray]] = [{} for _ in range(count)]
        with self._path.open("rb") as file:
            for name, (offset, dtype, shape) in self._layout.items():
                starts = self._first_rows(name)[first : first + count + 1]
                array = np.empty((starts[-1] - starts[0], *shape), dtype)
                file.seek(offset + starts[0] * math.prod(shape) * dtype.itemsize)
                if file.readinto(array.data) != array.nbytes:
                    raise ValueError("it is cut short")
                for rows, (start, end) in zip(segments, pairwise(starts), strict=True):
                    rows[name] = array[start - starts[0] : end - starts[0]]
        if self._rows is not None:
            found = [int(crc32(*rows.values()), 16) for rows in segments]
            if found != self._rows[first : first + count].tolist():
                raise ValueError("a segment does not match its checksum")
        keys = tuple(self._keys[first : first + count])
        temporal = [rows.pop("temporal").reshape(-1, self.sizes[1]) for rows in segments]
        return VideoFeatures(
            regions=tuple(_as_regions(rows, keys[rank] if keys else None) for rank, rows in enumerate(segments)),
            frame_graphs=(),
            temporal=np.concatenate(temporal),
            spans=tuple(pairwise(accumulate(map(len, temporal), initial=0))),
            key_frames=keys,
        )

    def _first_rows(self, dataset: str) -> Sequence[int]:
        """Each segment's first row in a dataset, and then the number of rows."""
        if not self._keys:
            return range(self._starts[-1] + 1)
        return [0, *accumulate(len(keys.samples if dataset == "temporal" else keys.detected) for keys in self._keys)]


def _as_regions(rows: Mapping[str, np.ndarray], keys: KeyFrames | None) -> SegmentRegions:
    """A segment's proposals from its rows. A key frame that the detector did not see gets masked ones."""
    if keys is None:
        return SegmentRegions(**{name: array[0] for name, array in rows.items()})
    padded = {name: np.zeros((len(keys.samples), *array.shape[1:]), array.dtype) for name, array in rows.items()}
    for name, array in rows.items():
        padded[name][list(keys.detected)] = array
    return SegmentRegions(**padded)
