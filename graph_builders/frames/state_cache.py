"""A folder of images' patch states, which are nearly all of the detector's work."""

import hashlib
import uuid
from pathlib import Path

import numpy as np
from PIL import Image

from graph_builders.errors import InputError
from graph_builders.frames.regions import DetectorSettings


class StateCache:
    """`<root>/<model>-<size>/<hash of the pixels>.npy`: the pooled vector, then the patch states, in half precision."""

    def __init__(self, root: Path, settings: DetectorSettings, shape: tuple[int, int]) -> None:
        self.folder = root / f"{_model_key(settings.model)}-{settings.size}"
        self.shape = shape
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{root}: cannot hold the cache ({error.strerror}); choose another folder") from error

    def path(self, image: Image.Image) -> Path:
        """Where an image's states lie."""
        digest = hashlib.blake2b(f"{image.width}x{image.height}".encode() + image.tobytes(), digest_size=16)
        return self.folder / f"{digest.hexdigest()}.npy"

    def read(self, path: Path) -> np.ndarray | None:
        """The states, or None where they are missing or damaged."""
        try:
            states = np.load(path)
        except (OSError, ValueError, EOFError):
            return None
        return states if states.shape == self.shape and states.dtype == np.float16 else None

    def write(self, path: Path, states: np.ndarray) -> None:
        """Add an entry, all or nothing. Several processes may share the folder."""
        temporary = path.with_name(f".{uuid.uuid4().hex}.npy")
        try:
            np.save(temporary, states)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def _model_key(model: str) -> str:
    """A hub model goes by its name; a folder by its contents, since it may move or be trained again."""
    if not Path(model).is_dir():
        return model.replace("/", "--")
    digest = hashlib.blake2b(digest_size=16)
    for path in sorted([Path(model) / "config.json", *Path(model).glob("*.safetensors")]):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"folder--{digest.hexdigest()}"
