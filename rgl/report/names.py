"""The names that an output gives its files. Outputs are shared, so they never say where on a computer a file lies."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePath, PureWindowsPath

# From the start of a path that is not relative to its last separator. A folder's name may hold spaces.
_ROOT = r"(?:[A-Za-z]:|~|\.\.)?[/\\]"
_FOLDERS = re.compile(rf"(?<![^\s'\"`(\[=]){_ROOT}(?:(?!: |; |[\s'\"]{_ROOT})[^\n])*[/\\]")


def relative_names(files: Iterable[str]) -> dict[str, str]:
    """A name for each file. A relative path is kept, and the others are named from the deepest folder that they share.

    Where that folder is the root or lies above the home folder, the rest would still say too much, so they get their
    bare names.
    """
    names = {file: _bare(file) if _says_where(file) else file for file in files}
    local = {file: Path(os.path.normpath(Path(file).absolute())) for file in names if _says_where(file, PurePath)}
    if len({path.anchor for path in local.values()}) == 1:
        shared = Path(os.path.commonpath([path.parent for path in local.values()]))
        if shared != shared.parent and shared not in Path("~").expanduser().parents:
            names |= {file: path.relative_to(shared).as_posix() for file, path in local.items()}
    return names


def without_folders(message: str) -> str:
    """An error's text, with each path that is not relative cut down to its last part."""
    return _FOLDERS.sub("", message)


def _says_where(file: str, style: type[PurePath] = PureWindowsPath) -> bool:
    """Windows' style reads both kinds of separator, so by default it is true of any system's absolute paths."""
    return bool(style(file).root) or ".." in style(file).parts


def _bare(file: str) -> str:
    return PureWindowsPath(file).name
