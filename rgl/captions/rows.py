"""One row of a table, or one JSON record. A column that could be the text, the file or the times is never ignored."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from rgl.captions.cells import written_list, written_records
from rgl.captions.columns import Columns, find_columns, is_label, may_hold, names_a_video, words_of
from rgl.captions.record import LAYOUTS, CaptionRecord, checked_id
from rgl.captions.times import span_in, to_seconds
from rgl.core.errors import InputError
from rgl.media import MEDIA_SUFFIXES, PHOTO_SUFFIXES

_PROSE = re.compile(r"[^\W\d]+,? [^\W\d]+,? [^\W\d]")
_CLOCK = re.compile(r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?")
_CUT_AT = re.compile(r"_(\d+)_(\d+)(?:\.\w+)?$")
_LONGEST_LABEL = 4  # words
_LONGEST_VIDEO = 24 * 3600


def read_record(item: Mapping[Any, Any], place: str) -> CaptionRecord:
    """A JSON record: COCO's results, VATEX, a model's answers, `{"file", "caption"}` and the like."""
    return read_row(find_columns(tuple(map(str, item))), list(item.values()), place)


def read_row(columns: Columns, values: Sequence[Any], place: str) -> CaptionRecord:
    """The record in a row that has a value for each column."""
    name, file = read_names(columns, values, place)
    texts = _texts(columns, values, place)
    is_photo = _suffix(file or name) in PHOTO_SUFFIXES or (not file and "image_id" in columns.names)
    start, end = _times(columns, values, place, is_photo)
    if (cut := _CUT_AT.search(file or name)) and (start, end) == tuple(map(int, cut.groups())):
        start = end = None  # The clip abc_10_20.mp4 is what was cut from 10 to 20 s of a longer video.
    split = next((str(values[at] or "") for at in columns.splits), "")
    return CaptionRecord(name, texts, place, file, start, end, split=split)


def read_names(columns: Columns, values: Sequence[Any], place: str) -> tuple[str, str]:
    """A row's id and its file's name, each of which may be empty."""
    files = {at: _file_name(values[at], f"{place}/{columns.names[at]}") for at in columns.files}
    links = []
    for at in columns.others:
        for name, value in _within(columns.names[at], values[at]):
            if isinstance(value, str) and _suffix(value) and may_hold(name, "file"):
                if "://" in value or value is not values[at]:
                    links.append(value)
                else:
                    files[at] = value
    # Beside a file's name, a cell with no suffix is its folder or its title.
    named = {at: file for at, file in files.items() if _suffix(file)} or {at: f for at, f in files.items() if f}
    if len({_path(file).stem for file in named.values()}) > 1 and _suffix(next(iter(named.values()))):
        raise _in_doubt(place, columns, list(named), "name the photo or video")
    file = next(iter(named.values()), "").strip()
    if file and not _path(file).parent.name:
        file = "/".join([*(str(values[at]).strip() for at in columns.folders[:1] if values[at]), file])
    if columns.ids and (values[columns.ids[0]] != "" or not file):
        return checked_id(values[columns.ids[0]], place), file
    if file or columns.key is None:
        return checked_id(file, place), file
    name = checked_id(values[columns.key], place)
    if name.isdecimal():  # It may be only the row's number.
        links += [str(values[at] or "") for at in columns.others if words_of(columns.names[at]) == ("name",)]
    return name, next(iter(links), "").strip()


def _within(name: str, value: Any) -> Iterable[tuple[str, Any]]:
    """A value with its column's name; or, of an object, each of its values, named by the column and the key."""
    return ((f"{name} {key}", inner) for key, inner in value.items()) if isinstance(value, Mapping) else [(name, value)]


def _file_name(value: Any, place: str) -> str:
    if isinstance(value, list | tuple) and len(value) > 1:
        raise InputError(f"{place}: names {len(value)} files; give each caption one photo or video")
    if isinstance(value, list | tuple | Mapping):  # LLaMA-Factory's [path], and the hub's {"path", "bytes"}
        value = value.get("path") if isinstance(value, Mapping) else next(iter(value), None)
    return "" if value is None else checked_id(value, place)


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(name.strip().replace("\\", "/"))


def _suffix(name: str) -> str:
    suffix = name[name.rfind(".") :].strip().lower()
    return suffix if suffix in MEDIA_SUFFIXES else ""


def _in_doubt(place: str, columns: Columns, rivals: Sequence[int], what: str) -> InputError:
    first, second = (columns.names[at][:60] for at in sorted(rivals)[:2])
    return InputError(f"{place}: has both {first!r} and {second!r}, and either could {what}; keep only one of them")


def _texts(columns: Columns, values: Sequence[Any], place: str) -> tuple[str, ...]:
    if not columns.texts:
        names = ", ".join(repr(name[:40]) for name in columns.names[:8])
        raise InputError(f'{place}: needs a "caption" or a "sentence", and has only {names or "nothing"}; {LAYOUTS}')
    filled = [group for group in columns.texts if any(_has_letters(values[at]) for at in group)] or [columns.texts[0]]
    rivals = [group[0] for group in filled[1:]]
    unread = [*columns.others, *(group[0] for group in columns.texts if group not in filled)]
    rivals += [at for at in unread if is_prose(columns.names[at], values[at])]
    if rivals := [at for at in rivals if values[at] != values[filled[0][0]]]:
        raise _in_doubt(place, columns, [filled[0][0], rivals[0]], "hold the captions")
    if len(filled) < len(columns.texts) and any(values[group[0]] == "" for group in columns.texts):
        raise _in_doubt(place, columns, [group[0] for group in columns.texts], "hold the captions")
    given = (at for at in filled[0] if values[at] is not None)
    return tuple(text for at in given for text in texts_in(values[at], f"{place}/{columns.names[at]}"))


