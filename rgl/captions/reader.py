"""Telling which layout a file of captions has, by its contents."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rgl.captions.json_layouts import read_json_layout
from rgl.captions.lines import read_lines
from rgl.captions.record import CaptionRecord, OnRepair
from rgl.captions.subtitles import is_subtitles, read_subtitles
from rgl.captions.tables import find_header, read_table
from rgl.core.errors import InputError
from rgl.core.files import parse_json, read_text, read_zipped_json

_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[\]{"])')
# Text that was copied from a chat or a README together with its code fence.
_FENCE = re.compile(r"\A\s*```\w*(\n.*\n)```\s*\Z", re.DOTALL)


def read_caption_records(
    source: Any, name: str = "the captions", on_repair: OnRepair = lambda kind, place: None
) -> list[CaptionRecord]:
    """Read captions in any of the layouts in docs/inputs.md.

    Args:
        source: A file's path, or the value that a JSON file would hold.
        name: What messages call `source`, if it is not a path.
        on_repair: Called with the kind and the place of each repair, such as leaving out a table's row of totals.

    Returns:
        The records in the source's order. An id may repeat.

    Example:
        >>> from rgl.captions import read_caption_records
        >>> rows = [{"file": "b.jpg", "caption": "A dog."}, {"file": "a.jpg", "caption": "A cat."}]
        >>> [(record.media, text) for record in read_caption_records(rows) for text in record.texts]
        [('b.jpg', 'A dog.'), ('a.jpg', 'A cat.')]
    """
    if isinstance(source, str | os.PathLike):
        return list(_read_file(Path(source), on_repair))
    return list(read_json_layout(source, name))


def json_value(path: Path) -> Any:
    """The value in a file of JSON or JSON Lines, whatever its name, or None for a file of another kind."""
    return _load(path)[1]


def _load(path: Path) -> tuple[str | None, Any]:
    """A file's text and None or, if it is JSON, None and its value."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path}: is a workbook; save its sheet as CSV")
    if suffix == ".zip":
        return None, read_zipped_json(path)
    text = _FENCE.sub(r"\1", read_text(path))
    if suffix in (".json", ".jsonl") or _JSON_START.match(text):
        return None, parse_json(text, path)
    return text, None


def _read_file(path: Path, on_repair: OnRepair) -> Iterable[CaptionRecord]:
    text, value = _load(path)
    if text is None:
        return read_json_layout(value, str(path))
    if not text.strip():
        raise InputError(f"{path}: is empty, so it holds no sentence; check the file")
    if is_subtitles(path, text):
        return read_subtitles(path, text)
    # In plain text, a line that happens to be one column's name does not make a table.
    named_as_table = path.suffix.lower() in (".csv", ".tsv")
    if header := find_header(path, text, fewest_columns=1 if named_as_table else 2):
        return read_table(path, text, header, on_repair)
    return read_lines(path, text, needs_ids=named_as_table)
