"""Short names for contents, which show damage and tell one network, store or setting from another."""

import hashlib
import json
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal

Algorithm = Literal["blake2b-64", "blake2b-512", "sha256", "crc32"]
"""New code takes the first. The others are there because stored formats and published downloads name them."""

_HASHES: dict[str, Any] = {
    "blake2b-64": partial(hashlib.blake2b, digest_size=8),
    "blake2b-512": hashlib.blake2b,
    "sha256": hashlib.sha256,
}


def checksum(*parts: Any, algorithm: Algorithm = "blake2b-64") -> str:
    """The hexadecimal checksum of bytes, contiguous arrays and files' contents (each a `Path`), one after another."""
    if algorithm == "crc32":
        total = 0
        for block in _blocks(parts):
            total = zlib.crc32(block, total)
        return f"{total:08x}"
    digest = _HASHES[algorithm]()
    for block in _blocks(parts):
        digest.update(block)
    return digest.hexdigest()


def fingerprint(*values: Any) -> str:
    """The checksum of JSON values, whatever the order of their keys."""
    return checksum(json.dumps(values, sort_keys=True).encode())


def folder_fingerprint(folder: Path, pattern: str = "[!.]*") -> str:
    """The checksum of the names and contents of a folder's files, wherever the folder lies."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob(pattern) if path.is_file()}
    return fingerprint({name: checksum(path, algorithm="blake2b-512") for name, path in files.items()})


def _blocks(parts: tuple[Any, ...]) -> Iterator[Any]:
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                yield from iter(partial(file.read, 1 << 20), b"")
        else:
            yield part
