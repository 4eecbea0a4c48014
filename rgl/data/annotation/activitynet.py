"""ActivityNet-Entities' annotation, the one layout that has boxes and its own tokens."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from rgl.captions import parse_time
from rgl.core.errors import InputError
from rgl.data.annotation.drafts import Draft, DraftSegment, DraftWord

BOX_WIDTH = 720
ANNOTATED_FRAMES = 10

T = TypeVar("T")
_Seconds = Annotated[float, BeforeValidator(lambda value: parse_time(value) if isinstance(value, str) else value)]
_OneOrMore = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


class _Layout(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class _EntitiesSegment(_Layout):
    timestamps: tuple[_Seconds, _Seconds]
    tokens: list[str]
    process_clss: list[_OneOrMore[str]] = []
    process_idx: list[_OneOrMore[int]] = []
    process_bnd_box: list[tuple[float, float, float, float]] = []
    frame_ind: list[Annotated[int, Field(ge=0, lt=ANNOTATED_FRAMES)]] = []


class _EntitiesVideo(_Layout):
    duration: Annotated[_Seconds, Field(ge=0)] | None = None
    segments: dict[str, _EntitiesSegment]


def has_entities(value: Any) -> bool:
    """Whether a JSON value is in this layout, in which a video's segments are an object."""
    return any(isinstance(entry, dict) and isinstance(entry.get("segments"), dict) for _, entry in _entries(value))


def read_entities(path: Path, value: Any) -> list[Draft]:
    """The videos in a JSON value, or in each of the values of JSON Lines."""
    drafts: dict[str, Draft] = {}
    for name, entry in _entries(value):
        if not name:
            raise InputError(f'{path}: one of its items names no video; give each a "video_id" and "segments"')
        if name in drafts:
            raise InputError(f"{path}, video {name}: is there twice; keep one")
        drafts[name] = _video(f"{path}, video {name}", name, entry)
    return list(drafts.values())


def _entries(value: Any) -> Iterator[tuple[str, Any]]:
    for part in value if isinstance(value, list) else [value]:
        videos = part.get("annotations", part) if isinstance(part, dict) else None
        if not isinstance(videos, dict):
            yield "", None
        elif "segments" in videos:
            yield next((str(videos[k]).strip() for k in ("video_id", "video", "id", "file") if k in videos), ""), videos
        else:
            yield from ((name.strip(), entry) for name, entry in videos.items())


def _video(place: str, name: str, entry: Any) -> Draft:
    try:
        video = _EntitiesVideo.model_validate(entry)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        problem = "should be an object" if first["type"] == "model_type" else first["msg"].removeprefix("Value error, ")
        raise InputError(f"{place}{', ' * bool(field)}{field}: {problem}; correct it") from error
    # Keys are numbers written as strings, in any order.
    keys = sorted(video.segments, key=lambda key: (len(key), key))
    segments = [_entities_segment(f"{place}, segment {key}", key, video.segments[key]) for key in keys]
    return Draft(name, segments, video.duration or 0.0, box_width=BOX_WIDTH)


def _entities_segment(place: str, key: str, segment: _EntitiesSegment) -> DraftSegment:
    _same_length(place, process_clss=segment.process_clss, process_idx=segment.process_idx)
    boxes = segment.process_bnd_box
    if boxes:
        _same_length(place, process_bnd_box=boxes, frame_ind=segment.frame_ind)
        _same_length(place, process_bnd_box=boxes, process_idx=segment.process_idx)
    words: list[DraftWord] = []
    for entry, (labels, indices) in enumerate(zip(segment.process_clss, segment.process_idx, strict=True)):
        _same_length(f"{place}, box {entry}", process_clss=labels, process_idx=indices)
        frame, box = (segment.frame_ind[entry], boxes[entry]) if boxes else (0, None)
        words += [DraftWord(index, label.strip(), frame, box) for label, index in zip(labels, indices, strict=True)]
    return DraftSegment(place, key, *segment.timestamps, tokens=tuple(segment.tokens), words=tuple(words))


def _same_length(place: str, **lists: list[Any]) -> None:
    if len({len(values) for values in lists.values()}) > 1:
        counts = " but ".join(f'{len(values)} in "{name}"' for name, values in lists.items())
        raise InputError(f"{place}: has {counts}; give one for each")
