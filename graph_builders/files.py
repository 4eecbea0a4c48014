"""Writing a file so that a crash leaves the old one or the new one, and never a part."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from graph_builders.checksums import checksum


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write. It becomes `path`, whole, if the block ends without an error.

    An error of the file system names `path`, never the temporary path.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # The name is short however long `path` is, and the same each time, so a rerun replaces what a killed process left.
    temporary = path.with_name(f".{checksum(os.fsencode(path.name))}.partial{path.suffix[:16]}")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        # A full disk's error names no file. One that names another file is not about this one.
        if temporary.name in str(error) or (error.errno and error.filename is None):
            reason = os.strerror(error.errno) if error.errno else "cannot be written"
            raise OSError(error.errno, reason, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    """Write a file, all or nothing."""
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, all or nothing."""
    write_bytes(path, text.encode("utf-8", errors="backslashreplace"))


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    """Write JSON, all or nothing."""
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")
