"""`manifest.json`: which files make up a store. A store is finished once it has one."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rgl.core.commit import current
from rgl.core.config import Settings
from rgl.core.errors import InputError
from rgl.core.files import read_json
from rgl.core.recipe import parse_versioned, write_versioned

MANIFEST_FILE = "manifest.json"
TRANSFER_FILE = "class_transfer.safetensors"
SYNONYMS_FILE = "synonyms.txt"
SKIPPED_FILE = "skipped.txt"
SHARDS_FOLDER = "shards"

SPLITS = ("train", "val", "test", "hidden_test")
TEXT_SPLIT = "train_text"
"""The training videos that have no file, and so only sentences."""
# Karpathy's "restval" is trained on by convention.
_ALIASES = {"training": "train", "restval": "train", "testing": "test"}
_ALIASES |= dict.fromkeys(("valid", "validate", "validation", "dev"), "val")


def split_name(name: str) -> str:
    """A split's one name in a store, for the names that data sets give it."""
    name = "_".join(name.lower().replace("-", " ").split())
    return _ALIASES.get(name, name)


class Shard(Settings):
    """A few videos, and the files in `shards/` that hold a row for each.

    A file is named after all that decides its contents, and never changes. So an intact file is up to date, which is
    how work is resumed, shared among processes and kept when a split is added.
    """

    ids: tuple[str, ...]
    records: str
    regions: str | None = None
    language: str | None = None
    frames: str | None = None
    boxes: str | None = None

    def identity(self) -> dict[str, Any]:
        """What a store's fingerprint hashes. Without model-labelled boxes, it is what version 1 hashed."""
        return self.model_dump(exclude=set() if self.boxes else {"boxes"})


class BoxLabels(Settings):
    """How a store's model-labelled boxes were made.

    Attributes:
        labeller: The name of the model.
        threshold: The least score of a box.
    """

    labeller: str
    threshold: float


class Split(Settings):
    """A split's shards. Its videos' paths start at `source`, which may itself start at the store."""

    source: str
    shards: tuple[Shard, ...]


class Manifest(Settings):
    """The contents of a store.

    Attributes:
        dataset: The `rgl prepare` command that made it.
        regions_salt: Goes into the names of region files. `--overwrite` changes it, so that all are made anew.
        graphs_salt: The same for graph files, and `--force`.
        box_labels: How train's model-labelled boxes were made, if it has any.
    """

    format_version: int = 2
    dataset: str
    regions_salt: str = ""
    graphs_salt: str = ""
    box_labels: BoxLabels | None = None
    splits: dict[str, Split] = {}  # noqa: RUF012 (pydantic copies defaults)

    @classmethod
    def load(cls, folder: Path) -> Manifest:
        """The manifest of a finished store."""
        if is_finished(folder):
            path = current(folder, MANIFEST_FILE)
            return parse_versioned(read_json(path), path, cls)
        if (folder / SHARDS_FOLDER).is_dir():
            raise InputError(f"{folder}: this store is unfinished; run the same `rgl prepare` command to resume it")
        problem = f"is not a store, as it has no {MANIFEST_FILE}" if folder.exists() else "does not exist"
        raise InputError(f"{folder}: {problem}; give the --out folder of `rgl prepare`")

    def save(self, folder: Path) -> None:
        """Write `manifest.json` into a folder."""
        write_versioned(folder / MANIFEST_FILE, self, indent=None)

    def shards(self) -> Iterator[Shard]:
        """The shards of all splits."""
        for split in self.splits.values():
            yield from split.shards

    def files(self) -> set[str]:
        """The names of all files in use."""
        return {name for s in self.shards() for name in (s.records, s.regions, s.language, s.frames, s.boxes) if name}


def is_finished(folder: Path) -> bool:
    """Whether a folder holds a store that can be read."""
    return current(folder, MANIFEST_FILE).is_file()
