"""Reading text as people save it, checking outputs before the work, and locking a folder."""

import json
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast

from filelock import FileLock, Timeout

from rgl.core.errors import InputError

LOCK_FILE = ".lock"
COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
"""What colours text in a terminal, and stays in text that is saved from one."""
_LONGEST_STEM = 232  # A name may have 255 bytes, and a number and a suffix such as `.boxes.mp4` are added.
_MOST_ZIPPED_BYTES = 2 * 10**9


def read_text(path: Path) -> str:
    """A text file in UTF-8, UTF-16 or UTF-32, with every line ending as `\\n` and with no colour codes."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    binary = InputError(f"{path}: is not a text file, as it has NUL characters; save it as plain text in UTF-8")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        if error.encoding == "utf-8" and b"\0" in data:
            raise binary from error
        line = len((error.object[: error.start].decode(error.encoding) + ".").splitlines())
        raise InputError(
            f"{path}, line {line}: is not UTF-8 text; correct that line, or save the file as UTF-8 "
            '(in Excel, as "CSV UTF-8")'
        ) from error
    if "\0" in text:
        raise binary
    if text.startswith("{\\rtf"):
        raise InputError(f"{path}: is RTF (rich text); save it as plain text in UTF-8")
    return COLOUR_CODE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: Path) -> Any:
    """A JSON file's value. JSON Lines give the list of their values."""
    return parse_json(read_text(path), path)


def read_zipped_json(path: Path) -> Any:
    """The value of the one JSON file in a zip, such as a challenge's submission."""
    try:
        with zipfile.ZipFile(path) as archive:
            files = [file for file in archive.infolist() if file.filename.lower().endswith(".json")]
            files = [file for file in files if not file.filename.startswith("__MACOSX/")]
            if len(files) != 1 or files[0].file_size > _MOST_ZIPPED_BYTES:
                raise InputError(f"{path}: should hold one JSON file, under 2 GB; unzip it, and give the JSON file")
            return read_json(cast(Path, zipfile.Path(archive, files[0].filename)))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: cannot be unzipped ({error}); give the JSON file") from error


def parse_json(text: str, path: Path) -> Any:
    """The value of JSON or JSON Lines that were read from `path`."""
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
        where = f"{path}, line {error.lineno}, column {error.colno}"
        raise InputError(f"{where}: {_json_fault(error)}; fix the JSON") from error
    except InputError:
        raise
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: its JSON nests too deeply or has too long a number; check the file") from error
    if not values:
        raise InputError(f"{path}: is empty; give a JSON file")
    return values[0] if len(values) == 1 else values


def _json_fault(error: json.JSONDecodeError) -> str:
    """The decoder's own message, or a plainer one for the mistakes that people often make."""
    before, after = error.doc[: error.pos].rstrip()[-1:], error.doc[error.pos : error.pos + 3]
    if after.startswith(("//", "/*", "#")):
        return "JSON cannot have comments"
    if after == "```":
        return "a Markdown code fence is not part of JSON"
    if before == "," and after.startswith(("]", "}")):
        return "the last item has a comma after it"
    return error.msg


def _without_repeats(path: Path, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        for key, value in pairs:
            if values[key] != value:
                raise InputError(f"{path}: gives the key {key[:60]!r} twice, with different values; remove one")
    return values


def check_writable(path: Path) -> None:
    """Refuse, before any work, an output file that cannot be written. Nothing is changed or left behind."""
    try:
        if path.is_dir():
            raise InputError(f"{path}: is a folder; give the name of a file to write")
        target = path.parent.resolve() / path.name
        folder = next(parent for parent in target.parents if parent.exists())
        if not folder.is_dir():
            raise InputError(f"{path}: cannot be written, because {folder} is a file; choose another folder")
        # A trial under the same names tests the permissions, the names' lengths and that the disk is not full.
        with tempfile.TemporaryDirectory(".partial", ".", folder) as scratch:
            trial = scratch / target.relative_to(folder)
            trial.parent.mkdir(parents=True, exist_ok=True)
            trial.write_bytes(b"\n")
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}); choose another name or folder") from error


def distinct_stems(stems: Iterable[str]) -> list[str]:
    """Names for outputs in one folder: cut to leave room for a suffix, and numbered where several are the same."""
    names: dict[str, str] = {}
    for stem in (stem[:_LONGEST_STEM] for stem in stems):
        while len(os.fsencode(stem)) > _LONGEST_STEM:
            stem = stem[:-1]
        name, number = stem, 1
        while name.casefold() in names:
            number += 1
            name = f"{stem}-{number}"
        names[name.casefold()] = name
    return list(names.values())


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
