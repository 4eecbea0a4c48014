"""Checking and naming the files that a command writes for each of its inputs."""

import os
from collections.abc import Sequence
from pathlib import Path

from rgl.core.errors import InputError
from rgl.core.files import check_writable, distinct_stems


def check_folder(folder: Path | None) -> None:
    """Refuse, before any work, an output folder that cannot be written into."""
    if folder is None:
        return
    if os.path.isfile(folder):  # noqa: PTH113 (Path.is_file raises for too long a name)
        raise InputError(f"{folder}: is a file; give a folder to write into")
    try:
        check_writable(trial := folder / ".trial")
    except InputError as error:
        raise InputError(str(error).replace(str(trial), str(folder), 1)) from error


def check_outputs(report: Path | None, *folders: Path | None) -> None:
    """The same for a page and several folders. A page's name must end in .html, so that it replaces nothing else."""
    if report is not None:
        if os.path.isdir(report) or report.suffix.lower() not in (".html", ".htm"):  # noqa: PTH112
            raise InputError(f"{report}: is no name for a page; give --report a file that ends in .html")
        check_writable(report)
    for folder in folders:
        check_folder(folder)


def output_stems(files: Sequence[Path]) -> list[str]:
    """A name for each file's outputs."""
    return distinct_stems(file.stem for file in files)
