"""Tables with a row for each caption: a file or an id, a caption, and optionally start, end and split."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rgl.captions.columns import Columns, find_columns
from rgl.captions.record import CaptionRecord, OnRepair, cell_id
from rgl.captions.times import parse_time
from rgl.core.errors import InputError

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 30
_USUAL_ORDER = ["file", "start", "end", "sentence"]
_TOTALS = ("total", "totals", "sum")
_TIME_LIKE = re.compile(r"\s*[\d.,:]*\d\s*")
_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9]\d{0,2},\d{3}")


class Header(NamedTuple):
    """A table's delimiter, and the line and cells of its column names. The line is 0 in a table that has none."""

    delimiter: str
    line: int
    cells: list[str]

    @property
    def columns(self) -> Columns:
        """What the names mean."""
        return find_columns(tuple(self.cells))


def find_header(path: Path, text: str, fewest_columns: int) -> Header | None:
    """The row near the top that has the most known column names, or None if the text is not such a table."""
    rows: list[Header] = []
    for delimiter in _DELIMITERS:
        with suppress(InputError):  # With the wrong delimiter, quotation marks need not pair up.
            for line, cells in islice(_rows(path, text[:100_000], delimiter), _ROWS_ABOVE_HEADER):
                rows.append(Header(delimiter, line, cells))
    best = max(rows, key=lambda row: (row.columns.count, -row.line, len(row.cells)), default=None)
    if best is not None and best.columns.count >= 2:
        return best
    for delimiter, line, cells in rows:
        if line == rows[0].line and len(cells) == 4 and all(map(_TIME_LIKE.fullmatch, cells[1:3])):
            return Header(delimiter, 0, _USUAL_ORDER)
    return best if best is not None and best.columns.count >= fewest_columns else None


def read_table(path: Path, text: str, header: Header, on_repair: OnRepair) -> Iterator[CaptionRecord]:
    """A record for each row below the header."""
    columns, delimiter = header.columns, header.delimiter
    if not columns.texts:
        raise InputError(f'{path}, line {header.line}: has no column "sentence"; name the captions sentence or caption')
    columns.check(f"{path}, line {header.line}")
    for line, cells in _rows(path, text, delimiter):
        if line <= header.line or cells == header.cells or _is_comment(cells, header):
            continue
        place = f"{path}, line {line}"
        row = dict(enumerate(cell.strip() for cell in _fitted(place, cells, header, on_repair)))
        name, file, start, end, split = (
            "" if at is None else row[at]
            for at in (columns.key, columns.file, columns.start, columns.end, columns.split)
        )
        texts = tuple(row[at] for at in columns.texts if row[at]) or ("",)
        if name.lower().rstrip(":") in _TOTALS and not any(map(str.isalpha, texts[0])):
            on_repair("rows of totals, left out", place)
            continue
        if columns.key is not None and not (name or file):
            raise InputError(f"{place}: names no file; fill it in on every row")
        times = _time(start, delimiter, place), _time(end, delimiter, place)
        yield CaptionRecord(cell_id(name or file), texts, place, file, *times, split=split)


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the number of its first line."""
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line:
                # A cell may hold line breaks, but one whose quotation mark is never closed swallows the next rows.
                next(csv.reader(lines[line - 1 : reader.line_num], reader.dialect, strict=True))
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: the sentence runs on into the next rows; close its quotation marks"
        ) from error


def _is_comment(cells: list[str], header: Header) -> bool:
    """A comment may hold the delimiter, and a file's name or a caption may begin with `#` too."""
    if not cells[0].startswith("#"):
        return False
    if 0 in header.columns.texts:
        return len(cells) < len(header.cells)
    return cells[0].lstrip("#")[:1] in ("", " ") or len(cells) < len(header.cells) or not any(cells[1:])


def _fitted(place: str, cells: list[str], header: Header, on_repair: OnRepair) -> list[str]:
    """A row with one cell for each column. Spare cells are the pieces of a caption, if that is the last column."""
    columns, count, delimiter = header.columns, len(header.cells), header.delimiter
    if len(cells) < min(2, count) or len(cells) <= max(at or 0 for at in (columns.key, columns.start, columns.end)):
        raise InputError(f"{place}: has {len(cells)} of the {count} columns; complete or remove the row")
    while len(cells) > count and not cells[-1].strip():
        cells.pop()
    if len(cells) <= count:
        return cells + [""] * (count - len(cells))
    if columns.texts != (count - 1,) or _TIME_LIKE.fullmatch(cells[count - 1]):
        raise InputError(
            f"{place}: has {len(cells)} cells for {count} columns; put quotation marks around cells with {delimiter!r}"
        )
    on_repair("sentences that hold the delimiter without quotation marks, joined again", place)
    return [*cells[: count - 1], f"{delimiter} ".join(cells[count - 1 :])]


def _time(cell: str, delimiter: str, place: str) -> float | None:
    if delimiter != ";" and _THOUSANDS_OR_DECIMAL.fullmatch(cell):
        raise InputError(f"{place}: {cell} has two meanings; write {cell.replace(',', '.')} or {cell.replace(',', '')}")
    return parse_time(cell, place) if cell else None
