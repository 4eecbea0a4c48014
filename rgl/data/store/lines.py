"""Shard files of JSON Lines, a line a video and then one with their checksum: records, graphs and links."""

import json
import zlib
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from graph_builders.files import replacing
from graph_builders.scene_graph import SceneGraph
from rgl.core.checksums import KEY, crc32
from rgl.core.errors import InputError
from rgl.data.records import FrameBox, Mention, Segment, Sentence, Video
from rgl.data.store.paths import path_from

Graphs = tuple[tuple[SceneGraph, ...], ...]


class LineFile:
    """Reads any one line. It keeps no file open, so it is safe to fork and to pickle.

    The pass that finds the lines also checks the file, and notes the checksum up to each line, which checks that line
    whenever it is read. Damage raises `ValueError`.

    Args:
        path: The file.
        rows: How many videos it must have. That tells a file whose last line is damaged from one of format 1.
    """

    def __init__(self, path: Path, rows: int | None = None) -> None:
        self._path, self._starts, self._totals = path, array("q", [0]), array("I", [0])
        line = b""
        with path.open("rb") as file:
            for line in file:
                self._starts.append(self._starts[-1] + len(line))
                self._totals.append(zlib.crc32(line.rstrip(b"\r\n"), self._totals[-1]))
        self._has_checksum = f'{{"{KEY}":'.encode() in line
        if self._has_checksum:
            del self._starts[-1], self._totals[-1]
            if json.loads(line) != {KEY: f"{self._totals[-1]:08x}"}:
                raise ValueError("it does not match its checksum")
        if rows not in (None, len(self)):
            raise ValueError(f"it has {len(self)} lines for {rows} videos")

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, row: int) -> Any:
        with self._path.open("rb", buffering=0) as file:
            file.seek(self._starts[row])
            line = file.read(self._starts[row + 1] - self._starts[row]).rstrip(b"\r\n")
        if zlib.crc32(line, self._totals[row]) != self._totals[row + 1]:
            raise ValueError("it has changed since it was opened")
        return json.loads(line)

    def check(self) -> None:
        """Raise `ValueError` if any line is damaged. Without a checksum, all that can be asked is that each is JSON."""
        for row in range(0 if self._has_checksum else len(self)):
            self[row]


def read_lines(path: Path, rows: int) -> list[Any]:
    """The value of each of a file's `rows` videos."""
    file = LineFile(path, rows)
    return [file[row] for row in range(rows)]


def write_lines(path: Path, values: Iterable[Any]) -> None:
    """Write a line a value and then their checksum, all or nothing."""
    lines = [_line(value) for value in values]
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.writelines(line + b"\n" for line in (*lines, _line({KEY: crc32(*lines)})))


def _line(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode("ascii")


def encode_video(video: Video, source: Path) -> dict[str, Any]:
    """A record as JSON values, with its path taken from `source`."""
    return {
        "id": video.id,
        "duration": video.duration,
        "width": video.width,
        "height": video.height,
        "path": None if video.path is None else path_from(source, video.path),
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
    return {"text": sentence.text, "tokens": list(sentence.tokens), "mentions": encode_mentions(sentence.mentions)}


def _decode_sentence(values: dict[str, Any]) -> Sentence:
    return Sentence(values["text"], tuple(values["tokens"]), decode_mentions(values["mentions"]))


def encode_mentions(mentions: Iterable[Mention]) -> list[Any]:
    """A sentence's object words as JSON values."""
    return [[m.index, m.label, [[b.frame, *b.box] for b in m.boxes]] for m in mentions]


def decode_mentions(values: list[Any]) -> tuple[Mention, ...]:
    """The inverse of `encode_mentions`."""
    return tuple(
        Mention(index, label, tuple(FrameBox(frame, (x1, y1, x2, y2)) for frame, x1, y1, x2, y2 in boxes))
        for index, label, boxes in values
    )


def encode_graphs(graphs: Iterable[Sequence[SceneGraph]]) -> list[list[dict[str, Any]]]:
    """A video's graphs, [segment][frame or sentence], as JSON values."""
    return [[graph.to_dict() for graph in segment] for segment in graphs]


def decode_graphs(values: list[list[dict[str, Any]]]) -> Graphs:
    """The inverse of `encode_graphs`."""
    try:
        return tuple(tuple(map(SceneGraph.from_dict, segment)) for segment in values)
    except InputError as error:  # It would name no file, and the fault is the file's.
        raise ValueError(str(error)) from error
