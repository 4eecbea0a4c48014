"""Captions in JSON, with a function for each layout.

`at` is the start of a message about a value's contents, such as "captions.json, at annotations/".
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rgl.captions.columns import find_columns
from rgl.captions.record import LAYOUTS, CaptionRecord, plain_id
from rgl.captions.times import parse_time
from rgl.core.errors import InputError

_WRAPPERS = ("annotations", "results", "imgToEval")
# An object with one of these keys is a record, where any other is keyed by id.
_RECORD_KEYS = ("caption", "sentence", "timestamps", "segments", "image_id", "video_id", "videoID", "id", "file")

Records = Iterator[CaptionRecord]


def read_json_layout(value: Any, name: str) -> Records:
    """The records in a JSON value, which messages call `name`."""
    at = f"{name}, at "
    match value:
        case {"images": [{"sentences": _}, *_] as images}:
            return _karpathy(images, f"{at}images/")
        case {"images": [*images], "annotations": [*annotations]}:
            return _coco(images, annotations, at)
        case {"videos": [*videos], "sentences": [*sentences]}:
            return _msr_vtt(videos, sentences, at)
        case Mapping() if key := next((k for k in _WRAPPERS if isinstance(value.get(k), Mapping | list | tuple)), None):
            return _entries(value[key], f"{at}{key}/")
        case Mapping() | list() | tuple():
            return _entries(value, at)
    raise InputError(f"{name}: is in no layout that is known; {LAYOUTS}")


def _karpathy(images: Sequence[Any], at: str) -> Records:
    """`{"images": [{"filename", "cocoid" or "imgid", "split", "sentences": [{"raw"}]}]}`."""
    for image, place in _objects(images, at):
        file = str(image.get("filename") or "")
        name = _id(image.get("cocoid", image.get("imgid", file)), place)
        texts = _texts(image.get("sentences"), f"{place}/sentences")
        yield CaptionRecord(name, texts, place, file, split=str(image.get("split") or ""))


def _coco(images: Sequence[Any], annotations: Sequence[Any], at: str) -> Records:
    """`{"images": [{"id", "file_name"}], "annotations": [{"image_id", "caption"}]}`."""
    files = {plain_id(image.get("id")): image.get("file_name") for image, _ in _objects(images, f"{at}images/")}
    for annotation, place in _objects(annotations, f"{at}annotations/"):
        name, texts = _id_and_caption(annotation, "image_id", place)
        yield CaptionRecord(name, texts, place, file=str(files.get(name) or ""))


def _msr_vtt(videos: Sequence[Any], sentences: Sequence[Any], at: str) -> Records:
    """`{"videos": [{"video_id", "split"}], "sentences": [{"video_id", "caption"}]}`.

    A video's "start time" and "end time" are places in the YouTube video that it was cut from, so they are not read.
    """
    splits = {plain_id(video.get("video_id")): video.get("split") for video, _ in _objects(videos, f"{at}videos/")}
    for sentence, place in _objects(sentences, f"{at}sentences/"):
        name, texts = _id_and_caption(sentence, "video_id", place)
        yield CaptionRecord(name, texts, place, split=str(splits.get(name) or ""))


def _id_and_caption(item: Mapping[Any, Any], id_key: str, place: str) -> tuple[str, tuple[str, ...]]:
    if id_key not in item or "caption" not in item:
        raise InputError(f'{place}: needs "{id_key}" and "caption"; {LAYOUTS}')
    return _id(item[id_key], place), () if item["caption"] is None else _texts(item["caption"], place, "caption")


def _entries(value: Any, at: str) -> Records:
    """An object keyed by id, or a list of texts, of records or of such objects, as JSON Lines give."""
    seen: set[str] = set()
    listed = not isinstance(value, Mapping)
    for number, item in enumerate(value if listed else [value]):
        if isinstance(item, str):
            yield CaptionRecord("", (item,), f"{at}{number}")
        elif not isinstance(item, Mapping):
            raise InputError(f"{at}{number}: should be text or an object; {LAYOUTS}")
        elif _is_record(item, listed):
            yield from _record(item, f"{at}{number}")
        else:
            yield from _by_id(item, at, seen)


def _is_record(item: Mapping[Any, Any], listed: bool) -> bool:
    if any(key in item for key in _RECORD_KEYS):
        return True
    columns = find_columns(tuple(map(str, item)))
    if columns.key is not None and columns.texts:
        return True
    # Text with no id, such as {"text": ...}. Numbered names, such as {"text1": ...}, are ids.
    return (listed or len(item) == 1) and any(str(list(item)[at]).isalpha() for at in columns.texts)


def _by_id(entries: Mapping[Any, Any], at: str, seen: set[str]) -> Records:
    """`{id: caption}`, `{id: [captions]}`, `{id: record}` or `{id: [records]}`."""
    for key, entry in entries.items():
        name = _id(key, place := f"{at}{str(key)[:60]}")
        if name in seen:
            raise InputError(f"{place}: the id is there twice; keep one")
        seen.add(name)
        if isinstance(entry, Mapping):
            yield from (replace(record, id=name) for record in _record(entry, place))
        elif isinstance(entry, list | tuple) and entry and all(isinstance(item, Mapping) for item in entry):
            yield from _dense_predictions(entry, f"{place}/", name)
        else:
            yield CaptionRecord(name, _texts(entry, place), place)


def _record(item: Mapping[Any, Any], place: str) -> Records:
    """One row, or a whole video with its segments."""
    if "segments" not in item and "timestamps" not in item:
        yield _row(item, place)
        return
    name, file = _names(item, place)
    duration = 0.0 if item.get("duration") is None else _seconds(item["duration"], f"{place}/duration")
    if duration < 0:
        raise InputError(f"{place}/duration: is negative; give the video's length in seconds")
    video = CaptionRecord(name, (), place, file, segment=None, duration=duration)
    if isinstance(segments := item.get("segments"), Mapping):
        records = _activitynet_entities(segments, f"{place}/segments/", video)
    elif "segments" in item:
        records = _description(_list(segments, f"{place}/segments"), f"{place}/segments/", video)
    else:
        records = _activitynet_captions(item, place, video)
    yield from list(records) or [video]


def _row(item: Mapping[Any, Any], place: str) -> CaptionRecord:
    """A record with a table's columns: COCO's results, VATEX, a model's answers, `{"file", "caption"}` and the like."""
    columns, keys, values = find_columns(tuple(map(str, item))), list(item), list(item.values())
    if not columns.texts:
        raise InputError(f'{place}: needs a "caption" or a "sentence"; {LAYOUTS}')
    start = end = None
    if isinstance(span := item.get("timestamp"), Iterable) and not isinstance(span, str):
        columns.check(place, times=False)
        start, end = _span(span, f"{place}/timestamp")
    else:
        columns.check(place, times="image_id" not in item)
        if columns.start is not None and columns.end is not None:
            start, end = (
                None if values[at] in (None, "") else _seconds(values[at], f"{place}/{keys[at]}")
                for at in (columns.start, columns.end)
            )
    texts = [text for at in columns.texts if values[at] is not None for text in _texts(values[at], place, keys[at])]
    name, file = _names(item, place)
    split = "" if columns.split is None else str(values[columns.split] or "")
    return CaptionRecord(name, tuple(texts), place, file, start, end, split=split)


