"""How a caption finds its photo or video. A missing file is never replaced by one that only resembles it."""

import os
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from rgl.captions.reader import read_caption_records
from rgl.captions.record import CaptionRecord
from rgl.core.errors import InputError
from rgl.core.progress import note
from rgl.media import MEDIA_SUFFIXES, PHOTO_SUFFIXES, media_files

_NUMBERED = re.compile(r"(?P<release>coco_[a-z]+\d{4}_)?(?P<digits>[0-9]+)")
_COCO_DIGITS = 12
_SPLIT = re.compile(r"train(?:ing)?|val(?:id|idation)?|test(?:ing)?|dev|\d+")
_ANIMATIONS = (".gif", ".webp", ".avif")  # These may be photos or videos.


class PairedCaption(NamedTuple):
    """A caption with its photo or video.

    Attributes:
        id: What the captions call the photo or video.
        file: Its path within the folder or, if it was not found, its name as the captions give it.
        text: The caption.
        start: The caption's start in seconds, or None.
        end: Its end, or None.
        path: The file, or None if it was not found.
        error: Why it was not found.

    Example:
        >>> from rgl.captions import PairedCaption
        >>> PairedCaption("7", "7.jpg", "A dog.", None, None, None, "7.jpg: is not there").path is None
        True
    """

    id: str
    file: str
    text: str
    start: float | None
    end: float | None
    path: Path | None
    error: str = ""


