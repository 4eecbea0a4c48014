"""Text with a caption on each line, alone or after an id, as in Flickr's token files."""

import re
from collections.abc import Iterator
from pathlib import Path

from rgl.captions.record import LAYOUTS, CaptionRecord, cell_id
from rgl.captions.rows import texts_in
from rgl.core.errors import InputError
from rgl.media import MEDIA_SUFFIXES

_SUFFIX = rf"\.(?:{'|'.join(suffix[1:] for suffix in sorted(MEDIA_SUFFIXES))})"
_FILE = rf'[^,;|\t"]+?{_SUFFIX}'
_ID_AND_CAPTION = re.compile(
    rf"""\s*"?(?:
        (?P<file>{_FILE}) (?:\#\d+)? "?\ *(?=[,;|\t])              # my dog.jpg#0<TAB>
      | (?P<short_file>[^\s,;|"]+{_SUFFIX}) (?:\#\d+)? (?=[ :])    # dog.jpg#0 and a space
      | (?P<word>[^\s,;|"]+?) (?:\#\d+)? "?(?=\t)                  # any word, before a tab
      | (?!\d+,\d{{3}}\b) (?P<code>(?=[\w-]*\d)[\w.+-]+) "?(?=[,;|])  # 7, or video7, but not "1,000 people"
      | (?P<number>\d+) (?=[.):]\s)                                # a numbered list
    ) (?P<delimiter>.) (?P<text>.*)""",
    re.VERBOSE | re.IGNORECASE,
)
_CAPTION_AND_ID = re.compile(
    rf'(?P<text>.*)(?P<delimiter>[;|\t]|,(?! ))"?(?P<file>{_FILE})(?:#\d+)?"?\s*', re.IGNORECASE
)
_ID_GROUPS = ("file", "short_file", "word", "code", "number")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def read_lines(path: Path, text: str, *, needs_ids: bool) -> Iterator[CaptionRecord]:
    """A record for each line that is not blank. If most lines have an id, all must."""
    lines = [(f"{path}, line {at}", line) for at, line in enumerate(text.split("\n"), 1) if line.strip().strip(",;|")]
    for pattern in (_ID_AND_CAPTION, _CAPTION_AND_ID):
        matches = [pattern.fullmatch(line) for _, line in lines]
        if sum(map(bool, matches)) > len(lines) / 2:
            return _with_ids(lines, matches)
    if needs_ids:
        raise InputError(f"{path}: has no header with known column names, such as file and caption; {LAYOUTS}")
    return (CaptionRecord("", (line.strip(),), place) for place, line in lines)


def _with_ids(lines: list[tuple[str, str]], matches: list[re.Match[str] | None]) -> Iterator[CaptionRecord]:
    """`dog.jpg#0<TAB>caption`, or any other id and delimiter. The rest of the line is the caption."""
    if all(_has_more_columns(match) for match in matches if match):
        raise InputError(f"{lines[0][0]}: has more than an id and a caption; add a header that names the columns")
    for (place, line), match in zip(lines, matches, strict=True):
        if line.startswith("# "):
            continue
        if match is None:
            raise InputError(f"{place}: has no id, though most lines do; add one, or remove the line")
        name = next(filter(None, map(match.groupdict().get, _ID_GROUPS)))
        yield CaptionRecord(cell_id(name), texts_in(_caption(match), place), place)


def _caption(match: re.Match[str]) -> str:
    text = match["text"].strip().rstrip(match["delimiter"] if match["delimiter"] in ",;|" else "").strip()
    return quoted[1].strip().replace('""', '"') if (quoted := _QUOTED.fullmatch(text)) else text


def _has_more_columns(match: re.Match[str]) -> bool:
    """In a sentence, a comma or a semicolon is followed by a space or lies within a number. Between cells it is not."""
    delimiter, text = match["delimiter"], _QUOTED.sub("quoted", match["text"].strip())
    if delimiter in ",;":
        return bool(re.search(rf"^[\d.]+{delimiter}(?!\d{{3}}\b)|\D{delimiter}[^\s{delimiter}]", text))
    if delimiter == " ":
        return bool(re.match(r"\d[\d.:]* +\d[\d.:]*[ #]", text))  # A start and an end.
    return delimiter in "\t|" and delimiter in text.rstrip(delimiter)