def _dense_predictions(items: Sequence[Any], at: str, name: str) -> Records:
    """A video's `[{"sentence", "timestamp"}]`. Without times they are references, as the COCO toolkit lists them."""
    for key, (item, place) in enumerate(_objects(items, at)):
        row = _row(item, place)
        yield replace(row, id=name, file="", segment="" if row.end is None else str(key))


def _description(segments: Sequence[Any], at: str, video: CaptionRecord) -> Records:
    """`{"file", "segments": [{"start", "end", "sentence"}]}`, as `rgl describe --json` prints."""
    for segment, place in _objects(segments, at):
        yield replace(_row(segment, place), id=video.id, file=video.file, duration=video.duration)


def _activitynet_captions(item: Mapping[Any, Any], place: str, video: CaptionRecord) -> Records:
    """`{"duration", "timestamps": [[start, end]], "sentences": [...]}`. A test split has no sentences."""
    if "sentences" not in item and (others := [key for key in item if key not in ("duration", *_RECORD_KEYS)]):
        raise InputError(f'{place}: has "{str(others[0])[:40]}" but no "sentences"; rename it, or add "sentences": []')
    spans = _list(item["timestamps"], f"{place}/timestamps")
    sentences = _list(item.get("sentences") or [()] * len(spans), f"{place}/sentences")
    if len(spans) != len(sentences):
        raise InputError(f"{place}: has {len(spans)} timestamps for {len(sentences)} sentences; give one for each")
    for key, (span, sentence) in enumerate(zip(spans, sentences, strict=True)):
        start, end = _span(span, f"{place}/timestamps/{key}")
        texts = _texts(sentence, here := f"{place}/sentences/{key}")
        yield replace(video, texts=texts, place=here, start=start, end=end, segment=str(key))


