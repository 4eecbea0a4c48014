"""The record that every layout of captions is read into."""

import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from graph_builders.scene_graph import Box
from rgl.core.errors import InputError

LAYOUTS = (
    "captions are read from {id: captions}, JSON records or a table with an id or file and a caption, "
    "COCO, Karpathy, MSR-VTT, VATEX, ActivityNet, LLaVA, Flickr token files, subtitles, and a .txt beside each file"
)
MAX_SEGMENTS = 5000
"""The most segments of one video."""

_NUMBER_FORMAT = re.compile(r"\d{1,15}\.0+|\d\.\d+[eE]\+\d\d")

# Called with the kind of a repair, in the plural, and its place in the file.
OnRepair = Callable[[str, str], None]


@dataclass(frozen=True, slots=True)
class BoxedWord:
    """An annotated word's position and class, with one of its boxes, in pixels, and that box's frame; or with none."""

    index: int
    label: str
    frame: int = 0
    box: Box | None = None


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
        tokens: The one caption's tokens, in the layout of ActivityNet-Entities; otherwise None.
        words: The annotated words among those tokens.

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
    tokens: tuple[str, ...] | None = None
    words: tuple[BoxedWord, ...] = ()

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


def checked_id(value: object, place: str) -> str:
    """The id in a JSON value."""
    if value is None or isinstance(value, bool | list | dict) or (isinstance(value, float) and math.isnan(value)):
        raise InputError(f"{place}: an id should be a number or a string; correct it")
    return plain_id(value)


def cell_id(cell: str) -> str:
    """The id in a table's cell, where pandas or a spreadsheet may have written 7 as 7.0 or 7.00E+00."""
    cell = cell.strip()
    if cell.isdecimal():
        return unicodedata.normalize("NFKC", cell)  # Full-width digits become plain, and leading zeros stay.
    return plain_id(float(cell) if _NUMBER_FORMAT.fullmatch(cell) else cell)
