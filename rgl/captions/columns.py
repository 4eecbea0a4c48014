"""The names that tables give their columns, and JSON records their keys."""

import re
from dataclasses import dataclass
from functools import lru_cache

from rgl.core.errors import InputError

# Each column's names, in lower case and without punctuation. Where a file has several, the earliest here is taken.
_NAMES = {
    "id": "imageid videoid imgid cocoid clipid vid",
    "file": "file filename filepath path videofile videopath videoname imagefile imagepath imagename imgpath "
    "video clip image img photo",
    "start": "start starttime startsec startseconds starts begin from",
    "end": "end endtime endsec endseconds ends stop to",
    "split": "split subset set",
    # Often a row's own number, so these name the photo or video only where nothing else does.
    "row": "id questionid",
}
_CAPTIONS = ("sentence", "caption", "sentences", "captions", "encap", "description")
# A file may have one of these for the prompt or the truth and another for the answer, so two of them are refused.
_ANSWERS = ("text", "answer", "response", "output", "prediction", "generatedtext", "reference", "references", "raw")
_UNIT = re.compile(r"[(\[]\s*(?:s|secs?|seconds|(?:h+:)?m+:ss?)\s*[)\]]")
_OTHER_TIME = re.compile(r"(?:start|end|begin|stop)(?:time)?(?:ms|milli|frame|min|idx|index).*")


@dataclass(frozen=True)
class Columns:
    """Where a row has each thing, counting from 0, or None. `texts` has every column of captions."""

    texts: tuple[int, ...]
    id: int | None = None
    file: int | None = None
    start: int | None = None
    end: int | None = None
    split: int | None = None
    rivals: tuple[str, ...] = ()
    has_other_times: bool = False

    @property
    def key(self) -> int | None:
        """The column that names the photo or video."""
        return self.file if self.id is None else self.id

    @property
    def count(self) -> int:
        """How many of the things were found."""
        return bool(self.texts) + sum(at is not None for at in (self.key, self.start, self.end, self.split))

    def check(self, place: str, *, times: bool = True) -> None:
        """Refuse columns that leave the caption in doubt, or that give only half of a segment."""
        if self.rivals:
            both = " and ".join(map(repr, self.rivals[:2]))
            raise InputError(f'{place}: has both {both}; rename the one that holds the captions to "caption"')
        missing = [name for name, at in (("start", self.start), ("end", self.end)) if at is None]
        if times and missing and (len(missing) == 1 or self.has_other_times):
            raise InputError(f'{place}: has no column "{missing[0]}"; give start and end in seconds, or neither')


@lru_cache(maxsize=64)
def find_columns(header: tuple[str, ...]) -> Columns:
    """The known columns among these names, in any letter case and with any punctuation."""
    plain = [re.sub(r"[\W_]", "", _UNIT.sub("", name.lower())) for name in header]
    found = {
        column: next((plain.index(name) for name in names.split() if name in plain), None)
        for column, names in _NAMES.items()
    }
    row = found.pop("row")
    if found["id"] is None and found["file"] is None:
        found["id"] = row
    stems = [name.rstrip("0123456789") for name in plain]  # caption1, caption2, ...
    # "comment" is what Flickr30k's widely shared table calls its captions.
    name = next((name for name in (*_CAPTIONS, *_ANSWERS, "comment") if name in stems), None)
    rivals = tuple(header[stems.index(other)] for other in _ANSWERS if other in stems and name in _ANSWERS)
    return Columns(
        tuple(at for at, stem in enumerate(stems) if stem == name),
        rivals=rivals if len(rivals) > 1 else (),
        has_other_times=any(map(_OTHER_TIME.fullmatch, plain)),
        **found,
    )
