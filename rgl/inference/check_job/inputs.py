"""The captions of a job, each with the photo or video that it names."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from rgl.captions import CaptionRecord, read_caption_records
from rgl.core.errors import InputError
from rgl.data.annotation.sources import VideoFolder
from rgl.inference.check_job.results import CheckResult
from rgl.media import MEDIA_SUFFIXES, is_path

# 42, 000000000042 and COCO_val2014_000000000042 are one photo.
_NUMBER = re.compile(r"(?:coco_[a-z]+\d{4}_)?0*(\d+)", re.IGNORECASE)


class Task(NamedTuple):
    """A caption to check, and its file. One whose file was not found has no path, and its result has the error."""

    result: CheckResult
    path: Path | None


class MediaFolder(VideoFolder):
    """Also finds a numbered file whatever zeros or COCO prefix its name has, and one whose path has backslashes."""

    def find(self, name: str) -> Path:
        try:
            return super().find(name.replace("\\", "/"))
        except InputError as error:
            if ": could be " in str(error):
                raise
        wanted = PurePosixPath(name.replace("\\", "/"))
        files = self._by_number.get(_number(wanted), [])
        if wanted.parent.name:  # A file of the same number in another folder is another file.
            files = [path for path in files if path.parent.name == wanted.parent.name]
        if not files:
            raise InputError(f"{name}: there is no such photo or video in {self.folder}; check the name and the folder")
        if len(files) > 1:
            raise InputError(f"{name}: could be {files[0]} or {files[1]}; write its whole path in the captions")
        return files[0]

    @cached_property
    def _by_number(self) -> dict[str | None, list[Path]]:
        files: dict[str | None, list[Path]] = defaultdict(list)
        for path in (path for paths in self._by_stem.values() for path in paths):
            if (number := _number(PurePosixPath(path.name))) is not None:
                files[number].append(path)
        return files


def read_tasks(captions: Any, media: Path) -> list[Task]:
    """Each caption in the input's order. `media` is a folder, or the one file that all the captions are about."""
    # A video that is listed with no segment has no caption. A row whose caption is null has an empty one.
    records = [record for record in read_caption_records(captions) if record.segment is not None]
    if not records:
        raise InputError(f"{captions if is_path(captions) else 'the captions'}: holds no caption; check the file")
    if os.path.isdir(media):  # noqa: PTH112 (Path.is_dir raises for too long a name)
        folder, found = media, _find_all(records, MediaFolder(media))
    elif os.path.isfile(media):  # noqa: PTH113
        folder, found = media.parent, {record.media: media for record in records}
        if len(found) > 1:
            raise InputError(
                f"{media}: is one file, but the captions name {len(found)}; give their folder as the media"
            )
    else:
        raise InputError(f"{media}: does not exist; give the folder that holds the photos and videos")
    return [_task(record, text, found[record.media], folder) for record in records for text in record.texts or ("",)]


def _find_all(records: Iterable[CaptionRecord], folder: MediaFolder) -> dict[str, Path | str]:
    """Each name's file, or else the message that says why it has none."""
    found: dict[str, Path | str] = {}
    for record in records:
        if record.media not in found:
            try:
                found[record.media] = folder.find(record.media or record.require_id())
            except InputError as error:
                if not record.media:
                    raise
                found[record.media] = str(error)
    if not any(isinstance(path, Path) for path in found.values()):
        others = f" (none of the {len(found):,} files is found)" if len(found) > 1 else ""
        raise InputError(f"{next(iter(found.values()))}{others}")
    return found


def _task(record: CaptionRecord, text: str, found: Path | str, folder: Path) -> Task:
    if isinstance(found, str):
        return Task(
            CheckResult(record.id or record.media, record.media, text, record.start, record.end, error=found), None
        )
    file = (found.relative_to(folder) if found.is_relative_to(folder) else found).as_posix()
    return Task(CheckResult(record.id or file, file, text, record.start, record.end), found)


def _number(name: PurePosixPath) -> str | None:
    match = _NUMBER.fullmatch(name.stem if name.suffix.lower() in MEDIA_SUFFIXES else name.name)
    return match[1] if match else None
