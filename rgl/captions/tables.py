"""Tables with a row for each caption: a file or an id, a caption, and optionally start, end and split."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rgl.captions.columns import Columns, find_columns
from rgl.captions.record import CaptionRecord, OnRepair, cell_id
from rgl.captions.rows import check_ignored_numbers, read_row
from rgl.core.errors import InputError

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 30
_USUAL_ORDER = ["file", "start", "end", "sentence"]
_TOTALS = ("total", "totals", "sum")
_TIME_LIKE = re.compile(r"\s*[\d.,:]*\d\s*")
_SPACE_AFTER_QUOTE = re.compile(r'(?<=") +(?=[,;|\t]|$)')
# A comma with no space after it, or one that follows an id or a file's name.
_ROW_LIKE = r"\D,\S|^[\w-]*\d[\w-]*,(?!\d{3}\b)|\.\w\w\w\w? ?,"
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


def read_table(path: Path, text: str, header: Header, on_repair: OnRepair) -> list[CaptionRecord]:
    """A record for each row below the header."""
    columns, delimiter = header.columns, header.delimiter
    if not columns.texts:
        names = ", ".join(repr(name[:40]) for name in header.cells[:8])
        raise InputError(
            f'{path}, line {header.line}: has no column "sentence" among {names}; rename the captions\' one'
        )
    rows, records = [], []
    for line, cells in _rows(path, text, delimiter):
        if line <= header.line or cells == header.cells or _is_comment(cells, header):
            continue
        place = f"{path}, line {line}"
        row = [cell.strip() for cell in _fitted(place, cells, header, on_repair)]
        name = "" if columns.key is None else row[columns.key]
        if name.lower().rstrip(":") in _TOTALS and not any(map(str.isalpha, row[columns.texts[0][0]])):
            on_repair("rows of totals, left out", place)
            continue
        for cell in (row[at] for at in columns.starts + columns.ends if delimiter != ";"):
            if _THOUSANDS_OR_DECIMAL.fullmatch(cell):
                meanings = f"{cell.replace(',', '.')} or {cell.replace(',', '')}"
                raise InputError(f"{place}: {cell} has two meanings; write {meanings}")
        record = read_row(columns, row, place)
        if columns.key is not None and not record.media:
            raise InputError(f"{place}: names no file; fill it in on every row")
        texts = tuple(filter(None, record.texts)) or ("",)
        records.append(replace(record, id=cell_id(record.id), file=cell_id(record.file), texts=texts))
        rows += [row] if record.end is None and columns.others[1:] else []
    check_ignored_numbers(columns, rows, f"{path}, line {header.line}")
    return records


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the number of its first line.

    Most files with tabs or bars are written without quoting, so there a mark that quotes no cell is part of the text.
    """
    lines, first = io.StringIO(text).readlines(), 0
    while first < len(lines):
        cells, count = _quoted_row(lines, first, delimiter)
        if not count:
            line, count = lines[first].rstrip("\n"), 1
            if delimiter in ",;" and (line.count('"') % 2 or line.startswith('"')):
                raise InputError(
                    f"{path}, line {first + 1}: the sentence runs on past its quotation marks; close them, "
                    "and double any within it"
                )
            cells = [cell.removeprefix(" ") for cell in line.split(delimiter)]
        if any(cell.strip() for cell in cells):
            yield first + 1, cells
        first += count


def _quoted_row(lines: list[str], first: int, delimiter: str) -> tuple[list[str], int]:
    """The cells of a row as CSV quotes them, and its number of lines; 0 if it is not quoted so."""
    trimmed = (_SPACE_AFTER_QUOTE.sub("", lines[at]) for at in range(first, len(lines)))
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return [], 0
    # A cell may hold line breaks, but not rows: two stray quotation marks would swallow all those between them.
    inner = (line for cell in cells for line in cell.split("\n")[1:])
    row_like = rf"[{delimiter}]" if delimiter in "\t|" else _ROW_LIKE.replace(",", delimiter)
    swallows = any(re.search(row_like, line) and line.lstrip()[0] not in "\"'" for line in inner if line.strip())
    return cells, 0 if swallows else reader.line_num


def _is_comment(cells: list[str], header: Header) -> bool:
    """A comment may hold the delimiter, and a file's name or a caption may begin with `#` too."""
    if not cells[0].startswith("#"):
        return False
    if any(0 in group for group in header.columns.texts):
        return len(cells) < len(header.cells)
    return cells[0].lstrip("#")[:1] in ("", " ") or len(cells) < len(header.cells) or not any(cells[1:])


def _fitted(place: str, cells: list[str], header: Header, on_repair: OnRepair) -> list[str]:
    """A row with one cell for each column. Spare cells are the pieces of a caption, if that is the last column."""
    columns, count, delimiter = header.columns, len(header.cells), header.delimiter
    if len(cells) < min(2, count) or len(cells) <= max((columns.key or 0, *columns.starts, *columns.ends)):
        raise InputError(f"{place}: has {len(cells)} of the {count} columns; complete or remove the row")
    while len(cells) > count and not cells[-1].strip():
        cells.pop()
    if len(cells) <= count:
        return cells + [""] * (count - len(cells))
    if columns.texts != ((count - 1,),) or _TIME_LIKE.fullmatch(cells[count - 1]):
        raise InputError(
            f"{place}: has {len(cells)} cells for {count} columns; put quotation marks around cells with {delimiter!r}"
        )
    on_repair("sentences that hold the delimiter without quotation marks, joined again", place)
    return [*cells[: count - 1], f"{delimiter} ".join(cells[count - 1 :])]
