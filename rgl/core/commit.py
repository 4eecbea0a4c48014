"""Changing several entries of a folder at once, so that a crash leaves all the old ones or all the new.

The new entries are written aside. One rename then makes them the truth, and they are moved into place. If that is cut
short, `current` still finds them, and the next writer ends the move.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_STAGED = ".staged"
_COMMITTED = ".committed"


def current(folder: Path, name: str) -> Path:
    """Where the entry `name` of a folder is to be read."""
    waiting = folder / _COMMITTED / name
    return waiting if waiting.exists() else folder / name


@contextmanager
def committing(folder: Path) -> Iterator[Path]:
    """An empty folder to fill. Its entries replace their namesakes in `folder` if the block ends without an error."""
    settle(folder)
    staged = folder / _STAGED
    staged.mkdir(parents=True)
    try:
        yield staged
        for path in staged.rglob("*"):
            if path.is_file():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
        staged.rename(folder / _COMMITTED)
    finally:
        settle(folder)


def settle(folder: Path) -> None:
    """End a change that was committed, and drop one that was not."""
    remove(folder / _STAGED)
    if (committed := folder / _COMMITTED).is_dir():
        for path in list(committed.iterdir()):
            if path.is_dir():
                remove(folder / path.name)
            path.replace(folder / path.name)
        committed.rmdir()


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def copy(source: Path, target: Path) -> None:
    """Copy a file or a folder without its permissions: a copy of a read-only original must be replaceable."""
    if source.is_dir():
        target.mkdir()
        for path in source.iterdir():
            copy(path, target / path.name)
    else:
        shutil.copyfile(source, target)
