"""A job's results, and their complete form as JSON.

The lines of `--json` are rounded, and lack much that a page shows. The complete form has every field of a result's
dataclasses, so a field that is added to one is saved with no change here.
"""

import json
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from graph_builders import nodes, scene_graph
from graph_builders.scene_graph import SceneGraph
from rgl.inference import check_results, checks, description, masks, video_graph


@dataclass(frozen=True)
class FailedFile:
    """A file of a job that has no result. It has no line in the job's file, and the next run tries it again.

    Attributes:
        file: Its path.
        error: The message, which names the file and the cause.

    Example:
        >>> from rgl.inference import FailedFile
        >>> FailedFile("clip.mp4", "clip.mp4: is empty").error
        'clip.mp4: is empty'
    """

    file: str
    error: str


@dataclass(frozen=True)
class DetectedFrame:
    """The scene graph of a photo or of one frame of a video.

    Attributes:
        file: The file's path.
        time: The frame's time in seconds, or None in a photo.
        graph: The graph, with boxes in the file's pixels.

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.inference import DetectedFrame
        >>> DetectedFrame("clip.mp4", 2.5, SceneGraph()).to_dict()
        {'file': 'clip.mp4', 'time': 2.5, 'objects': [], 'relations': []}
    """

    file: str
    time: float | None
    graph: SceneGraph

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to JSON values, as `rgl detect --json` prints them.

        Returns:
            Its `file`, `objects` and `relations`, and in a video its `time`.
        """
        values = self.graph.to_dict()
        for item in values["objects"]:
            if item.pop("region", None) is None:
                item["whole_frame"] = True
        when = {} if self.time is None else {"time": round(self.time, 3)}
        return {"file": self.file, **when, "objects": values["objects"], "relations": values["relations"]}


_TYPES = {
    kind.__name__: kind
    for names in (*map(vars, (nodes, scene_graph, check_results, checks, description, masks, video_graph)), globals())
    for kind in list(names.values())
    if isinstance(kind, type) and is_dataclass(kind)
}
LAYOUT = {name: [field.name for field in fields(kind)] for name, kind in _TYPES.items()}
"""Each type's fields. A result that was saved with others is not reused."""


def json_line(result: Any) -> str:
    """The line that `--json` prints for a result, with its line break. A `FailedFile` has none."""
    return "" if isinstance(result, FailedFile) else json.dumps(result.to_dict()) + "\n"


def dump_result(result: Any) -> bytes:
    """A result as one line of JSON."""
    return json.dumps(result, default=_plain, separators=(",", ":")).encode()


def load_result(line: bytes) -> Any:
    """The result that `dump_result` was given."""
    return _restored(json.loads(line))


def _plain(value: Any) -> Any:
    if (name := type(value).__name__) in _TYPES:
        return {f"@{name}": [getattr(value, field) for field in LAYOUT[name]]}
    return value.item()  # One of NumPy's numbers.


def _restored(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_restored, value))
    if not isinstance(value, dict):
        return value
    if (key := next(iter(value), "")).startswith("@"):
        return _TYPES[key[1:]](**dict(zip(LAYOUT[key[1:]], _restored(value[key]), strict=True)))
    return {key: _restored(item) for key, item in value.items()}
