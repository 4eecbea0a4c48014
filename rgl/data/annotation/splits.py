"""Which split each video is in."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from rgl.core.errors import InputError
from rgl.core.files import read_json
from rgl.data.annotation.repairs import Mends

_SPLITS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing"),
    "hidden_test": ("hidden_test",),
}
_ONE_IN = 10


def split_name(name: str, place: str) -> str:
    """The project's name for a split: train, val, test or hidden_test."""
    plain = "_".join(name.lower().replace("-", " ").split())
    for split, names in _SPLITS.items():
        if plain in names:
            return split
    raise InputError(f"{place}: {name[:40]!r} is not a split; write train, val, test or hidden_test")


def read_splits(path: Path) -> dict[str, str]:
    """Each video's split, from `{split: [ids]}`. An id in two splits is refused: it would leak."""
    value = read_json(path)
    splits: dict[str, str] = {}
    for part in value if isinstance(value, list) else [value]:
        if not isinstance(part, dict):
            raise InputError(f'{path}: is not a split file; write {{"train": [ids], "val": [ids]}}')
        for name, ids in part.items():
            split = split_name(name, str(path))
            if not isinstance(ids, list) or not all(isinstance(video, str | int) for video in ids):
                raise InputError(f"{path}, {name}: is not a list of ids; write each video's id as a string")
            for video in (str(video).strip() for video in ids):
                if splits.setdefault(video, split) != split:
                    raise InputError(f"{path}: {video} is in both {splits[video]} and {split}; keep it in one")
    return splits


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