class MediaFolder:
    """Finds photos and videos in and under a folder, by the names that captions give them.

    Args:
        folder: Where they lie.

    Example:
        >>> from pathlib import Path
        >>> from rgl.captions import MediaFolder
        >>> Path("000000000042.jpg").touch()
        >>> MediaFolder(Path()).find("42").name
        '000000000042.jpg'
    """

    def __init__(self, folder: Path) -> None:
        if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises for too long a name)
            raise InputError(f"{folder}: is not a folder; give the folder that holds the photos and videos")
        self.folder = folder

    def find(self, name: str, *, timed: bool = False) -> Path:
        """Find the one file that a name fits.

        Args:
            name: A path, a file's name or an id. Letter case, ActivityNet's `v_`, an id's leading zeros and the suffix
                may differ, but a photo never stands for a video, nor a file for its namesake in another folder.
            timed: Whether the caption has times, so that a name with no suffix is a video's.

        Returns:
            The file's path.
        """
        if "://" in name:
            name = unquote(name.rpartition("/")[2])
        for spelling in (name, name.replace("\\", "/")):
            if os.path.isfile(self.folder / spelling):  # noqa: PTH113
                return self.folder / spelling
        wanted = PurePosixPath(name.replace("\\", "/"))
        alike = self._by_key.get(_key(wanted), [])
        files = [path for path in alike if _is_named(path, wanted, timed) and self._lies_in(path, wanted.parent)]
        for same in (str, _folded):
            files = [path for path in files if same(wanted.name) in (same(path.name), same(path.stem))] or files
        if not files:
            other = f" ({alike[0].relative_to(self.folder)} is another file)" if alike else ""
            raise InputError(
                f"{name}: there is no such photo or video in {self.folder}{other}; check the name and the folder"
            )
        if len(files) > 1:
            raise InputError(f"{name}: could be {files[0]} or {files[1]}; write its whole path in the captions")
        return files[0]

    @cached_property
    def _by_key(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for path in media_files(self.folder):
            files[_key(PurePosixPath(path.name))].append(path)
        return files

    def _lies_in(self, path: Path, folders: PurePosixPath) -> bool:
        """Whether a file's folders end as those of a name do. Further up they may differ, as data sets get moved."""
        named = [_folded(part) for part in folders.parts if part not in ("/", "..") and not part.endswith(":")]
        depth = max(len(path.relative_to(self.folder).parts) - 1, 1)
        for parent in (Path(os.path.abspath(path.parent)), path.parent.resolve()):  # noqa: PTH100 (it keeps links)
            pairs = zip(reversed(named), map(_folded, reversed(parent.parts)), strict=False)
            # train/images is not val/images, and cam1/frames is not cam2/frames.
            if all(
                theirs == ours or (level >= depth and _SPLIT.sub("#", theirs) != _SPLIT.sub("#", ours))
                for level, (theirs, ours) in enumerate(pairs)
            ):
                return True
        return False


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _stem(name: PurePosixPath) -> str:
    return _folded(name.stem if name.suffix.lower() in MEDIA_SUFFIXES else name.name).removeprefix("v_")


def _key(name: PurePosixPath) -> str:
    """What all the names that might be of one file have in common."""
    return numbered["digits"].lstrip("0") if (numbered := _NUMBERED.fullmatch(_stem(name))) else _stem(name)


def _is_named(path: Path, wanted: PurePosixPath, timed: bool) -> bool:
    suffix, is_photo = wanted.suffix.lower(), path.suffix.lower() in PHOTO_SUFFIXES
    if suffix not in MEDIA_SUFFIXES:
        if timed and is_photo and path.suffix.lower() not in _ANIMATIONS:
            return False
    elif is_photo != (suffix in PHOTO_SUFFIXES):
        return False
    ours, theirs = (_NUMBERED.fullmatch(_stem(name)) for name in (PurePosixPath(path.name), wanted))
    if not (ours and theirs) or ours[0] == theirs[0] or (suffix not in MEDIA_SUFFIXES and not theirs["release"]):
        return True
    # COCO's release of 2017 dropped the prefix. Any other difference in a file's name makes it another file.
    return len(ours["digits"]) == len(theirs["digits"]) == _COCO_DIGITS and not (ours["release"] and theirs["release"])


def pair_captions(captions: Any, media: str | os.PathLike[str] | None = None) -> list[PairedCaption]:
    """Read captions, and find the photo or video of each. It is an error if none is found.

    Args:
        captions: A file or a folder of captions, or the value that a JSON file would hold.
        media: The folder of the photos and videos, or the one file that all the captions are about. By default it is
            the captions' folder.

    Returns:
        Each caption, in the input's order.

    Example:
        >>> from pathlib import Path
        >>> from rgl.captions import pair_captions
        >>> Path("dog.jpg").touch()
        >>> [(caption.file, caption.text) for caption in pair_captions({"dog": "A dog runs."}, ".")]
        [('dog.jpg', 'A dog runs.')]
    """
    source = Path(captions) if isinstance(captions, str | os.PathLike) else None
    repairs: dict[str, list[str]] = defaultdict(list)
    records = read_caption_records(captions, on_repair=lambda kind, place: repairs[kind].append(place))
    # A video that is listed with no segment has no caption. A row whose caption is null has an empty one.
    if not (records := [record for record in records if record.segment is not None]):
        raise InputError(f"{source or 'the captions'}: holds no caption; check the file")
    for kind, places in repairs.items():
        note(f"rgl: {kind}: {len(places):,} (first: {places[0]})")
    if media is None:
        media = Path() if source is None else source if source.is_dir() else source.parent
    if os.path.isdir(media):  # noqa: PTH112
        folder, found = Path(media), _find_all(records, MediaFolder(Path(media)))
    elif not os.path.isfile(media):  # noqa: PTH113
        raise InputError(f"{media}: does not exist; give the folder that holds the photos and videos")
    elif (count := len({record.media for record in records})) > 1:
        raise InputError(f"{media}: is one file, but the captions name {count}; give their folder as the media")
    else:
        folder, found = Path(media).parent, [Path(media)] * len(records)
    return [
        _paired(record, text, path, folder)
        for record, path in zip(records, found, strict=True)
        for text in record.texts or ("",)
    ]


def _find_all(records: list[CaptionRecord], folder: MediaFolder) -> list[Path | str]:
    """Each record's file, or else the message that says why it has none."""
    keys = [(record.media or record.require_id(), bool(record.end)) for record in records]
    found: dict[tuple[str, bool], Path | str] = {}
    for name, timed in dict.fromkeys(keys):
        try:
            found[name, timed] = folder.find(name, timed=timed)
        except InputError as error:
            found[name, timed] = str(error)
    if not any(isinstance(path, Path) for path in found.values()):
        more = ", ".join(name for name, _ in list(found)[1:3]) + ", ..." * (len(found) > 3)
        others = f" (none of the {len(found):,} files is found; the others are {more})" if more else ""
        raise InputError(f"{found[keys[0]]}{others}")
    return [found[key] for key in keys]


def _paired(record: CaptionRecord, text: str, found: Path | str, folder: Path) -> PairedCaption:
    if isinstance(found, str):
        return PairedCaption(record.id or record.media, record.media, text, record.start, record.end, None, found)
    file = (found.relative_to(folder) if found.is_relative_to(folder) else found).as_posix()
    return PairedCaption(record.id or file, file, text, record.start, record.end, found)
