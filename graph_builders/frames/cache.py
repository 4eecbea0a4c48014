"""What a pretrained network made of each image, kept so that no image goes through it twice."""

import hashlib
import io
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from graph_builders.errors import InputError

_RECENT = 32
_DIGEST_BYTES = 16


class StateCache:
    """A network's outputs, by the hash of the image's pixels. They are in half precision, with a folder or without.

    The last few stay in memory, which serves every stage that looks at a segment's frames. On disk an entry is
    `<root>/<model>-<size>-<precision>/<hash>.states`: an array in NumPy's format, followed by a checksum.

    Args:
        network: From a batch of RGB images to their states, [images, rows, D].
        batch: How many images it takes at once.
        root: The cache's folder, or None to keep nothing on disk.
        model: The network's name or folder.
        size: The side of its input.
        dtype: The precision that it runs in.
    """

    def __init__(
        self,
        network: Callable[[Sequence[Image.Image]], np.ndarray],
        batch: int,
        root: Path | None,
        model: str,
        size: int,
        dtype: torch.dtype,
    ) -> None:
        self._network, self._batch = network, batch
        self._recent: dict[str, np.ndarray] = {}
        precision = str(dtype).removeprefix("torch.")
        self._folder = None if root is None else Path(root) / f"{model_key(model)}-{size}-{precision}"
        try:
            if self._folder is not None:
                self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{root}: cannot hold the cache ({error.strerror}); choose another folder") from error

    def states(self, images: Sequence[Image.Image]) -> list[np.ndarray]:
        """Each image's states. Those that are missing or damaged are computed."""
        images = [image if image.mode == "RGB" else image.convert("RGB") for image in images]
        keys = [_digest(f"{image.width}x{image.height}".encode(), image.tobytes()).hex() for image in images]
        by_key = dict(zip(keys, images, strict=True))
        found = {key: states for key in by_key if (states := self._read(key)) is not None}
        missing = [key for key in by_key if key not in found]
        for start in range(0, len(missing), self._batch):
            batch = missing[start : start + self._batch]
            for key, states in zip(batch, self._network([by_key[key] for key in batch]), strict=True):
                found[key] = states.astype(np.float16)
                self._write(key, found[key])
        older = [(key, states) for key, states in self._recent.items() if key not in found]
        self._recent = dict([*older, *found.items()][-_RECENT:])
        return [found[key] for key in keys]

    def _read(self, key: str) -> np.ndarray | None:
        if key in self._recent or self._folder is None:
            return self._recent.get(key)
        try:
            data = (self._folder / f"{key}.states").read_bytes()
        except OSError:
            return None
        array, checksum = data[:-_DIGEST_BYTES], data[-_DIGEST_BYTES:]
        return np.load(io.BytesIO(array)) if checksum == _digest(key.encode(), array) else None

    def _write(self, key: str, states: np.ndarray) -> None:
        """Add an entry, all or nothing. Several processes may share the folder."""
        if self._folder is None:
            return
        np.save(array := io.BytesIO(), states)
        temporary = self._folder / f".{uuid.uuid4().hex}"
        try:
            temporary.write_bytes(array.getvalue() + _digest(key.encode(), array.getvalue()))
            temporary.replace(self._folder / f"{key}.states")
        finally:
            temporary.unlink(missing_ok=True)


def model_key(model: str) -> str:
    """A hub model goes by its name; a folder by its contents, since it may move or be trained again."""
    if not Path(model).is_dir():
        return model.replace("/", "--")
    digest = hashlib.blake2b(digest_size=16)
    for path in sorted([Path(model) / "config.json", *Path(model).glob("*.safetensors")]):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"folder--{digest.hexdigest()}"


def _digest(first: bytes, second: bytes) -> bytes:
    digest = hashlib.blake2b(first, digest_size=_DIGEST_BYTES)
    digest.update(second)
    return digest.digest()
