"""The files of captions that a folder stands for."""

import os
import re
from collections import defaultdict
from pathlib import Path

from rgl.captions.record import CaptionRecord, OnRepair, plain_id
from rgl.captions.subtitles import SUBTITLE_SUFFIXES
from rgl.core.errors import InputError
from rgl.core.outputs import is_written_by_rgl, was_output
from rgl.media import MEDIA_SUFFIXES, media_files

_TABLE_SUFFIXES = (".json", ".jsonl", ".csv", ".tsv")
_SIDECAR_SUFFIXES = (".txt", ".caption")
CAPTION_SUFFIXES = (*_TABLE_SUFFIXES, *SUBTITLE_SUFFIXES, *_SIDECAR_SUFFIXES, ".token")
_NO_CAPTIONS = re.compile(r"\.|readme|licen[cs]e|split.*\.json$", re.IGNORECASE)
_NUMBERS = re.compile(r"[\d\s.,;eE+-]*\d[\d\s.,;eE+-]*")


def caption_files(source: Path) -> list[Path]:
    """List the files of captions that a source stands for.

    Args:
        source: A file, or a folder. A folder stands for its one JSON file or table; or else for its subtitles; or else
            for the text files beside its photos and videos; or else for all its text files.

    Returns:
        Their paths.

    Example:
        >>> from pathlib import Path
        >>> from rgl.captions import caption_files
        >>> Path("set").mkdir(); Path("set/dog.jpg").touch(); Path("set/dog.txt").touch()
        >>> [path.name for path in caption_files(Path("set"))]
        ['dog.txt']
    """
    return list(named_files(source))


def named_files(source: Path, on_repair: OnRepair = lambda kind, place: None) -> dict[Path, str]:
    """Each of `caption_files`, with the name of the one photo or video that it describes, if it is a sidecar."""
    if not os.path.isdir(source):  # noqa: PTH112 (Path.is_dir raises for too long a name)
        return {source: ""}
    paths = [path for path in sorted(source.iterdir()) if not _NO_CAPTIONS.match(path.name) and path.is_file()]
    beside = sidecars(source)
    described = {path.stem for path in beside}  # img2dataset also puts a JSON file of metadata beside each photo.
    tables = [path for path in paths if path.suffix.lower() in _TABLE_SUFFIXES and path.stem not in described]
    tables = [path for path in tables if not was_output(path)]  # Such as the summary of checking this very folder.
    if len(tables) > 1:
        raise InputError(f"{source}: holds {tables[0].name} and {tables[1].name}; give the annotation file itself")
    if files := tables or [path for path in paths if path.suffix.lower() in SUBTITLE_SUFFIXES]:
        return dict.fromkeys(files, "")
    texts = [path for path in paths if path.suffix.lower() in (*_SIDECAR_SUFFIXES, ".token") and path not in beside]
    texts = [path for path in texts if not is_written_by_rgl(path)]
    if beside:
        for path in texts:
            on_repair("text files beside no photo or video of their name, left out", str(path))
        return beside
    if not texts:
        raise InputError(
            f"{source}: holds no captions; add a table, JSON, subtitles, or a .txt for each photo or video"
        )
    return {path: path.stem if len(texts) > 1 else "" for path in texts}


def sidecars(folder: Path) -> dict[Path, str]:
    """Each `dog.txt` or `dog.jpg.txt` that lies beside a photo or video, with that file's path within the folder."""
    media: dict[str, list[Path]] = defaultdict(list)
    for path in media_files(folder):
        for name in (path, path.with_suffix("")):
            media[plain_id(name).casefold()].append(path)
    found = {}
    for path in sorted(path for path in folder.rglob("*") if path.suffix.lower() in _SIDECAR_SUFFIXES):
        # What `--mot` wrote beside a file is no caption.
        if (files := media.get(plain_id(path.with_suffix("")).casefold())) and not is_written_by_rgl(path):
            # Beside both dog.jpg and dog.mp4, the name is "dog", which is then found to be ambiguous.
            found[path] = (files[0] if len(files) == 1 else path.with_suffix("")).relative_to(folder).as_posix()
    return found


def read_sidecar(path: Path, text: str, name: str) -> CaptionRecord:
    """A caption on each line; or one caption, if the text has paragraphs or its lines break within sentences."""
    text = text.strip()
    if _NUMBERS.fullmatch(text):
        raise InputError(f"{path}: holds only numbers, as a file of boxes does; give the file of captions itself")
    lines = [line.strip() for line in text.split("\n")]
    wrapped = text[:1].isupper() and re.search(r"[^.!?\s][ \t]*\n[ \t]*[a-z]", text)
    texts = [" ".join(text.split())] if wrapped or not all(lines) else lines
    file = name if Path(name).suffix.lower() in MEDIA_SUFFIXES else ""
    return CaptionRecord(plain_id(name), tuple(texts), str(path), file)
