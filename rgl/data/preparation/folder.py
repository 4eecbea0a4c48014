"""A store's folder: what it held before, and the one step that makes new contents its own."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from rgl.core.checksums import checksum_file, read_checked_file, write_checked_file
from rgl.core.commit import committing, copy, current, remove
from rgl.core.errors import InputError
from rgl.core.recipe import FOLDS_FILE, FOLDS_FOLDER, HEAD_FOLDER, RECIPE_FILE, Recipe
from rgl.core.runs import open_run
from rgl.data.store.manifest import (
    MANIFEST_FILE,
    SHARDS_FOLDER,
    SKIPPED_FILE,
    SYNONYMS_FILE,
    TRANSFER_FILE,
    Manifest,
    is_finished,
)

_HEADS = (HEAD_FOLDER, FOLDS_FOLDER, FOLDS_FILE)
_ENTRIES = (MANIFEST_FILE, RECIPE_FILE, TRANSFER_FILE, SYNONYMS_FILE, SKIPPED_FILE, *_HEADS)
_SHARD_FILE = re.compile(r"\.?(records|regions|language|boxes|frames)-[0-9a-f]{16}\.")


def check_free(store: Path) -> None:
    """Refuse a folder that is no store, if a store's files would replace any of its own."""
    is_store = any(_SHARD_FILE.match(path.name) for path in (store / SHARDS_FOLDER).glob("*"))
    if not is_store and (taken := [name for name in _ENTRIES if (store / name).exists()]):
        raise InputError(f"{store}: is not a store, and its {taken[0]} would be lost; choose another --out")


class FinishedStoreError(InputError):
    """A command would change what a finished store holds."""

    @classmethod
    def of(cls, store: Path, reason: str) -> Self:
        return cls(f"{store}: is a finished store, {reason}; give --overwrite to replace it, or another --out")


def source_name(source: Path, store: Path) -> str:
    """How a manifest names a folder: from the store if it lies inside, as they then move together."""
    source, store = Path(os.path.abspath(source)), Path(os.path.abspath(store))  # noqa: PTH100 (links stay links)
    return (source.relative_to(store) if source.is_relative_to(store) else source).as_posix()


def commit(
    store: Path,
    manifest: Manifest,
    recipe: Recipe,
    heads: Path | None,
    extras: Mapping[str, bytes | None],
    keep: Manifest | None,
) -> None:
    """Make a manifest and a recipe the store's, all at once, and delete what nothing needs any more.

    Args:
        store: The folder, with all the manifest's shard files in it.
        manifest: The new contents.
        recipe: How they were made.
        heads: The run or store whose relation heads were used.
        extras: Other files to write, or with None to delete.
        keep: The manifest before. Its files stay until the next change, for programs that are reading them now.
    """
    folders = {name: current(heads, name) for name in (HEAD_FOLDER, FOLDS_FOLDER) if heads}
    folders = {name: path for name, path in folders.items() if path.exists()}
    files = {**extras, FOLDS_FILE: read_checked_file(heads, FOLDS_FILE) if heads else None}
    with committing(store) as staged:
        manifest.save(staged)
        recipe.save(staged)
        for name, path in folders.items():
            copy(path, staged / name)
        if files[FOLDS_FILE] is None and is_finished(store):
            write_checked_file(staged, FOLDS_FILE, b"{}")  # so that a crash cannot leave the last head's folds in force
        for name, data in files.items():
            if data is not None and name == SKIPPED_FILE:  # It is for people, and nothing depends on it.
                (staged / name).write_bytes(data)
            elif data is not None:
                write_checked_file(staged, name, data)
    for name in (*_HEADS, *extras):
        if name not in folders and files.get(name) is None:
            remove(store / checksum_file(name))  # first, as a checksum without its file means that the file is lost
            remove(store / name)
    needed = manifest.files() | (keep.files() if keep else set())
    for path in (store / SHARDS_FOLDER).iterdir():
        if _SHARD_FILE.match(path.name) and path.name not in needed:
            path.unlink()


def open_model(name: str | Path | None) -> Path | None:
    """The folder of the run or the store that an option names."""
    if name is None:
        return None
    return Path(name) if current(Path(name), RECIPE_FILE).is_file() else open_run(name)
