"""Captions in JSON, with a function for each layout.

`at` is the start of a message about a value's contents, such as "captions.json, at annotations/".
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from rgl.captions.columns import Columns, find_columns
from rgl.captions.entities import read_entities_segment
from rgl.captions.record import LAYOUTS, CaptionRecord, checked_id, plain_id
from rgl.captions.rows import check_ignored_numbers, is_prose, read_names, read_record, texts_in
from rgl.captions.times import to_seconds, to_span
from rgl.core.errors import InputError

_WRAPPERS = ("annotations", "results", "imgToEval", "database")
_CHATS = ("conversations", "conversation", "messages")
# An object with one of these keys is a record, where any other is keyed by id.
_RECORD_KEYS = ("caption", "sentence", "timestamps", "segments", "image_id", "video_id", "videoID", "id", "file")
_QUOTED_FILE = re.compile(r"<img>([^<>]+)</img>")  # Qwen-VL's
_PLACEHOLDER = re.compile(r"<(?:image|video)>")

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
        case Mapping() if key := _wrapper(value):
            return _entries(value[key], f"{at}{key}/")
        case Mapping() | list() | tuple():
            return _entries(value, at)
    raise InputError(f"{name}: is in no layout that is known; {LAYOUTS}")


def _wrapper(value: Mapping[Any, Any]) -> str | None:
    """The key under which the captions lie, unless the object is one video's, with its file."""
    key = next((key for key in _WRAPPERS if isinstance(value.get(key), Mapping | list | tuple)), None)
    return key if key and not _columns(value).ids + _columns(value).files else None


def _columns(item: Mapping[Any, Any]) -> Columns:
    return find_columns(tuple(map(str, item)))


def _karpathy(images: Sequence[Any], at: str) -> Records:
    """`{"images": [{"filename", "cocoid" or "imgid", "split", "sentences": [{"raw"}]}]}`."""
    for image, place in _objects(images, at):
        file = str(image.get("filename") or "")
        name = checked_id(image.get("cocoid", image.get("imgid", file)), place)
        texts = texts_in(image.get("sentences"), f"{place}/sentences")
        yield CaptionRecord(name, texts, place, file, split=str(image.get("split") or ""))


def _coco(images: Sequence[Any], annotations: Sequence[Any], at: str) -> Records:
    """`{"images": [{"id", "file_name"}], "annotations": [{"image_id", "caption"}]}`."""
    files = {
        plain_id(image.get("id")): image.get("file_name") or read_names(_columns(image), [*image.values()], place)[1]
        for image, place in _objects(images, f"{at}images/")
    }
    for record in _keyed_records(annotations, "image_id", f"{at}annotations/"):
        yield replace(record, file=str(files.get(record.id) or ""))


def _msr_vtt(videos: Sequence[Any], sentences: Sequence[Any], at: str) -> Records:
    """`{"videos": [{"video_id", "split"}], "sentences": [{"video_id", "caption"}]}`.

    A video's "start time" and "end time" are places in the YouTube video that it was cut from, so they are not read.
    """
    splits = {plain_id(video.get("video_id")): video.get("split") for video, _ in _objects(videos, f"{at}videos/")}
    for record in _keyed_records(sentences, "video_id", f"{at}sentences/"):
        yield replace(record, split=str(splits.get(record.id) or ""))


def _keyed_records(items: Sequence[Any], id_key: str, at: str) -> Records:
    for item, place in _objects(items, at):
        if id_key not in item:
            raise InputError(f'{place}: needs "{id_key}" and "caption"; {LAYOUTS}')
        yield read_record(item, place)


