"""Captions, dense captions and paragraphs by id, from the records that `rgl.captions` reads."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from pydantic import BaseModel

from rgl.captions import CaptionRecord, read_caption_records
from rgl.core.errors import InputError
from rgl.metrics.inputs import Source, composed, is_path, name_of
from rgl.metrics.scores import warn

_LONGEST_SENTENCE = 5_000
_LONGEST_PARAGRAPH = 100_000
_MOST_SEGMENTS = 10_000
_TIMED = "ActivityNet's JSON, subtitles, or a table with file, start, end and sentence"
_FOLDER_AND_SUFFIX = re.compile(r"^.*[/\\]|\.[A-Za-z]\w{1,3}$")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")  # in text saved from a terminal

Span = tuple[float, float]


class Event(BaseModel):
    """A predicted segment."""

    sentence: str
    timestamp: Span


class Timeline(BaseModel):
    """A video's reference segments, with one sentence for each."""

    timestamps: list[Span]
    sentences: list[str]


def read_caption_predictions(source: Source) -> dict[str, str]:
    """Each id's one caption."""
    captions = {}
    for key, records in _by_id(_read(source, "predictions")).items():
        if len(sentences := _whole_clip(records)) != 1:
            raise InputError(
                f"{records[-1].place}: id {key[:60]!r} has {len(sentences)} captions; a prediction is exactly one"
            )
        captions[key] = sentences[0]
    return captions


def read_caption_references(source: Source, predicted: Collection[str] = ()) -> dict[str, list[str]]:
    """The references of one file or value, or of a list of files together, under the ids that are `predicted`."""
    several = isinstance(source, list | tuple) and all(map(is_path, source))
    references: dict[str, list[str]] = {}
    parts: Any = source if several else [source]
    blank = 0
    for part in parts:
        for key, records in _by_id(_read(part, "references"), predicted).items():
            blank += sum(not text.strip() for record in records for text in record.texts or ("",))
            references.setdefault(key, []).extend(filter(str.strip, _whole_clip(records)))
    if blank:
        warn(f"{name_of(source, 'references')}: {blank} blank references are left out")
    return {key: sentences for key, sentences in references.items() if sentences}


def read_events(source: Source) -> dict[str, list[Event]]:
    """Each video's predicted segments, in the file's order."""
    return {
        video: [Event(sentence=sentence, timestamp=span) for span, sentence in _segments(records, "predictions")]
        for video, records in _by_id(_read(source, "predictions")).items()
    }


def read_timelines(source: Source, predicted: Collection[str] = ()) -> dict[str, Timeline]:
    """Each video's reference segments, under the ids that are `predicted`."""
    timelines = {}
    for video, records in _by_id(_read(source, "references"), predicted).items():
        if len(segments := _segments(records, "references")) > _MOST_SEGMENTS:
            raise InputError(f"{records[-1].place}: the video has more than {_MOST_SEGMENTS:,} segments; divide it")
        timelines[video] = Timeline(timestamps=[span for span, _ in segments], sentences=[text for _, text in segments])
    return timelines


def read_paragraphs(source: Source, role: str = "references", predicted: Collection[str] = ()) -> dict[str, list[str]]:
    """Each video's sentences, in the file's order, or its whole text as one, under the ids that are `predicted`."""
    return {
        video: [text for record in records for text in _texts(record, _LONGEST_PARAGRAPH)]
        for video, records in _by_id(_read(source, role), predicted).items()
    }


def _read(source: Source, role: str) -> list[CaptionRecord]:
    return read_caption_records(source, f"the {role}", lambda kind, place: warn(f"{name_of(source, role)}: has {kind}"))


def _by_id(records: Sequence[CaptionRecord], predicted: Collection[str] = ()) -> dict[str, list[CaptionRecord]]:
    """Records under their ids; or, where predictions name the same things by their files, under those names."""
    groups: dict[str, list[CaptionRecord]] = {}
    for record in records:
        groups.setdefault(record.require_id(), []).append(record)
    stems = {_stem(key): key for key in predicted}
    renamed = {stems.get(_stem(group[0].media), key): group for key, group in groups.items()}
    one_to_one = len(stems) == len(predicted) and len(renamed) == len(groups)
    return renamed if one_to_one and len(renamed.keys() & predicted) > len(groups.keys() & predicted) else groups


def _stem(name: str) -> str:
    return composed(_FOLDER_AND_SUFFIX.sub("", name))


def _texts(record: CaptionRecord, longest: int = _LONGEST_SENTENCE) -> list[str]:
    if any(len(text) > longest for text in record.texts):
        raise InputError(f"{record.place}: the text has more than {longest} characters; shorten it")
    return [composed(_COLOUR_CODE.sub("", text)) for text in record.texts]


def _whole_clip(records: Sequence[CaptionRecord]) -> list[str]:
    """The captions of one id, which must all describe the same stretch of time."""
    for record in records:
        if record.segment or (record.start, record.end) != (records[0].start, records[0].end):
            raise InputError(
                f"{record.place}: {record.id[:60]!r} is divided into segments, but captions are scored "
                "for whole clips; use the dense or the paragraphs protocol"
            )
    return [text for record in records for text in _texts(record)]


def _segments(records: Sequence[CaptionRecord], role: str) -> list[tuple[Span, str]]:
    segments = []
    for record in records:
        if record.end is None and record.texts:
            raise InputError(f"{record.place}: has no start and end; dense {role} are {_TIMED}")
        if record.end is not None:
            segments += [((record.start or 0.0, record.end), text) for text in _texts(record)]
    if len(segments) < (timed := sum(record.end is not None for record in records)):
        raise InputError(f"{records[0].place}: has {timed} timestamps for {len(segments)} sentences; give one for each")
    return segments
