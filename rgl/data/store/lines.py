"""Shard files of JSON Lines, a line a video: records and graphs."""

import json
import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from graph_builders.scene_graph import SceneGraph
from rgl.core.files import replacing
from rgl.data.records import FrameBox, Mention, Segment, Sentence, Video

Graphs = tuple[tuple[SceneGraph, ...], ...]


class LineFile:
    """Reads any one line. It keeps no file open, so it is safe to fork and to pickle."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            self._starts = array("q", accumulate(map(len, file), initial=0))

    def __getitem__(self, row: int) -> Any:
        with self._path.open("rb", buffering=0) as file:
            file.seek(self._starts[row])
            return json.loads(file.read(self._starts[row + 1] - self._starts[row]))


def read_lines(path: Path) -> Iterator[Any]:
    """The value of each line."""
    with path.open("rb") as file:
        yield from map(json.loads, file)


def write_lines(path: Path, values: Iterable[Any]) -> None:
    """Write a line a value, all or nothing."""
    with replacing(path) as temporary, temporary.open("w", encoding="ascii", newline="\n") as file:
        for value in values:
            file.write(json.dumps(value, separators=(",", ":"), allow_nan=False) + "\n")


def encode_video(video: Video, source: Path) -> dict[str, Any]:
    """A record as JSON values, with its path taken from `source`."""
    return {
        "id": video.id,
        "duration": video.duration,
        "width": video.width,
        "height": video.height,
        "path": None if video.path is None else Path(os.path.relpath(video.path, source)).as_posix(),
        "segments": [
            {"key": s.key, "start": s.start, "end": s.end, "sentences": [_encode_sentence(x) for x in s.sentences]}
            for s in video.segments
        ],
    }


def decode_video(values: dict[str, Any], split: str, source: Path) -> Video:
    """The inverse of `encode_video`."""
    segments = tuple(
        Segment(s["key"], s["start"], s["end"], tuple(map(_decode_sentence, s["sentences"])))
        for s in values["segments"]
    )
    path = None if values["path"] is None else source / values["path"]
    return Video(values["id"], split, segments, values["duration"], values["width"], values["height"], path)


def _encode_sentence(sentence: Sentence) -> dict[str, Any]:
    mentions = [[m.index, m.label, [[b.frame, *b.box] for b in m.boxes]] for m in sentence.mentions]
    return {"text": sentence.text, "tokens": list(sentence.tokens), "mentions": mentions}


def _decode_sentence(values: dict[str, Any]) -> Sentence:
    mentions = tuple(
        Mention(index, label, tuple(FrameBox(frame, (x1, y1, x2, y2)) for frame, x1, y1, x2, y2 in boxes))
        for index, label, boxes in values["mentions"]
    )
    return Sentence(values["text"], tuple(values["tokens"]), mentions)


def encode_graphs(graphs: Iterable[Sequence[SceneGraph]]) -> list[list[dict[str, Any]]]:
    """A video's graphs, [segment][frame or sentence], as JSON values."""
    return [[graph.to_dict() for graph in segment] for segment in graphs]


def decode_graphs(values: list[list[dict[str, Any]]]) -> Graphs:
    """The inverse of `encode_graphs`."""
    return tuple(tuple(map(SceneGraph.from_dict, segment)) for segment in values)
