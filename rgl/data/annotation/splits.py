"""Which split each video is in."""

import hashlib
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from rgl.core.errors import InputError
from rgl.core.files import read_json
from rgl.data.annotation.repairs import Mends

_SPLITS = {
    "train": ("train", "training", "restval"),  # Karpathy's "restval" is trained on by convention.
    "val": ("val", "valid", "validate", "validation", "dev"),
    "test": ("test", "testing"),
    "hidden_test": ("hidden_test",),
}
_ONE_IN = 10
_NO_SPLIT_FILE = 'is not a split file; give {"train": [ids], "val": [ids]}, or Karpathy\'s dataset_*.json'


def split_name(name: str, place: str) -> str:
    """The project's name for a split: train, val, test or hidden_test."""
    plain = "_".join(name.lower().replace("-", " ").split())
    for split, names in _SPLITS.items():
        if plain in names:
            return split
    raise InputError(f"{place}: {name[:40]!r} is not a split; write train, val, test or hidden_test")


def read_splits(path: Path) -> dict[str, str]:
    """Read a split file. An id in two splits is refused, because it would leak.

    Args:
        path: JSON of `{split: [ids]}`, or one of Karpathy's files, whose ids are the photos' file names.

    Returns:
        Each id's split (train, val, test or hidden_test), in the file's order.

    Example:
        >>> from pathlib import Path
        >>> from rgl.data.annotation import read_splits
        >>> _ = Path("splits.json").write_text('{"training": ["a"], "validation": ["b"]}')
        >>> read_splits(Path("splits.json"))
        {'a': 'train', 'b': 'val'}
    """
    value = read_json(path)
    splits: dict[str, str] = {}
    for part in value if isinstance(value, list) else [value]:
        if not isinstance(part, dict):
            raise InputError(f"{path}: {_NO_SPLIT_FILE}")
        for name, ids in _karpathy_lists(path, part["images"]) if "images" in part else part.items():
            if not isinstance(ids, list) or not all(isinstance(video, str | int | float) for video in ids):
                raise InputError(f"{path}: {_NO_SPLIT_FILE} ({name[:40]!r} is not a list of ids)")
            split = split_name(name, str(path))
            for video in map(_plain_id, ids):
                if splits.setdefault(video, split) != split:
                    raise InputError(f"{path}: {video[:80]} is in both {splits[video]} and {split}; keep it in one")
    return splits


def _karpathy_lists(path: Path, images: Any) -> list[tuple[str, list[Any]]]:
    try:
        return [(str(image["split"]), [image["filename"]]) for image in images]
    except (KeyError, TypeError) as error:
        raise InputError(f'{path}: {_NO_SPLIT_FILE} (each of its "images" needs "filename" and "split")') from error


def _plain_id(name: str | float) -> str:
    return unicodedata.normalize(
        "NFC", str(int(name) if isinstance(name, float) and name.is_integer() else name).strip()
    )


def assign_splits(ids: Sequence[str], splits: Mapping[str, str] | None, mends: Mends) -> dict[str, str]:
    """The split of each id that `splits` lists, with or without its suffix.

    With no `splits`, about one id in ten is val, by its hash: a video keeps its split when others are added.
    """
    if splits is None:
        return _hold_out(ids)
    assigned = {}
    for video in ids:
        if split := splits.get(video) or splits.get(video.removesuffix(PurePosixPath(video).suffix)):
            assigned[video] = split
        else:
            mends.add("videos in no split, left out", video)
    return assigned


def _hold_out(ids: Sequence[str]) -> dict[str, str]:
    draws = {video: hashlib.sha256(video.encode(errors="replace")).digest() for video in ids}
    ranked = sorted(draws, key=draws.__getitem__)
    count = sum(int.from_bytes(draw[:4]) < 2**32 / _ONE_IN for draw in draws.values())
    # A handful of videos still needs one to train on and, if there are two, one to choose the model on.
    held_out = set(ranked[: min(max(count, 1), len(ranked) - 1)])
    return {video: "val" if video in held_out else "train" for video in ids}
