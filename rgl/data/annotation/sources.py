"""Finding the files that a source stands for: its annotation, its split file and its videos."""

import os
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

from rgl.captions.subtitles import SUBTITLE_SUFFIXES
from rgl.core.errors import InputError
from rgl.media import MEDIA_SUFFIXES, media_files

# A folder's annotation is of the first of these kinds that it holds.
ANNOTATION_SUFFIXES = ((".json", ".jsonl", ".csv", ".tsv"), SUBTITLE_SUFFIXES, (".txt", ".token"))


def find_annotation(source: Path) -> list[Path]:
    """`source` itself, or the one annotation file in that folder, or else its subtitles."""
    if not source.is_dir():
        return [source]
    paths = [p for p in sorted(source.iterdir()) if not p.name.lower().startswith((".", "readme", "licen"))]
    for suffixes in ANNOTATION_SUFFIXES:
        files = [path for path in paths if path.suffix.lower() in suffixes and not _is_split_file(path)]
        if len(files) > 1 and suffixes != SUBTITLE_SUFFIXES:
            raise InputError(f"{source}: holds {files[0].name} and {files[1].name}; give the annotation file itself")
        if files:
            return files
    raise InputError(f"{source}: holds no annotation; add a JSON file, subtitles, or a table of file and sentence")


def find_split_file(annotation: Path) -> Path | None:
    """The one `split*.json` beside the annotation, if there is any."""
    files = [path for path in sorted(annotation.parent.iterdir()) if _is_split_file(path) and path != annotation]
    if len(files) > 1:
        raise InputError(f"{annotation.parent}: holds {files[0].name} and {files[1].name}; say which split file to use")
    return files[0] if files else None


def _is_split_file(path: Path) -> bool:
    return path.name.lower().startswith("split") and path.suffix.lower() == ".json"


class VideoFolder:
    """Finds a video by its path, or else by its name in any letter case, with or without a suffix and `v_`."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: is not a folder; give the folder that holds the videos")
        self.folder = folder

    def find(self, name: str) -> Path:
        # Unlike Path.is_file, this is false for a name that is too long.
        if os.path.isfile(self.folder / name):  # noqa: PTH113
            return self.folder / name
        wanted = PurePosixPath(_folded(name))
        files = self._by_stem.get(_stem(wanted), [])
        # Where the name has folders, a namesake in another folder is another video.
        if wanted.parent.name and not wanted.is_absolute() and ":" not in wanted.parts[0]:
            files = [path for path in files if _folded(path.parent.name) == wanted.parent.name]
        files = [path for path in files if _folded(path.name) == wanted.name] or files
        if not files:
            raise InputError(f"{self.folder / name}: there is no such video; check its name and the folder of videos")
        if len(files) > 1:
            raise InputError(f"{name}: could be {files[0]} or {files[1]}; write its whole path in the annotation")
        return files[0]

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for path in media_files(self.folder):
            files[_stem(PurePosixPath(_folded(path.name)))].append(path)
        return files


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _stem(path: PurePosixPath) -> str:
    return (path.stem if path.suffix in MEDIA_SUFFIXES else path.name).removeprefix("v_")
