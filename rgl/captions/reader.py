"""Telling which layout a file of captions has, by its contents."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from rgl.captions.folders import named_files, read_sidecar
from rgl.captions.json_layouts import read_json_layout
from rgl.captions.lines import read_lines
from rgl.captions.record import CaptionRecord, OnRepair
from rgl.captions.subtitles import is_subtitles, read_subtitles
from rgl.captions.tables import find_header, read_table
from rgl.core.errors import InputError
from rgl.core.files import COLOUR_CODE, parse_json, read_text, read_zipped_json

_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[\]{"])')
# Text that was copied from a chat or a README together with its code fence.
_FENCE = re.compile(r"\A\s*```\w*(\n.*\n)```\s*\Z", re.DOTALL)
# Formats that are not read, each with its suffixes and what to do.
_FOREIGN = {
    suffix: f"is {kind}; {advice}"
    for suffixes, kind, advice in (
        (".xlsx .xls .ods .numbers", "a workbook", "save its sheet as CSV"),
        (".parquet", "a Parquet file", "save its file names and captions as CSV or JSON Lines"),
        (".arrow .feather", "an Arrow file", "save its file names and captions as CSV or JSON Lines"),
        (".tar .tgz", "a tar archive, as WebDataset's shards are", "unpack it, and give the folder"),
        (".gz .bz2 .xz .zst .7z .rar", "a compressed file", "unpack it first"),
        (".pkl .pickle .pt .npy .npz .h5 .hdf5", "a file of Python objects or arrays", "save the captions as JSON"),
        (".db .sqlite", "a database", "save its table as CSV"),
        (".doc .docx .odt .pdf", "a document", "save it as plain text in UTF-8"),
        (".yaml .yml .xml .html", "YAML, XML or HTML", "save the captions as JSON or CSV"),
        (".ass .ssa .ttml .dfxp .smi .sub .lrc .scc", "subtitles of a format that is not read", "convert it to SRT"),
    )
    for suffix in suffixes.split()
}
_FOREIGN_START = re.compile(r"\s*(?:(?P<ass>\[Script Info\])|(?P<xml><\?xml|<tt\b)|(?P<sub>\{\d+\}\{\d+\}))")


def read_caption_records(
    source: Any, name: str = "the captions", on_repair: OnRepair = lambda kind, place: None
) -> list[CaptionRecord]:
    """Read captions in any of the layouts in docs/captions.md.

    Args:
        source: The path of a file or a folder, or the value that a JSON file would hold.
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
    if not isinstance(source, str | os.PathLike):
        return list(map(_uncoloured, read_json_layout(source, name)))
    files = named_files(Path(source), on_repair)
    return [_uncoloured(record) for path, media in files.items() for record in _read_file(path, media, on_repair)]


def _uncoloured(record: CaptionRecord) -> CaptionRecord:
    """JSON escapes a terminal's colour codes, so they are still there once the file is read."""
    if not any("\x1b" in text for text in record.texts):
        return record
    return replace(record, texts=tuple(COLOUR_CODE.sub("", text) for text in record.texts))


def _read_file(path: Path, media: str, on_repair: OnRepair) -> Iterable[CaptionRecord]:
    """The records of a file. `media` names the one photo or video that it is for, if it is a sidecar."""
    suffix = path.suffix.lower()
    if suffix in _FOREIGN:
        raise InputError(f"{path}: {_FOREIGN[suffix]}")
    if suffix == ".zip":
        return read_json_layout(read_zipped_json(path), str(path))
    text = _FENCE.sub(r"\1", read_text(path))
    if foreign := _FOREIGN_START.match(text):
        raise InputError(f"{path}: {_FOREIGN[f'.{foreign.lastgroup}']}")
    if media and not is_subtitles(path, text):
        return [read_sidecar(path, text, media)]
    if suffix in (".json", ".jsonl") or _JSON_START.match(text):
        return read_json_layout(parse_json(text, path), str(path))
    if not text.strip():
        raise InputError(f"{path}: is empty, so it holds no sentence; check the file")
    if is_subtitles(path, text):
        return read_subtitles(path, text, on_repair)
    # In plain text, a line that happens to be one column's name does not make a table.
    named_as_table = suffix in (".csv", ".tsv")
    if header := find_header(path, text, fewest_columns=1 if named_as_table else 2):
        return read_table(path, text, header, on_repair)
    return read_lines(path, text, needs_ids=named_as_table)
