"""The JSON layouts: ActivityNet-Entities, ActivityNet Captions, and `{video: [sentences]}` for whole clips."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from rgl.core.errors import InputError
from rgl.data.annotation.drafts import Draft, DraftSegment, DraftWord
from rgl.data.annotation.times import parse_time

BOX_WIDTH = 720
ANNOTATED_FRAMES = 10

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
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


class _CaptionsVideo(_Layout):
    duration: Annotated[_Seconds, Field(ge=0)] | None = None
    timestamps: list[tuple[_Seconds, _Seconds]]
    sentences: list[_OneOrMore[str]] | None = None


def read_layout(path: Path, value: Any) -> list[Draft]:
    """The videos in a JSON value, or in each of the values of JSON Lines."""
    drafts: dict[str, Draft] = {}
    for name, entry in _entries(path, value):
        if name in drafts:
            raise InputError(f"{path}, video {name}: is there twice; keep one")
        drafts[name] = _video(f"{path}, video {name}", name, entry)
    return list(drafts.values())


def _entries(path: Path, value: Any) -> Iterator[tuple[str, Any]]:
    for number, part in enumerate(value if isinstance(value, list) else [value], 1):
        videos = part.get("annotations", part) if isinstance(part, dict) else None
        if not isinstance(videos, dict):
            raise InputError(f"{path}, item {number}: is not annotation; give ActivityNet's JSON layout, or a table")
        if "timestamps" in videos or "segments" in videos:
            name = next((videos[key] for key in ("video_id", "video", "id", "file") if key in videos), None)
            if name is None:
                raise InputError(f'{path}, item {number}: names no video; add "video_id"')
            yield str(name).strip(), videos
        else:
            yield from ((name.strip(), entry) for name, entry in videos.items())


def _video(place: str, name: str, entry: Any) -> Draft:
    if isinstance(entry, list) and all(isinstance(sentence, str) for sentence in entry):
        return Draft(name, [DraftSegment(place, "0", 0.0, None, entry)])
    if not isinstance(entry, dict):
        raise InputError(f'{place}: is not annotation; give its "timestamps" and "sentences"')
    if "segments" in entry:
        entities = _checked(_EntitiesVideo, entry, place)
        # Keys are numbers written as strings, in any order.
        keys = sorted(entities.segments, key=lambda key: (len(key), key))
        segments = [_entities_segment(f"{place}, segment {key}", key, entities.segments[key]) for key in keys]
        return Draft(name, segments, entities.duration or 0.0, box_width=BOX_WIDTH)
    captions = _checked(_CaptionsVideo, entry, place)
    if captions.sentences is None and (others := sorted(set(entry) - set(_CaptionsVideo.model_fields))):
        raise InputError(f'{place}: has "{others[0]}" but no "sentences"; rename it, or add "sentences": []')
    sentences = captions.sentences or [[] for _ in captions.timestamps]
    _same_length(place, timestamps=captions.timestamps, sentences=sentences)
    segments = [
        DraftSegment(f"{place}, segment {key}", str(key), *span, sentences[key])
        for key, span in enumerate(captions.timestamps)
    ]
    return Draft(name, segments, captions.duration or 0.0)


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


def _checked(layout: type[M], entry: dict[str, Any], place: str) -> M:
    try:
        return layout.model_validate(entry)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise InputError(f"{place}, {field}: {first['msg'].removeprefix('Value error, ')}; correct it") from error


def _same_length(place: str, **lists: list[Any]) -> None:
    if len({len(values) for values in lists.values()}) > 1:
        counts = " but ".join(f'{len(values)} in "{name}"' for name, values in lists.items())
        raise InputError(f"{place}: has {counts}; give one for each")
