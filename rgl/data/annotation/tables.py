"""Tables with a row a sentence: file, start, end, sentence, and optionally split."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from rgl.core.errors import InputError
from rgl.core.files import read_text
from rgl.data.annotation.drafts import Draft, DraftSegment
from rgl.data.annotation.repairs import Mends
from rgl.data.annotation.splits import split_name
from rgl.data.annotation.times import parse_time

# Each column's names, the surest first.
_NAMES = {
    "file": ("file", "filename", "filepath", "path", "videofile", "videopath", "video", "videoid", "clip", "image"),
    "start": ("start", "starttime", "startsec", "startseconds", "starts", "begin", "from"),
    "end": ("end", "endtime", "endsec", "endseconds", "ends", "stop", "to"),
    "sentence": ("sentence", "caption", "description", "text"),
    "split": ("split", "subset", "set"),
}
_NEEDED = ("file", "start", "end", "sentence")
_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 30
_TOTALS = ("total", "totals", "sum")
_UNIT = re.compile(r"[(\[]\s*(?:s|secs?|seconds|(?:h+:)?m+:ss?)\s*[)\]]")
_TIME_LIKE = re.compile(r"\s*[\d.,:]*\d\s*")
_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9]\d{0,2},\d{3}")

_Row = tuple[str, dict[str, str]]


def read_table(path: Path, mends: Mends) -> list[Draft]:
    """The videos in a table whose cells are divided by commas, semicolons, tabs or bars."""
    return _drafts(_table_rows(path, mends), mends)


def is_rows(value: Any) -> bool:
    """Whether a JSON value is a table: one record with a table's columns, or a list of them."""
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and {"file", "sentence"} <= _columns(first).keys()


def read_rows(path: Path, value: Any, mends: Mends) -> list[Draft]:
    """The videos in a table that is written as JSON records."""
    rows = []
    for number, record in enumerate(value if isinstance(value, list) else [value], 1):
        place = f"{path}, item {number}"
        if not isinstance(record, dict):
            raise InputError(f"{place}: is not a record; give its file, start, end and sentence")
        columns, cells = _columns(record), list(record.values())
        _check_columns(place, columns)
        if any(isinstance(cells[column], list | dict) for column in columns.values()):
            raise InputError(f"{place}: holds a list or an object; give one sentence a record")
        rows.append((place, {name: "" if cells[at] is None else str(cells[at]) for name, at in columns.items()}))
    return _drafts(rows, mends)


def _columns(header: Iterable[str]) -> dict[str, int]:
    plain = [re.sub(r"[\W_]", "", _UNIT.sub("", cell.lower())) for cell in header]
    found = {column: [plain.index(name) for name in names if name in plain] for column, names in _NAMES.items()}
    return {column: places[0] for column, places in found.items() if places}


def _check_columns(place: str, columns: dict[str, int]) -> None:
    if missing := [name for name in _NEEDED if name not in columns]:
        raise InputError(f'{place}: has no column "{missing[0]}"; name the columns file, start, end and sentence')


def _lines(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the number of its first line."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; close the quotation marks") from error


def _find_header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """The delimiter, the header's line and its cells. A table with no header has its columns in the usual order."""
    candidates = [
        (delimiter, line, cells)
        for delimiter in _DELIMITERS
        for line, cells in islice(_lines(path, text[:100_000], delimiter), _ROWS_ABOVE_HEADER)
    ]
    if not candidates:
        raise InputError(f"{path}: is empty; give a table of file, start, end and sentence")
    best = max(candidates, key=lambda candidate: len(_columns(candidate[2])))
    if len(_columns(best[2])) < 2:
        for delimiter, line, cells in candidates:
            if line == candidates[0][1] and len(cells) == 4 and all(map(_TIME_LIKE.fullmatch, cells[1:3])):
                return delimiter, 0, list(_NEEDED)
    _check_columns(f"{path}, line {best[1]}", _columns(best[2]))
    return best


def _table_rows(path: Path, mends: Mends) -> Iterator[_Row]:
    text = read_text(path)
    delimiter, header_line, header = _find_header(path, text)
    columns = _columns(header)
    for line, cells in _lines(path, text, delimiter):
        place = f"{path}, line {line}"
        if line <= header_line or cells == header or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        while len(cells) > len(header) and not cells[-1].strip():
            cells.pop()
        if len(cells) > len(header):
            cells = _rejoined(place, cells, len(header), columns["sentence"], delimiter, mends)
        if len(cells) <= max(columns["file"], columns["start"], columns["end"]):
            raise InputError(f"{place}: has {len(cells)} of the {len(header)} columns; complete or remove the row")
        row = {name: cells[at] if at < len(cells) else "" for name, at in columns.items()}
        if any(later.count(delimiter) >= len(header) - 1 for later in row["sentence"].split("\n")[1:]):
            raise InputError(f"{place}: the sentence runs on into the next rows; close its quotation marks")
        for time in (row["start"].strip(), row["end"].strip()):
            if delimiter != ";" and _THOUSANDS_OR_DECIMAL.fullmatch(time):
                raise InputError(
                    f"{place}: {time} has two meanings; write {time.replace(',', '.')} or {time.replace(',', '')}"
                )
        yield place, row


def _rejoined(place: str, cells: list[str], count: int, sentence: int, delimiter: str, mends: Mends) -> list[str]:
    """A row with too many cells has one meaning if they are the pieces of a sentence in the last column."""
    if sentence != count - 1 or _TIME_LIKE.fullmatch(cells[sentence]):
        raise InputError(
            f"{place}: has {len(cells)} cells for {count} columns; put quotation marks round cells with {delimiter!r}"
        )
    mends.add("sentences that hold the delimiter without quotation marks, joined again", place)
    return [*cells[:sentence], f"{delimiter} ".join(cells[sentence:])]


def _drafts(rows: Iterable[_Row], mends: Mends) -> list[Draft]:
    drafts: dict[str, Draft] = {}
    segments: dict[tuple[str, float, float | None], DraftSegment] = {}
    for place, row in rows:
        name = row["file"].strip().replace("\\", "/")
        if not name:
            raise InputError(f"{place}: names no file; fill it in on every row")
        if name.lower().rstrip(":") in _TOTALS and not any(map(str.isalpha, row["sentence"])):
            mends.add("rows of totals, left out", place)
            continue
        draft = drafts.setdefault(name, Draft(name))
        if split := row.get("split", "").strip():
            split = split_name(split, place)
            if draft.split not in ("", split):
                raise InputError(f"{place}: {name} is in both {draft.split} and {split}; keep a video in one split")
            draft.split = split
        start, end = _time(row["start"], place) or 0.0, _time(row["end"], place)
        if (name, start, end) not in segments:
            segments[name, start, end] = DraftSegment(place, str(len(draft.segments)), start, end)
            draft.segments.append(segments[name, start, end])
        if (end is None) != (not row["start"].strip()):
            mends.add("rows with one blank time, read as the video's start or end", place)
        segments[name, start, end].sentences.append(row["sentence"])
    return list(drafts.values())


def _time(cell: str, place: str) -> float | None:
    try:
        return parse_time(cell) if cell.strip() else None
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
