"""A job's complete results on disk. Each process adds lines to a file of its own, so they need no lock.

A line is `CHECKSUM KEY STATE CONTENTS RESULT`. The key names the task and the settings. The state and the contents
name the photo or video, and are `-` where they must never match, as for a failure.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from graph_builders.checksums import checksum, fingerprint
from rgl.inference.jobs.results import dump_result, load_result

_NOTHING = "-"


class Journal:
    """Knows where each result lies, and holds none in memory. A line that is torn or damaged is passed over."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._places: dict[str, tuple[Path, int]] = {}
        self._read_to: dict[Path, int] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def __getitem__(self, key: str) -> Any:
        path, offset = self._places[key]
        with path.open("rb") as file:
            file.seek(offset)
            return load_result(file.readline().split(b" ", 4)[4])

    def clear(self) -> None:
        """Forget every result."""
        for path in self.folder.glob("*.journal"):
            path.unlink(missing_ok=True)

    def reuse(self, files: Mapping[str, Path | None]) -> None:
        """Take the earlier runs' results for these keys, where the key's file has not changed.

        A file is read only if its size or dates are new, as they are after a mere copy.
        """
        for key, state, contents, place in self._new_lines():
            if state != _NOTHING and key not in self and (file := files.get(key)) is not None:
                now = file_state(file)
                if state == now or _NOTHING != contents == _contents(file, now):
                    self._places[key] = place

    def new_keys(self) -> Iterator[str]:
        """Take the results that any process has added since the last call."""
        for key, _, _, place in self._new_lines():
            if key not in self:
                self._places[key] = place
                yield key

    def add(self, process: int, key: str, result: Any, file: Path | None = None, state: str = _NOTHING) -> None:
        """Save a result. A later run reuses it only if it has a `file`, whose `state` was taken before the work."""
        if file is None or result_failed(result):
            file, state = None, _NOTHING
        contents = _NOTHING if file is None else _contents(file, state)
        line = f"{key} {state} {contents} ".encode() + dump_result(result) + b"\n"
        # The first line break ends a line that a killed process left unfinished.
        append(self.folder / f"{process}.journal", f"\n{checksum(line)} ".encode() + line)

    def _new_lines(self) -> Iterator[tuple[str, str, str, tuple[Path, int]]]:
        for path in sorted(self.folder.glob("*.journal")):
            with path.open("rb") as file:
                file.seek(offset := self._read_to.get(path, 0))
                for line in file:
                    if not line.endswith(b"\n"):  # Its process may still be writing it.
                        break
                    place, offset = (path, offset), offset + len(line)
                    self._read_to[path] = offset
                    recorded, _, rest = line.partition(b" ")
                    if recorded == checksum(rest).encode():
                        key, state, contents = (part.decode() for part in rest.split(b" ", 3)[:3])
                        yield key, state, contents, place


def result_failed(result: Any) -> bool:
    """Whether a result is only the report of an error."""
    return bool(getattr(result, "error", ""))


def append(path: Path, data: bytes) -> None:
    """Add bytes to a file. A full disk's error gets the file's name."""
    try:
        with path.open("ab") as file:
            file.write(data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def file_state(path: Path | None) -> str:
    """Changes when a file does. The time of its status change shows even a copy that keeps its date."""
    with suppress(OSError):
        if path is not None:
            status = path.stat()
            return fingerprint(os.path.realpath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return _NOTHING


@lru_cache(maxsize=256)
def _contents(path: Path, state: str) -> str:
    """The checksum of a file, if it is still in that state."""
    with suppress(OSError):
        if path.is_file() and (contents := checksum(path)) and file_state(path) == state:
            return contents
    return _NOTHING
