"""The record that every layout of captions is read into."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from rgl.core.errors import InputError

LAYOUTS = (
    "captions are read from {id: captions}, JSON records or a table with an id or file and a caption, "
    "COCO, Karpathy, MSR-VTT, VATEX, ActivityNet, Flickr token files, SRT and WebVTT"
)

_NUMBER_FORMAT = re.compile(r"\d{1,15}\.0+|\d\.\d+[eE]\+\d\d")

# Called with the kind of a repair, in the plural, and its place in the file.
OnRepair = Callable[[str, str], None]


@dataclass(frozen=True, slots=True)
class CaptionRecord:
    """What one row, cue or entry of a file says about a photo, a video or a segment. Several may have the same id.

    Attributes:
        id: What predictions and references call the photo or video. It is empty where the file has only text.
        texts: The captions, as they are written. There may be none, as in a test split.
        place: The file and the line or key, with which to begin a message about this record.
        file: The name of the photo or video file, where the layout gives one apart from the id.
        start: The segment's start in seconds, or None if it is not given.
        end: Its end, or None.
        segment: The segment's key, in a layout that lists segments. It is empty where only the times tell segments
            apart, and None for a video that is listed with no segment.
        duration: The video's length in seconds as the file states it, or 0.
        split: The name of its split as the file writes it, or "".

    Example:
        >>> from rgl.captions import CaptionRecord
        >>> CaptionRecord("7", ("A dog runs.",), "captions.json", file="dog.jpg").media
        'dog.jpg'
    """

    id: str
    texts: tuple[str, ...]
    place: str
    file: str = ""
    start: float | None = None
    end: float | None = None
    segment: str | None = ""
    duration: float = 0.0
    split: str = ""

    @property
    def media(self) -> str:
        """The name under which to look for the photo or video: its file's, or else its id."""
        return self.file or self.id

    def require_id(self) -> str:
        """Refuse a record that does not say which photo or video it describes.

        Returns:
            Its id.
        """
        if not self.id:
            raise InputError(f"{self.place}: needs an id or a file name; {LAYOUTS}")
        return self.id


def plain_id(key: object) -> str:
    """Write an id as text, so that `7`, `7.0` and `" 7"` are the same id, as are the two spellings of an accent.

    Args:
        key: A number or a string.

    Returns:
        The id.

    Example:
        >>> from rgl.captions import plain_id
        >>> plain_id(7.0)
        '7'
    """
    return unicodedata.normalize("NFC", str(int(key) if isinstance(key, float) and key.is_integer() else key).strip())


def cell_id(cell: str) -> str:
    """The id in a table's cell, where pandas or a spreadsheet may have written 7 as 7.0 or 7.00E+00."""
    cell = cell.strip()
    if cell.isdecimal():
        return unicodedata.normalize("NFKC", cell)  # Full-width digits become plain, and leading zeros stay.
    return plain_id(float(cell) if _NUMBER_FORMAT.fullmatch(cell) else cell)
