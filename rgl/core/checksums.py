"""The checksums that show damage to the files of stores and runs. `docs/formats.md` says where each file has its own.

A checksum lies in its file, or beside it, and never in a list of all files. So replacing one file cannot put a folder
out of step. A file with no checksum, as in format 1, is read unchecked.
"""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from graph_builders.checksums import checksum
from graph_builders.files import write_bytes, write_text
from rgl.core.commit import current
from rgl.core.errors import InputError
from rgl.core.files import read_text

KEY = "crc32"
crc32 = partial(checksum, algorithm="crc32")
_COMMENT_ADVICE = "delete this line if you edit the file"


def with_checksum(values: Mapping[str, Any]) -> dict[str, Any]:
    """A JSON object with the checksum of its values, which is the same however the JSON is laid out."""
    return {**values, KEY: crc32(json.dumps(values, sort_keys=True).encode())}


def checked_json(values: Any, path: Path) -> Any:
    """What was read from `path`, without its checksum, which must be right."""
    if not isinstance(values, dict) or KEY not in values:
        return values
    contents = {key: value for key, value in values.items() if key != KEY}
    if with_checksum(contents)[KEY] != values[KEY]:
        raise _mismatch(path, f'its "{KEY}" entry')
    return contents


def write_checked_yaml(path: Path, text: str) -> None:
    """Write YAML below a comment with its checksum, all or nothing."""
    write_text(path, f"{_comment(text)}\n{text}")


def check_yaml(path: Path) -> None:
    """Refuse a file that differs from what `write_checked_yaml` wrote, unless its comment was deleted."""
    first, _, text = read_text(path).partition("\n")
    if (KEY in first or _COMMENT_ADVICE in first) and first != _comment(text):
        raise _mismatch(path, "its first line")


def checksum_file(name: str) -> str:
    """The name of the file that holds the checksum of one with no room for its own."""
    return f"{name}.{KEY}"


def write_checked_file(folder: Path, name: str, data: bytes) -> None:
    """Write a file with its checksum beside it. To replace an older pair all at once, write into `committing`."""
    write_text(folder / checksum_file(name), _file_checksum(name, data) + "\n")
    write_bytes(folder / name, data)


def read_checked_file(folder: Path, name: str) -> bytes | None:
    """What `write_checked_file` wrote, or None if the folder has neither the file nor its checksum."""
    path, recorded = current(folder, name), current(folder, checksum_file(name))
    if not path.is_file():
        if recorded.is_file():
            raise InputError(f"{path}: is missing; restore it, or delete {recorded.name} to do without it")
        return None
    data = path.read_bytes()
    if recorded.is_file() and recorded.read_bytes().strip() != _file_checksum(name, data).encode():
        raise _mismatch(path, recorded.name)
    return data


def _comment(text: str) -> str:
    return f"# {KEY} {crc32(text.strip().encode())} ({_COMMENT_ADVICE})"


def _file_checksum(name: str, data: bytes) -> str:
    """Text keeps its checksum where Git or an editor changes its line endings."""
    return crc32(data.replace(b"\r\n", b"\n") if name.endswith((".txt", ".json")) else data)


def _mismatch(path: Path, holder: str) -> InputError:
    return InputError(
        f"{path}: is damaged, as it does not match its checksum; restore it or make it again, "
        f"or delete {holder} if you edited the file on purpose"
    )