def _entries(value: Any, at: str) -> Records:
    """An object keyed by id, or a list of texts, of records or of such objects, as JSON Lines give."""
    seen: set[str] = set()
    untimed: list[Mapping[Any, Any]] = []
    listed = not isinstance(value, Mapping)
    for number, item in enumerate(value if listed else [value]):
        if isinstance(item, str):
            yield CaptionRecord("", (item,), f"{at}{number}")
        elif not isinstance(item, Mapping):
            raise InputError(f"{at}{number}: should be text or an object; {LAYOUTS}")
        elif listed and isinstance(item.get("annotations"), Mapping):
            yield from _by_id(item["annotations"], f"{at}{number}/annotations/", seen)
        elif _is_record(item, listed):
            yield from (records := list(_record(item, f"{at}{number}")))
            untimed += [item] if records[0].end is None and (not untimed or list(item) == list(untimed[0])) else []
        else:
            yield from _by_id(item, at, seen)
    if untimed:
        check_ignored_numbers(_columns(untimed[0]), (list(item.values()) for item in untimed), f"{at}0")


def _is_record(item: Mapping[Any, Any], listed: bool) -> bool:
    if any(key in item for key in (*_RECORD_KEYS, *_CHATS)):
        return True
    if len(item) > 100 or any("." in str(key) for key in item):
        return False
    columns = _columns(item)
    if columns.key is not None and (columns.texts or _nested(item) not in (None, columns.names[columns.key])):
        return True
    # Text with no id, such as {"text": ...}. Numbered names, such as {"text1": ...}, are ids.
    return (listed or len(item) == 1) and any(not columns.names[group[0]][-1].isdecimal() for group in columns.texts)


def _by_id(entries: Mapping[Any, Any], at: str, seen: set[str]) -> Records:
    """`{id: caption}`, `{id: [captions]}`, `{id: record}` or `{id: [records]}`."""
    for key, entry in entries.items():
        name = checked_id(key, place := f"{at}{str(key)[:60]}")
        if name in seen:
            raise InputError(f"{place}: the id is there twice; keep one")
        seen.add(name)
        if isinstance(entry, Mapping):
            yield from (replace(record, id=name) for record in _record(entry, place))
        elif _are_objects(entry):  # Dense predictions; or, without times, references as the COCO toolkit lists them.
            for number, row in enumerate(read_record(*pair) for pair in _objects(entry, f"{place}/")):
                yield replace(row, id=name, segment="" if row.end is None else str(number))
        else:
            yield CaptionRecord(name, texts_in(entry, place), place)


def _record(item: Mapping[Any, Any], place: str) -> Records:
    """One row, a conversation, or a whole video with its segments."""
    if chat := next((key for key in _CHATS if key in item), None):
        yield _conversation(item, chat, place)
        return
    columns, nested, spans = _columns(item), _nested(item), _listed_spans(item)
    if nested is None and spans is None:
        yield read_record(item, place)
        return
    values = list(item.values())
    name, file = read_names(columns, values, place)
    duration = 0.0 if item.get("duration") is None else to_seconds(item["duration"], f"{place}/duration")
    if duration < 0:
        raise InputError(f"{place}/duration: is negative; give the video's length in seconds")
    split = next((str(values[at] or "") for at in columns.splits), "")
    video = CaptionRecord(name, (), place, file, segment=None, duration=duration, split=split)
    records = _parallel_lists(item, spans, video) if nested is None else _segments(item, nested, video)
    yield from list(records) or [video]


def _nested(item: Mapping[Any, Any]) -> Any:
    """The key of a video's list of segments, each an object. None if it has none."""
    if "segments" in item and _listed_spans(item) != "segments":
        return "segments"
    has_text = bool(_columns(item).texts)
    for key, value in item.items():
        inner = _columns(value[0]) if _are_objects(value) else None
        if inner and inner.texts and (not has_text or inner.starts or inner.spans or inner.stray_times):
            return key
    return None


def _listed_spans(item: Mapping[Any, Any]) -> Any:
    """The key of a video's list of `[start, end]`. None if it has none."""
    columns, keys = _columns(item), list(item)
    for key in (keys[at] for at in columns.spans):
        match item[key]:
            case [[*_], [*_], *_]:
                return key
            case [int() | float() | str(), *_]:
                continue
        if key == "timestamps" and not isinstance(item[key], str | None):
            return key
    return None


