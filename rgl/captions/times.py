"""Times as people write them."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from rgl.core.errors import InputError

_TIME = re.compile(
    r"""(?:(?:(?P<hours>\d{1,4}):)?(?P<minutes>\d{1,6}):)?
        (?P<seconds>(?:\d{1,12}(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d{1,2})?) \s*(?:s|secs?|seconds?)?""",
    re.VERBOSE | re.IGNORECASE,
)
# 1,234.5 and 1.234,5 and 1 234,5 have one meaning each.
_GROUPED = re.compile(r"\d{1,3}(?:(,)\d{3}\.\d+|(\.)\d{3},\d+|([\s'’])\d{3}(?:[.,]\d+)?)")
_DASH = re.compile(r"[-–—]")
_BETWEEN = re.compile(r"\s*(?:[-–—]+>?|\bto\b|[~;]|,(?=\s|\d+[.:]))\s*|\s+(?=\d)")
_LISTED = re.compile(r"[\[(]+([^\[\]()]*\d[^\[\]()]*)[\])]+")


def parse_time(text: str, place: str = "") -> float:
    """Read a time.

    Args:
        text: Such as `62.5`, `62,5`, `62.5s`, `1:02.5` or `0:01:02,500`.
        place: Where it was found, to begin the message of an error.

    Returns:
        The time in seconds.

    Example:
        >>> from rgl.captions import parse_time
        >>> parse_time("1:02.5")
        62.5
    """
    plain = text.strip()
    if grouped := _GROUPED.fullmatch(plain):
        plain = plain.replace(next(filter(None, grouped.groups())), "")
    if found := _TIME.fullmatch(plain):
        hours, minutes = int(found["hours"] or 0), int(found["minutes"] or 0)
        seconds = float(found["seconds"].replace(",", "."))
        if not ((found["minutes"] and seconds >= 60) or (found["hours"] and minutes >= 60)):
            return hours * 3600 + minutes * 60 + seconds
    where = f"{place}: " if place else ""
    raise InputError(f"{where}{text[:40]!r} is not a time; write seconds (62.5) or minutes and seconds (1:02.5)")


def parse_spans(text: str) -> list[tuple[float, float]]:
    """Read a list of segments.

    Args:
        text: Such as `0-4.5,4.5-9`. With semicolons between the segments, commas are decimal marks.

    Returns:
        Each segment's start and end in seconds, in order of time.

    Example:
        >>> from rgl.captions import parse_spans
        >>> parse_spans("4.5-1:09, 0-4.5")
        [(0.0, 4.5), (4.5, 69.0)]
    """
    one_span = len(_DASH.findall(text)) == 1 and text.count(",") == 2
    spans = []
    for part in filter(str.strip, text.split(";" if ";" in text or one_span else ",")):
        if len(ends := _DASH.split(part)) != 2:
            raise InputError(f"{part.strip()[:40]!r} is not a segment; write START-END, as in 0-4.5,4.5-9")
        start, end = map(parse_time, ends)
        if end <= start:
            raise InputError(f"the segment {part.strip()!r} does not end after it starts; write START-END")
        spans.append((start, end))
    if not spans:
        raise InputError("no segment is given; write START-END, as in 0-4.5,4.5-9")
    return sorted(spans)


def to_seconds(value: Any, place: str) -> float:
    """A time that is a number or text."""
    if isinstance(value, str):
        return parse_time(value, place)
    with suppress(TypeError, OverflowError):
        if math.isfinite(value) and not isinstance(value, bool):
            return float(value)
    raise InputError(f"{place}: should be a finite number; give the time in seconds")


def to_span(value: Any, place: str) -> tuple[float, float]:
    """`[start, end]`."""
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable) or len(ends := list(value)) != 2:
        raise InputError(f"{place}: should be [start, end]; give two times in seconds")
    return to_seconds(ends[0], f"{place}/0"), to_seconds(ends[1], f"{place}/1")


def span_in(value: Any, place: str) -> tuple[float, float] | None:
    """The times in `[0, 2]`, `[[0, 2]]`, `{"start": 0, "end": 2}`, "[0, 2]" or "0:00-0:02"; None of a single value."""
    if isinstance(value, str):
        if listed := _LISTED.fullmatch(value.strip()):
            return to_span(re.findall(r"""[^\s,'"]+""", listed[1]), place)
        ends = _BETWEEN.split(value.strip())
        return to_span(ends, place) if len(ends) == 2 and all(map(_TIME.fullmatch, ends)) else None
    if isinstance(value, Mapping):
        return to_span([value.get("start"), value.get("end")], place)
    if not isinstance(value, Iterable) or not (items := list(value)):
        return None
    return to_span(items[0] if len(items) == 1 else items, place)
