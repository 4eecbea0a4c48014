"""A segment of ActivityNet-Entities, the one layout that has boxes and its own tokens."""

from dataclasses import replace
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from rgl.captions.record import BoxedWord, CaptionRecord
from rgl.captions.times import to_span
from rgl.core.errors import InputError

BOX_WIDTH = 720
"""The width of the frame in which the boxes are drawn."""
ANNOTATED_FRAMES = 10

T = TypeVar("T")
_OneOrMore = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


class _EntitiesSegment(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    tokens: list[str]
    process_clss: list[_OneOrMore[str]] = []
    process_idx: list[_OneOrMore[int]] = []
    process_bnd_box: list[tuple[float, float, float, float]] = []
    frame_ind: list[Annotated[int, Field(ge=0, lt=ANNOTATED_FRAMES)]] = []


def read_entities_segment(item: Any, key: str, place: str, video: CaptionRecord) -> CaptionRecord:
    """The record of one of a video's `{"timestamps", "tokens", "process_clss", "process_idx", ...}`."""
    start, end = to_span(item.get("timestamps"), f"{place}/timestamps")
    try:
        segment = _EntitiesSegment.model_validate(item)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{place}/{'/'.join(map(str, first['loc']))}: {first['msg']}; correct it") from error
    _same_length(place, process_clss=segment.process_clss, process_idx=segment.process_idx)
    if boxes := segment.process_bnd_box:
        _same_length(place, process_bnd_box=boxes, frame_ind=segment.frame_ind, process_idx=segment.process_idx)
    words: list[BoxedWord] = []
    for entry, (labels, indices) in enumerate(zip(segment.process_clss, segment.process_idx, strict=True)):
        _same_length(f"{place}, box {entry}", process_clss=labels, process_idx=indices)
        frame, box = (segment.frame_ind[entry], boxes[entry]) if boxes else (0, None)
        words += [BoxedWord(index, label.strip(), frame, box) for label, index in zip(labels, indices, strict=True)]
    texts = (text,) if (text := " ".join(filter(None, segment.tokens))) else ()
    timed = replace(video, texts=texts, place=place, start=start, end=end, segment=key)
    return replace(timed, tokens=tuple(segment.tokens), words=tuple(words))


def _same_length(place: str, **lists: list[Any]) -> None:
    if len({len(values) for values in lists.values()}) > 1:
        counts = " but ".join(f'{len(values)} in "{name}"' for name, values in lists.items())
        raise InputError(f"{place}: has {counts}; give one for each")
