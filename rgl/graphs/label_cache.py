"""Label embeddings on disk."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from rgl.core.errors import InputError

CACHE_FILE = "label_embeddings.sqlite"


class LabelCache:
    """One model's vectors in an SQLite file, which several models and processes can share.

    Each row has a checksum of its key and its vector. A row that fails it counts as missing, and is computed again.
    """

    def __init__(self, folder: Path, model: str) -> None:
        self._path, self._model = folder / CACHE_FILE, model

    def read(self, labels: Iterable[str]) -> dict[str, np.ndarray]:
        """The vectors of those of `labels` that are here."""
        found = {}
        with self._database() as database:
            for label in labels:
                key = self._key(label)
                row = database.execute("SELECT vector, checksum FROM labels WHERE key = ?", [key]).fetchone()
                if row and isinstance(row[0], bytes) and zlib.crc32(key + row[0]) == row[1]:
                    found[label] = np.frombuffer(row[0], dtype="<f4")
        return found

    def write(self, vectors: Mapping[str, np.ndarray]) -> None:
        """Add vectors by label, all or nothing."""
        rows = ((self._key(label), vector.astype("<f4").tobytes()) for label, vector in vectors.items())
        with self._database() as database:
            checked = ((key, data, zlib.crc32(key + data)) for key, data in rows)
            database.executemany("INSERT OR REPLACE INTO labels VALUES (?, ?, ?)", checked)

    def _key(self, label: str) -> bytes:
        return f"{self._model}\0{label}".encode(errors="surrogatepass")

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS labels (key BLOB PRIMARY KEY, vector BLOB, checksum INT)")
                yield database
        except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
            raise InputError(
                f"{self._path}: cannot be used as a cache ({str(error)[:80]!r}); delete it, or choose another folder"
            ) from error
