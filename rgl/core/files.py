"""Reading text as people save it, and writing files that a crash cannot tear."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rgl.core.errors import InputError

LOCK_FILE = ".lock"


def read_text(path: Path) -> str:
    """A text file in UTF-8, UTF-16, UTF-32 or Windows-1252, with every line ending as `\\n`."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise InputError(f"{path}: is not a text file; give text saved as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: Path) -> Any:
    """A JSON file's value. JSON Lines give the list of their values."""
    text = read_text(path)
    decoder, values, place = json.JSONDecoder(object_pairs_hook=partial(_without_repeats, path)), [], 0
    try:
        while True:
            while place < len(text) and text[place].isspace():
                place += 1
            if place == len(text):
                break
            value, place = decoder.raw_decode(text, place)
            values.append(value)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}, column {error.colno}: {error.msg}; mend the JSON") from error
    except InputError:
        raise
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: its JSON nests too deeply or has too long a number; check the file") from error
    if not values:
        raise InputError(f"{path}: is empty; give a JSON file")
    return values[0] if len(values) == 1 else values


def _without_repeats(path: Path, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        for key, value in pairs:
            if values[key] != value:
                raise InputError(f"{path}: gives the key {key!r} twice, with different values; remove one")
    return values


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write. It becomes `path`, whole, if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.stem}.partial{path.suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes) -> None:
    """Write a file, all or nothing."""
    try:
        with replacing(path) as temporary:
            temporary.write_bytes(data)
    except OSError as error:  # A full disk's error names no file.
        raise OSError(error.errno, error.strerror, str(path)) from error


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, all or nothing."""
    write_bytes(path, text.encode("utf-8", errors="backslashreplace"))


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    """Write JSON, all or nothing."""
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Make `folder` and hold it against other writers. The system frees the lock when its holder dies."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made ({error.strerror}); choose another folder") from error
    lock = FileLock(folder / LOCK_FILE)
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"{folder}: another process is writing here; wait for it, or choose another folder") from error
    try:
        yield
    finally:
        lock.release()
