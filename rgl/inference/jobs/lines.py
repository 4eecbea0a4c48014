"""The file of `--out`, under the rule for outputs although it grows by a line at a time."""

import json
from collections.abc import Iterable
from pathlib import Path

from graph_builders.checksums import checksum
from graph_builders.files import replacing, write_text
from rgl.core.errors import InputError
from rgl.core.outputs import check_replaceable, job_folder_of
from rgl.inference.jobs.journal import append


class LinesFile:
    """A job's JSON Lines. `folder` is the hidden folder beside it, which holds the job's other files.

    Before a line is written, the checksum of all the lines up to it is recorded. So the file is RGL's wherever a kill
    cuts it off, and it is the user's once a line has been changed or taken out.
    """

    def __init__(self, path: Path, overwrite: bool) -> None:
        self.path, self._overwrite = path, overwrite
        self.folder = job_folder_of(path)
        self._record, self._last = self.folder / "lines", ""

    def check(self) -> None:
        """Refuse a file that is the user's."""
        if self._recorded_checksum() is not None:
            return
        if self.path.is_file() and self.path.stat().st_size and self._record.exists() and not self._overwrite:
            raise InputError(
                f"{self.path}: has been changed since RGL wrote it; choose another name, or give --overwrite to "
                "write it again from the job's saved results"
            )
        check_replaceable(self.path, self._overwrite)

    def replace(self, lines: Iterable[str]) -> None:
        """Write the whole file, all or nothing."""
        self.check()
        checksums, self._last = [self._recorded_checksum() or ""], ""
        with replacing(self.path) as temporary:
            with temporary.open("wb") as file:
                for line in filter(None, lines):
                    file.write(line.encode())
                    checksums.append(self._after(line))
            write_text(self._record, "\n".join(checksums) + "\n")

    def add(self, line: str) -> None:
        """Add a line to those of the last `replace`."""
        if line:
            append(self._record, f"{self._after(line)}\n".encode())
            append(self.path, line.encode())

    def _after(self, line: str) -> str:
        self._last = checksum(self._last.encode(), line.encode())
        return self._last

    def _recorded_checksum(self) -> str | None:
        """The checksum of the file's whole lines, if the record has it and anything after them is a torn line."""
        if self.path.is_symlink() or not (self.path.is_file() and self._record.is_file()):
            return None
        total = ""
        with self.path.open("rb") as file:
            for line in file:
                if _is_torn(line):
                    break
                total = checksum(total.encode(), line.removesuffix(b"\n"), b"\n")
        return total if not total or total.encode() in self._record.read_bytes().split() else None


def _is_torn(line: bytes) -> bool:
    if line.endswith(b"\n") or not line.startswith(b"{"):
        return False
    try:
        json.loads(line)
    except ValueError:
        return True
    return False
