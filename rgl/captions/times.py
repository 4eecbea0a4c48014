"""Times as people write them."""

import re

from rgl.core.errors import InputError

_TIME = re.compile(
    r"""(?:(?:(?P<hours>\d{1,4}):)?(?P<minutes>\d{1,6}):)?
        (?P<seconds>(?:\d{1,12}(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d{1,2})?) \s*(?:s|secs?|seconds?)?""",
    re.VERBOSE | re.IGNORECASE,
)
# 1,234.5 and 1.234,5 and 1 234,5 have one meaning each.
_GROUPED = re.compile(r"\d{1,3}(?:(,)\d{3}\.\d+|(\.)\d{3},\d+|([\s'’])\d{3}(?:[.,]\d+)?)")
_DASH = re.compile(r"[-–—]")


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