def _segments(item: Mapping[Any, Any], key: Any, video: CaptionRecord) -> Records:
    """`[{"start", "end", "sentence"}]`, as `rgl describe --json` prints; or ActivityNet-Entities' `{"0": segment}`."""
    segments, at = item[key], f"{video.place}/{key}/"
    if isinstance(segments, Mapping):
        keys = sorted(segments, key=lambda key: (len(str(key)), str(key)))  # They come in any order.
        for number, (segment, place) in zip(keys, _objects([segments[k] for k in keys], at, keys), strict=True):
            yield read_entities_segment(segment, str(number), place, video)
        return
    for segment, place in _objects(_list(segments, at[:-1]), at):
        if {"start", "end", "sentence"} <= segment.keys():
            segment = {name: segment[name] for name in ("start", "end", "sentence")}
        row = read_record(segment, place)
        yield replace(video, texts=row.texts, place=place, start=row.start, end=row.end, segment="")


def _parallel_lists(item: Mapping[Any, Any], key: Any, video: CaptionRecord) -> Records:
    """ActivityNet Captions' `{"timestamps": [[start, end]], "sentences": [...]}`. A test split has no sentences."""
    place, columns = video.place, _columns(item)
    names = [columns.names[at] for group in columns.texts for at in group]
    lists = [(str(other), value) for other, value in item.items() if isinstance(value, list) and other not in names]
    names += [other for other, value in lists if names and is_prose(other, value)]
    if len(names) > 1:
        raise InputError(f"{place}: has both {names[0]!r} and {names[1]!r}; keep only the one that holds the captions")
    if not names and (others := [other for other in item if other not in (key, "duration", *_RECORD_KEYS)]):
        raise InputError(f'{place}: has "{str(others[0])[:40]}" but no "sentences"; rename it, or add "sentences": []')
    name = next(iter(names), "sentences")
    spans = _list(item[key], f"{place}/{key}")
    sentences = _list(item.get(name) or [()] * len(spans), f"{place}/{name}")
    if len(spans) != len(sentences):
        raise InputError(f"{place}: has {len(spans)} timestamps for {len(sentences)} sentences; give one for each")
    for number, (span, sentence) in enumerate(zip(spans, sentences, strict=True)):
        start, end = to_span(span, f"{place}/{key}/{number}")
        texts = texts_in(sentence, here := f"{place}/{name}/{number}")
        yield replace(video, texts=texts, place=here, start=start, end=end, segment=str(number))


def _conversation(item: Mapping[Any, Any], key: str, place: str) -> CaptionRecord:
    """LLaVA's `[{"from": "gpt", "value"}]`, or `[{"role": "assistant", "content"}]`. Each answer is a caption."""
    answers, row = [], {name: value for name, value in item.items() if name != key}
    for turn, here in _objects(_list(item[key], f"{place}/{key}"), f"{place}/{key}/"):
        content = turn.get("value", turn.get("content"))
        parts = content if _are_objects(content) else [{"text": content}]
        for kind, file in (pair for part in parts for pair in _shown(part)):
            if row.setdefault(kind, file) != file:
                raise InputError(f"{here}: names a second file; give each caption one photo or video")
        if str(turn.get("from", turn.get("role"))).lower() in ("gpt", "assistant", "model"):
            said = (text for part in parts if "text" in part for text in texts_in(part["text"], here))
            answers.append(_PLACEHOLDER.sub("", " ".join(said)).strip())
    if not answers:
        raise InputError(f'{place}/{key}: has no turn from "gpt" or "assistant"; add the answer, which is the caption')
    if "answers" in row:
        raise InputError(f"{place}: has both 'answers' and {key!r}; keep only the one that holds the captions")
    return read_record(row | {"answers": answers}, place)


def _shown(part: Mapping[Any, Any]) -> Iterator[tuple[str, Any]]:
    """The kind and the name of each file in a part of a message."""
    for kind in ("image", "video"):
        link = part.get(f"{kind}_url")
        link = link.get("url") if isinstance(link, Mapping) else link
        if file := part.get(kind) or (not str(link).startswith("data:") and link):
            yield kind, file
    yield from (("image", file) for file in _QUOTED_FILE.findall(str(part.get("text"))))


def _are_objects(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and all(isinstance(item, Mapping) for item in value)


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
