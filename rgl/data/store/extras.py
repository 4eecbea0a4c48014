"""The files of a store that have their checksum beside them: the class head, the synonyms and the folds."""

import json
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from rgl.core.checksums import read_checked_file
from rgl.core.commit import current
from rgl.core.errors import InputError
from rgl.core.recipe import FOLDS_FILE
from rgl.data.store.manifest import SYNONYMS_FILE, TRANSFER_FILE


def read_class_transfer(store: Path) -> dict[str, np.ndarray]:
    """The detector's class head, or nothing if the store has none."""
    if (data := read_checked_file(store, TRANSFER_FILE)) is None:
        return {}
    damaged = InputError(f"{current(store, TRANSFER_FILE)}: is damaged; run the store's `rgl prepare` command again")
    try:
        weights = load(data)
    except (SafetensorError, ValueError, KeyError) as error:
        raise damaged from error
    if not all(np.isfinite(values).all() for values in weights.values()):
        raise damaged
    return weights


def find_synonyms(store: Path) -> Path | None:
    """The store's file of synonyms, which must be intact. A store whose file was deleted has none."""
    path = current(store, SYNONYMS_FILE)
    return path if path.is_file() and read_checked_file(store, SYNONYMS_FILE) is not None else None


def read_folds(folder: Path) -> dict[str, int]:
    """Each training video's out-of-fold relation head, in a store or a run."""
    if (data := read_checked_file(folder, FOLDS_FILE)) is None:
        return {}
    try:
        return {video: int(fold) for video, fold in json.loads(data).items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{current(folder, FOLDS_FILE)}: is damaged; train the relation head again") from error