def _activitynet_entities(segments: Mapping[Any, Any], at: str, video: CaptionRecord) -> Records:
    """`{"segments": {"0": {"timestamps", "tokens"}}}`, without its boxes. The keys come in any order."""
    keys = sorted(segments, key=lambda key: (len(str(key)), str(key)))
    for key, (segment, place) in zip(keys, _objects([segments[key] for key in keys], at, keys), strict=True):
        start, end = _span(segment.get("timestamps"), f"{place}/timestamps")
        text = " ".join(filter(None, _texts(segment.get("tokens"), f"{place}/tokens")))
        yield replace(video, texts=(text,) if text else (), place=place, start=start, end=end, segment=str(key))


def _objects(items: Sequence[Any], at: str, keys: Sequence[Any] = ()) -> Iterator[tuple[Mapping[Any, Any], str]]:
    """Each of a list of objects, with its place."""
    for key, item in zip(keys or range(len(items)), items, strict=True):
        if not isinstance(item, Mapping):
            raise InputError(f"{at}{key}: should be an object; {LAYOUTS}")
        yield item, f"{at}{key}"


def _list(value: Any, place: str) -> list[Any]:
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        raise InputError(f"{place}: should be a list; {LAYOUTS}")
    return list(value)


def _names(item: Mapping[Any, Any], place: str) -> tuple[str, str]:
    """A record's id and its file's name, each of which may be empty."""
    columns, values = find_columns(tuple(map(str, item))), list(item.values())
    file = None if columns.file is None else values[columns.file]
    name = "" if columns.key is None else _id(values[columns.key], place)
    return name, file.strip() if isinstance(file, str) else ""


def _id(value: Any, place: str) -> str:
    if value is None or isinstance(value, bool | list | dict) or (isinstance(value, float) and math.isnan(value)):
        raise InputError(f"{place}: an id should be a number or a string; correct it")
    return plain_id(value)


def _texts(value: Any, *place: Any) -> tuple[str, ...]:
    """One text, or a list of texts or of records that each hold one."""
    if isinstance(value, str):
        return (value,)
    where = "/".join(map(str, place))
    if not isinstance(value, list | tuple):
        raise InputError(f"{where}: should be text; {LAYOUTS}")
    texts: list[str] = []
    for number, item in enumerate(value):
        if isinstance(item, Mapping):
            texts += _row(item, f"{where}/{number}").texts
        elif isinstance(item, str):
            texts.append(item)
        else:
            raise InputError(f"{where}/{number}: should be text; {LAYOUTS}")
    return tuple(texts)


def _span(value: Any, place: str) -> tuple[float, float]:
    if len(ends := _list(value, place)) != 2:
        raise InputError(f"{place}: should be [start, end]; give two times in seconds")
    return _seconds(ends[0], f"{place}/0"), _seconds(ends[1], f"{place}/1")


def _seconds(value: Any, place: str) -> float:
    if isinstance(value, str):
        return parse_time(value, place)
    with suppress(TypeError, OverflowError):
        if math.isfinite(value) and not isinstance(value, bool):
            return float(value)
    raise InputError(f"{place}: should be a finite number; give the time in seconds")
