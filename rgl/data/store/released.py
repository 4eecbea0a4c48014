"""GVD's released features, read where they lie. The store holds only a line a video that says where to look."""

import math
from functools import cache
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import h5py
import numpy as np

from rgl.core.errors import InputError
from rgl.core.progress import note
from rgl.data.records import SegmentRegions, Video, VideoFeatures
from rgl.data.store.lines import LineFile

FRAMES = 10
MOST_TEMPORAL_ROWS = 480
MASKED_SCORE = 0.2


class Links(TypedDict):
    """Where a video's features are, from the release's folder.

    Attributes:
        detections: The HDF5 file of all proposals.
        rows: Each segment's row in it.
        features: Each segment's region features.
        temporal: The video's frame features, to be joined side by side.
        frame_size: The width and height of the frames in which the proposals were found.
        in_file_order: Whether a frame's proposals keep the file's order. Links that lack this are from a store of
            format 1, whose frame graphs point to the proposals sorted by score, so they must stay sorted.
    """

    detections: str
    rows: list[int]
    features: list[str]
    temporal: list[str]
    frame_size: NotRequired[list[int]]
    in_file_order: NotRequired[bool]


class ReleasedFile:
    """Reads any one video of a shard from the release at `source`."""

    def __init__(self, path: Path, source: Path) -> None:
        self._links, self._source, self._store = LineFile(path), source, path.parents[1]

    def read(self, row: int, video: Video) -> VideoFeatures:
        """The features of the video in `row`, without frame graphs."""
        links: Links = self._links[row]
        temporal, spans = _temporal([load_array(self._find(name)) for name in links["temporal"]], video)
        return VideoFeatures(self.regions(row, video), (), temporal, spans)

    def regions(self, row: int, video: Video, features: bool = True) -> tuple[SegmentRegions, ...]:
        """Each segment's proposals. Without `features` these have no values, which spares nearly all the reading."""
        links: Links = self._links[row]
        with open_detections(self._find(links["detections"])) as file:
            proposals = [read_proposals(file, segment) for segment in links["rows"]]
            most = file["dets_labels"].shape[1] // FRAMES
        size = links.get("frame_size", [video.width, video.height])
        if by_score := not links.get("in_file_order"):
            _advise_preparing_again(self._store)
        return tuple(
            _regions(found, load_features(self._find(name), len(found)) if features else None, most, size, by_score)
            for found, name in zip(proposals, links["features"], strict=True)
        )

    def _find(self, name: str) -> Path:
        if not (path := self._source / name).is_file():
            fix = f"if the release has moved, run `rgl prepare relocate {self._store} NEW_FOLDER`"
            raise InputError(f"{path}: is missing; {fix}")
        return path


@cache
def _advise_preparing_again(store: Path) -> None:
    note(
        f"{store}: was prepared by an earlier version, which puts background proposals before objects. "
        "Before training on it, run `rgl prepare anet-entities` again with --overwrite."
    )


def open_detections(path: Path) -> Any:
    """The release's HDF5 file, open."""
    try:
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        raise InputError(f"{path}: is not a whole HDF5 file; download it again") from error


def read_proposals(file: Any, row: int) -> np.ndarray:
    """[N, 7] of a segment: x1, y1, x2, y2, frame, class, score.

    A frame's proposals come with the likeliest objects first. The class and the score are those of the most probable
    class, which may be the background, so a high score does not mean an object.
    """
    return np.nan_to_num(file["dets_labels"][row][: int(file["dets_num"][row].item())].astype(np.float32))


def load_array(path: Path) -> np.ndarray:
    """A NumPy file, mapped so that only the rows in use are read."""
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path}: is not a whole NumPy array; download it again") from error


def load_features(path: Path, proposals: int) -> np.ndarray:
    """A segment's region features, a row for each of its proposals."""
    features = load_array(path)
    if features.ndim not in (2, 3) or features.dtype.kind != "f" or math.prod(features.shape[:-1]) < max(proposals, 1):
        raise InputError(f"{path}: has shape {features.shape}, not a row for each proposal; download it again")
    return np.asarray(features).reshape(-1, features.shape[-1])


def _regions(
    proposals: np.ndarray, features: np.ndarray | None, most: int, size: list[int], by_score: bool
) -> SegmentRegions:
    """Divide proposals among their frames. A slot that none fills takes an added row of zeros."""
    rows = np.full((FRAMES, most), -1)
    order = np.argsort(-proposals[:, 6], kind="stable") if by_score else np.arange(len(proposals))
    for frame in range(FRAMES):
        kept = order[proposals[order, 4] == frame][:most]
        rows[frame, : len(kept)] = kept
    proposals = np.concatenate([proposals, np.zeros((1, 7), np.float32)])[rows]
    features = np.empty((FRAMES, most, 0), np.float16) if features is None else features[rows]
    features[rows < 0] = 0
    return SegmentRegions(
        features=features.astype(np.float32) if features.itemsize > 4 else features,
        boxes=np.clip(proposals[..., :4] / np.array(size * 2, np.float32), 0, 1),
        labels=proposals[..., 5].astype(np.int32),
        scores=proposals[..., 6].copy(),
        mask=proposals[..., 6] > np.float32(MASKED_SCORE),
    )


def _temporal(parts: list[np.ndarray], video: Video) -> tuple[np.ndarray, tuple[tuple[int, int], ...]]:
    length = min(map(len, parts))
    kept = min(length, MOST_TEMPORAL_ROWS)
    rate = length / (video.duration or max(segment.end for segment in video.segments) or 1)
    # A segment that lies beyond the kept rows, or between two rows, gets the nearest one.
    starts = [min(round(rate * segment.start), kept - 1) for segment in video.segments]
    ends = [min(round(rate * segment.end), kept) for segment in video.segments]
    temporal = np.concatenate([part[:kept] for part in parts], axis=1, dtype=np.float32)
    return temporal, tuple((start, max(end, start + 1)) for start, end in zip(starts, ends, strict=True))
