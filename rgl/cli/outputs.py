"""Naming the files that a command writes for each of its inputs."""

from collections.abc import Sequence
from pathlib import Path

from rgl.core.errors import InputError


def check_folder(folder: Path | None) -> None:
    """Refuse, before any work, an output folder that is a file."""
    if folder is not None and folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; give a folder to write into")


def check_outputs(report: Path | None, *folders: Path | None) -> None:
    """The same for several folders; and a page's name that is some other file's."""
    if report is not None and (report.is_dir() or report.suffix.lower() not in (".html", ".htm")):
        raise InputError(f"{report}: is no name for a page; give --report a file that ends in .html")
    for folder in folders:
        check_folder(folder)


def output_stems(files: Sequence[Path]) -> list[str]:
    """A name for each file's outputs. Files of one name, from several folders, are numbered."""
    stems: dict[str, str] = {}
    for file in files:
        stem, number = file.stem, 1
        while stem.casefold() in stems:
            number += 1
            stem = f"{file.stem}-{number}"
        stems[stem.casefold()] = stem
    return list(stems.values())