def _has_letters(value: Any) -> bool:
    return any(map(str.isalpha, value)) if isinstance(value, str) else isinstance(value, list | tuple) and bool(value)


def is_prose(name: str, value: Any) -> bool:
    """Whether a column's name and value both leave it open that it holds captions."""
    if isinstance(value, Mapping):
        return any(is_prose(*pair) for pair in _within(name, value) if not isinstance(pair[1], Mapping))
    text = value[0] if isinstance(value, list | tuple) and value else value
    if not (isinstance(text, str) and _PROSE.search(text[:300]) and may_hold(name, "text")) or _suffix(text):
        return False
    return not is_label(name) or text.rstrip().endswith(".") or len(text.split()) > _LONGEST_LABEL


def texts_in(value: Any, place: str) -> tuple[str, ...]:
    """One text, a list that was written as text, or a list of texts or of records that each hold one."""
    if isinstance(value, str):
        if records := written_records(value):
            with suppress(InputError):  # A model may have answered in JSON.
                return texts_in(records, place)
            return (value,)
        return (value,) if (strings := written_list(value, place)) is None else tuple(strings)
    if not isinstance(value, list | tuple):
        raise InputError(f"{place}: should be text; {LAYOUTS}")
    texts: list[str] = []
    for number, item in enumerate(value):
        if not isinstance(item, str | Mapping):
            raise InputError(f"{place}/{number}: should be text; {LAYOUTS}")
        texts += [item] if isinstance(item, str) else read_record(item, f"{place}/{number}").texts
    return tuple(texts)


def _times(columns: Columns, values: Sequence[Any], place: str, is_photo: bool) -> tuple[float | None, float | None]:
    """The start and the end. What looks like a time beside a photo is something else, unless it is named in full."""
    names = columns.names
    if columns.starts and columns.ends:
        for edges in (columns.starts, columns.ends):
            if len(edges) > 1 and values[edges[0]] != values[edges[1]]:
                raise _in_doubt(place, columns, edges, "give the times")
        start, end = (
            None if values[at] in (None, "") else to_seconds(values[at], f"{place}/{names[at]}")
            for at in (columns.starts[0], columns.ends[0])
        )
        return start, end
    if is_photo and "timestamp" not in names:
        return None, None
    spans = {at: span for at in columns.spans if (span := span_in(values[at], f"{place}/{names[at]}"))}
    if len(set(spans.values())) > 1:
        raise _in_doubt(place, columns, list(spans), "give the times")
    if spans or is_photo:
        return next(iter(spans.values()), (None, None))
    unread = [at for at in columns.starts + columns.ends + columns.stray_times if _could_be_time(values[at])]
    unread += [at for at in columns.others if _looks_like_times(values[at]) and may_hold(names[at], "times")]
    if unread:
        raise _unread_times(place, columns, unread)
    return None, None


def check_ignored_numbers(columns: Columns, rows: Iterable[Sequence[Any]], place: str) -> None:
    """Refuse videos with no times, if two neighbouring columns of unknown names are a start and an end on every row."""
    if (key := columns.key) is None or (columns.starts and columns.ends):
        return
    unknown = {at for at in columns.others if columns.names[at] and may_hold(columns.names[at], "times")}
    pairs, seen = [pair for pair in pairwise(range(len(columns.names))) if unknown.issuperset(pair)], False
    for values in rows if pairs else ():
        suffixes = set(filter(None, (_suffix(str(values[at])) for at in (key, *columns.files))))
        if suffixes <= PHOTO_SUFFIXES and (suffixes or not names_a_video(columns.names[key])):
            continue
        pairs, seen = [(first, second) for first, second in pairs if _rise(values[first], values[second])], True
        if not pairs:
            return
    if seen:
        raise _unread_times(place, columns, pairs[0])


def _rise(first: Any, second: Any) -> bool:
    with suppress(InputError):
        return 0 <= to_seconds(first, "") < to_seconds(second, "") <= _LONGEST_VIDEO and to_seconds(second, "") > 1
    return False


def _unread_times(place: str, columns: Columns, unread: Sequence[int]) -> InputError:
    found = " and ".join(repr(columns.names[at][:40]) for at in unread[:2])
    return InputError(
        f'{place}: has no column "{"end" if columns.starts else "start"}", though {found} could give times; '
        "give start and end in seconds, or remove what is not the caption's time"
    )


def _could_be_time(value: Any) -> bool:
    """Not of a blank, a date, or the seconds since 1970."""
    with suppress(InputError):
        return to_seconds(value, "") <= _LONGEST_VIDEO * 1000
    return isinstance(value, list | tuple) and bool(value)


def _looks_like_times(value: Any) -> bool:
    if isinstance(value, str) and not value.startswith(("[", "(")):
        return bool(_CLOCK.match(value))
    with suppress(InputError):
        return (span := span_in(value, "")) is not None and span[0] < span[1]
    return False
