"""Annotation as a file states it, whatever its format, before it is checked against the video and repaired."""

from dataclasses import dataclass, field

from graph_builders.scene_graph import Box


@dataclass(frozen=True)
class DraftWord:
    """An annotated word, with one of its boxes, in pixels, or with none."""

    index: int
    label: str
    frame: int = 0
    box: Box | None = None


@dataclass
class DraftSegment:
    """A segment, with the file and the place that messages name. With no `end` it runs to the video's end.

    It has raw `sentences`, or else the `tokens` of one sentence, to which its `words` point.
    """

    place: str
    key: str
    start: float
    end: float | None
    sentences: list[str] = field(default_factory=list)
    tokens: tuple[str, ...] = ()
    words: tuple[DraftWord, ...] = ()


@dataclass
class Draft:
    """A video, whose `id` is its file's name where the annotation gives one. Its `alias` is then its id there.

    `box_width` is the width of the frame that boxes are drawn in, where the format fixes one.
    """

    id: str
    segments: list[DraftSegment] = field(default_factory=list)
    duration: float = 0.0
    split: str = ""
    box_width: int = 0
    alias: str = ""
