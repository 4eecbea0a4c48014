"""The results that a job has so far, kept on disk so that running it again resumes it."""

import json
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from graph_builders.checksums import checksum
from graph_builders.scene_graph import SceneGraph
from rgl.core.checksums import KEY, checked_json, with_checksum
from rgl.core.progress import note
from rgl.inference.checks import CheckedCaption, CheckedClaim

DAYS_KEPT = 14
_FORMAT = 1


class Journal:
    """A file with a line for each checked caption, under a key that names all that the result depends on.

    Lines are only added, each with a checksum, so a job that is killed loses at most the caption that it was on.

    Args:
        cache: The cache's folder. Without one, the journal is in the user's cache, where old ones are deleted.
        job: JSON values that tell this job from others.
    """

    def __init__(self, cache: Path | None, job: Any) -> None:
        self._path = (cache or user_cache_path("rgl")) / "checks" / f"{digest([_FORMAT, job])}.journal"
        self._is_writable = True
        if cache is None:
            self._delete_old()

    def read(self) -> dict[str, bytes]:
        """The lines by their keys, for `restored`."""
        try:
            with self._path.open("rb") as file:
                return {key.decode(errors="replace"): rest for key, _, rest in (line.partition(b" ") for line in file)}
        except OSError:
            return {}

    def clear(self) -> None:
        """Forget all results."""
        with suppress(OSError):
            self._path.unlink()

    def add(self, key: str, checked: CheckedCaption) -> None:
        """Save a result. Where that is impossible, the job continues, and the user is told once."""
        if not self._is_writable:
            return
        values = {
            "key": key,
            "support": checked.support,
            "claims": [asdict(claim) for claim in checked.claims],
            "size": (checked.width, checked.height),
            "graph": None if checked.graph is None else checked.graph.to_dict(positions=True),
        }
        plain = json.loads(json.dumps(values, default=lambda number: number.item()))  # NumPy's numbers
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="ascii") as file:
                # The line break comes first, so that it also ends a line that a killed job left unfinished.
                file.write(f"\n{key} {json.dumps(with_checksum(plain))}")
        except OSError as error:
            self._is_writable = False
            note(f"{self._path.parent}: cannot be written ({error.strerror}), so this job cannot be resumed")

    def restored(self, key: str, line: bytes, file: str, caption: str) -> CheckedCaption | None:
        """The result in a line, or None if the line is damaged."""
        try:
            values = json.loads(line)
            if values[KEY] is None or checked_json(values, self._path)["key"] != key:
                return None
        except (ValueError, KeyError, TypeError):
            return None
        claims = tuple(CheckedClaim(**_with_tuples(claim)) for claim in values["claims"])
        (width, height), graph = values["size"], values["graph"] and SceneGraph.from_dict(values["graph"])
        return CheckedCaption(file, caption, values["support"], claims, width, height, graph)

    def _delete_old(self) -> None:
        with suppress(OSError):
            for path in self._path.parent.glob("*.journal"):
                if path != self._path and time.time() - path.stat().st_mtime > DAYS_KEPT * 24 * 3600:
                    path.unlink()


def _with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}


def digest(values: Any) -> str:
    """A hash of JSON values."""
    return checksum(json.dumps(values).encode())


def file_state(path: Path) -> list[Any]:
    """Values that change when a file does. The time of its status change shows even a copy that keeps its date."""
    try:
        status = path.stat()
    except OSError:
        return [str(path)]
    return [str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
