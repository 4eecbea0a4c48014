"""What a pretrained network made of each image or text, kept so that none goes through it twice."""

import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from graph_builders.checksums import checksum
from graph_builders.errors import InputError

RECENT_FRAMES, RECENT_TEXTS = 64, 50_000
_CHECKSUM_LENGTH = 16
Input = TypeVar("Input", str, Image.Image)


class OutputCache:
    """One network's outputs, by the contents of its input: the latest in memory, and all in a folder if one is given.

    An entry is `<root>/<network>/<hash of the input>.array`: an array in NumPy's format, followed by a checksum. One
    that is damaged or half written fails the checksum and is computed again, so processes share a folder without locks.

    Args:
        root: The cache's folder, or None to keep nothing on disk.
        network: A name for all that decides the outputs, such as the weights, the input's size and the precision.
        recent: How many outputs stay in memory.
    """

    def __init__(self, root: Path | None = None, network: str = "", recent: int = RECENT_TEXTS) -> None:
        self._folder = None if root is None else Path(root) / network
        self._recent: dict[str, np.ndarray] = {}
        self._most_recent = recent
        try:
            if self._folder is not None:
                self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{root}: cannot hold the cache ({error.strerror}); choose another folder") from error

    def outputs(
        self, inputs: Sequence[Input], compute: Callable[[list[Input]], Iterable[np.ndarray]], batch: int | None = None
    ) -> list[np.ndarray]:
        """Each input's output. `compute` is given the missing inputs, once each, and at most `batch` at a time."""
        keys = [_key(item) for item in inputs]
        by_key = dict(zip(keys, inputs, strict=True))
        found = {key: output for key in by_key if (output := self._read(key)) is not None}
        missing = [key for key in by_key if key not in found]
        step = batch or max(len(missing), 1)
        for start in range(0, len(missing), step):
            group = missing[start : start + step]
            for key, output in zip(group, compute([by_key[key] for key in group]), strict=True):
                found[key] = output.copy()  # A view would keep its whole batch in memory.
                self._write(key, output)
        for key, output in found.items():
            self._recent.pop(key, None)
            self._recent[key] = output
            if len(self._recent) > self._most_recent:
                del self._recent[next(iter(self._recent))]
        return [found[key] for key in keys]

    def _read(self, key: str) -> np.ndarray | None:
        if key in self._recent or self._folder is None:
            return self._recent.get(key)
        try:
            entry = (self._folder / f"{key}.array").read_bytes()
        except OSError:
            return None
        array, stated = entry[:-_CHECKSUM_LENGTH], entry[-_CHECKSUM_LENGTH:]
        return np.load(io.BytesIO(array)) if stated == checksum(key.encode(), array).encode() else None

    def _write(self, key: str, output: np.ndarray) -> None:
        if self._folder is not None:
            np.save(buffer := io.BytesIO(), output)
            array = buffer.getvalue()
            (self._folder / f"{key}.array").write_bytes(array + checksum(key.encode(), array).encode())


def _key(item: str | Image.Image) -> str:
    if isinstance(item, str):
        parts = [item.encode(errors="surrogatepass")]
    else:
        parts = [
            f"{item.width}x{item.height}".encode(),
            (item if item.mode == "RGB" else item.convert("RGB")).tobytes(),
        ]
    return checksum(*parts, algorithm="blake2b-512")[:32]
