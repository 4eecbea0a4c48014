"""The one rule for outputs: RGL replaces only what it wrote itself and nobody has edited since, and never an input.

MOT's text has no room for a mark, and a mark would outlive an edit. So each output's checksum is kept in the hidden
folder `.rgl` beside it, in a file that is named by the checksum of the output's name. The records hold no name and no
path, and they move with the folder. A record is written before its output, so a kill cannot make RGL disown a file.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from graph_builders.checksums import checksum
from graph_builders.files import replacing, write_text
from rgl.core.errors import InputError
from rgl.core.files import check_writable

RECORDS = ".rgl"

InputPaths = Iterable[str | os.PathLike[str] | None]


def record_of(path: Path) -> Path:
    """Where an output's checksums are kept."""
    return path.parent / RECORDS / checksum(os.fsencode(path.name))


def job_folder_of(path: Path) -> Path:
    """Where a job keeps what belongs to the file of its `--out`."""
    return record_of(path).with_suffix(".job")


def was_output(path: Path) -> bool:
    """Whether RGL has written a file of this name, whatever became of it."""
    return record_of(path).exists() or job_folder_of(path).exists()


def make_records_folder(path: Path) -> None:
    """Make the folder of an output's record, so that whoever may write beside the output may write there too."""
    with suppress(FileExistsError):
        (path.parent / RECORDS).mkdir(parents=True)
        with suppress(OSError):  # Some file systems have no permissions.
            shutil.copymode(path.parent, path.parent / RECORDS)


def is_written_by_rgl(path: Path) -> bool:
    """Whether a file is exactly as RGL wrote it."""
    return _recorded_checksum(path) is not None


def check_outputs(outputs: Iterable[Path | None], inputs: InputPaths = (), overwrite: bool = False) -> None:
    """Refuse, before any work, files that cannot be written or must not be replaced. Nothing is changed."""
    paths = [path for path in outputs if path is not None]
    check_apart(paths, inputs)
    # One trial shows that a folder can be written, and the longest name that every name fits.
    for path in {path.parent: path for path in sorted(paths, key=lambda path: len(os.fsencode(path.name)))}.values():
        check_writable(path)
    for path in paths:
        check_replaceable(path, overwrite)


def check_apart(outputs: Iterable[Path], inputs: InputPaths) -> None:
    """Refuse an output that is an input or another output, however either is spelt or linked to."""
    taken = {_identity(path): f"is the input {path}, which is never replaced" for path in inputs if path is not None}
    for path in outputs:
        if (identity := _identity(path)) in taken:
            raise InputError(f"{path}: {taken[identity]}; choose another name for the output")
        taken[identity] = "would be written twice"


def check_replaceable(path: Path, overwrite: bool) -> None:
    """Refuse a file that is the user's, unless `overwrite` is given. An empty file has nothing to lose."""
    if not os.path.lexists(path):
        return
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is a {'folder' if path.is_dir() else 'device or a pipe'}; give the name of a file")
    if overwrite or (not path.is_symlink() and path.stat().st_size == 0) or is_written_by_rgl(path):
        return
    reason = "has been changed since RGL wrote it" if record_of(path).exists() else "exists, and RGL did not write it"
    raise InputError(f"{path}: {reason}; choose another name, or give --overwrite to replace it")


@contextmanager
def writing_output(path: Path, inputs: InputPaths = (), overwrite: bool = False) -> Iterator[Path]:
    """A temporary path to write. It becomes `path`, whole, if the rule allows it and the block ends without error."""
    check_apart([path], inputs)
    check_replaceable(path, overwrite)
    with replacing(path) as temporary:
        yield temporary
        make_records_folder(path)
        write_text(record_of(path), f"{checksum(temporary)} {_recorded_checksum(path) or ''}\n")


def write_output_text(path: Path, text: str, inputs: InputPaths = (), overwrite: bool = False) -> None:
    """Write UTF-8 text as an output."""
    with writing_output(path, inputs, overwrite) as temporary:
        temporary.write_bytes(text.encode("utf-8", errors="backslashreplace"))


def write_output_json(path: Path, value: Any, overwrite: bool = False, indent: int | None = 1) -> None:
    """Write JSON as an output."""
    text = json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False) + "\n"
    write_output_text(path, text, overwrite=overwrite)


def _recorded_checksum(path: Path) -> str | None:
    """A file's checksum, if its record has it. A link is never RGL's."""
    with suppress(OSError):
        recorded = record_of(path).read_bytes().split()
        if not path.is_symlink() and path.is_file() and (found := checksum(path)).encode() in recorded:
            return found
    return None


def _identity(path: str | os.PathLike[str]) -> object:
    """A value that is equal for all names of one file, whether or not the file exists yet."""
    try:
        # `new/../photo.jpg` has no status until the folder `new` is made, so the name is resolved first.
        status = os.stat(real := os.path.realpath(path))  # noqa: PTH116
    except OSError:
        return real
    except ValueError:  # An id that cannot be a path.
        return path
    return (status.st_dev, status.st_ino) if status.st_ino else real
