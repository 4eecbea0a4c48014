"""Captions, dense captions and paragraphs by id, from the records that `rgl.captions` reads."""

import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from rgl.captions import CaptionRecord, read_caption_records
from rgl.core.errors import InputError
from rgl.metrics.inputs import JsonSource, composed, is_path, name_of
from rgl.metrics.scores import warn

_LONGEST_SENTENCE = 5_000
_LONGEST_PARAGRAPH = 100_000
_MOST_SEGMENTS = 10_000
_TIMED = "ActivityNet's JSON, subtitles, or a table with file, start, end and sentence"
_FOLDER_AND_SUFFIX = re.compile(r"^.*[/\\]|\.[A-Za-z]\w{1,3}$")

TimeSpan = tuple[float, float]


class Event(NamedTuple):
    """A segment of a video, with its sentence."""

    sentence: str
    timestamp: TimeSpan


def read_caption_predictions(source: JsonSource) -> dict[str, str]:
    """Each id's one caption."""
    captions = {}
    for key, records in _by_id(_read(source, "predictions")).items():
        if len(sentences := _whole_clip(records)) != 1:
            raise InputError(
                f"{records[-1].place}: id {key[:60]!r} has {len(sentences)} captions; a prediction is exactly one"
            )
        captions[key] = sentences[0]
    return captions


def read_caption_references(source: JsonSource, predicted: Collection[str] = ()) -> dict[str, list[str]]:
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


def read_events(
    source: JsonSource, role: str = "references", predicted: Collection[str] = ()
) -> dict[str, list[Event]]:
    """Each video's segments, in the file's order, under the ids that are `predicted`."""
    return {video: _events(records, role) for video, records in _by_id(_read(source, role), predicted).items()}


def read_paragraphs(
    source: JsonSource, role: str = "references", predicted: Collection[str] = ()
) -> dict[str, list[str]]:
    """Each video's sentences, in the file's order, or its whole text as one, under the ids that are `predicted`."""
    return {
        video: [text for record in records for text in _texts(record, _LONGEST_PARAGRAPH)]
        for video, records in _by_id(_read(source, role), predicted).items()
    }


def _read(source: JsonSource, role: str) -> list[CaptionRecord]:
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
    return [composed(text) for text in record.texts]


def _whole_clip(records: Sequence[CaptionRecord]) -> list[str]:
    """The captions of one id, which must all describe the same stretch of time."""
    for record in records:
        if record.segment or (record.start, record.end) != (records[0].start, records[0].end):
            raise InputError(
                f"{record.place}: {record.id[:60]!r} is divided into segments, but captions are scored "
                "for whole clips; use the dense or the paragraphs protocol"
            )
    return [text for record in records for text in _texts(record)]


def _events(records: Sequence[CaptionRecord], role: str) -> list[Event]:
    segments = []
    for record in records:
        if record.end is None and record.texts:
            raise InputError(f"{record.place}: has no start and end; dense {role} are {_TIMED}")
        if record.end is not None:
            segments += [Event(text, (float(record.start or 0), float(record.end))) for text in _texts(record)]
    if len(segments) < (timed := sum(record.end is not None for record in records)):
        raise InputError(f"{records[0].place}: has {timed} timestamps for {len(segments)} sentences; give one for each")
    if role == "references" and len(segments) > _MOST_SEGMENTS:
        raise InputError(f"{records[-1].place}: the video has more than {_MOST_SEGMENTS:,} segments; divide it")
    return segments
