"""Which split each video is in."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from graph_builders.checksums import checksum
from rgl.captions import plain_id
from rgl.captions.record import OnRepair
from rgl.core.errors import InputError
from rgl.core.files import read_json
from rgl.data.store.manifest import SPLITS, split_name

_ONE_IN = 10
_NO_SPLIT_FILE = 'is not a split file; give {"train": [ids], "val": [ids]}, or Karpathy\'s dataset_*.json'


def checked_split(name: str, place: str) -> str:
    """The store's name for a split that annotation gives."""
    if (split := split_name(name)) not in SPLITS:
        raise InputError(f"{place}: {name[:40]!r} is not a split; write train, val, test or hidden_test")
    return split


def find_split_file(folder: Path, annotation: Path) -> Path | None:
    """The one `split*.json` in the annotation's folder, if there is any."""
    named = (path for path in sorted(folder.iterdir()) if path.name.lower().startswith("split"))
    files = [path for path in named if path.suffix.lower() == ".json" and path != annotation]
    if len(files) > 1:
        raise InputError(f"{folder}: holds {files[0].name} and {files[1].name}; say which split file to use")
    return files[0] if files else None


def read_splits(path: Path) -> dict[str, str]:
    """Read a split file. An id in two splits is refused, because it would leak.

    Args:
        path: JSON of `{split: [ids]}`, or one of Karpathy's files, whose ids are the photos' file names.

    Returns:
        Each id's split (train, val, test or hidden_test), in the file's order.

    Example:
        >>> from pathlib import Path
        >>> from rgl.data.datasets.splits import read_splits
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
            split = checked_split(name, str(path))
            for video in map(plain_id, ids):
                if splits.setdefault(video, split) != split:
                    raise InputError(f"{path}: {video[:80]} is in both {splits[video]} and {split}; keep it in one")
    return splits


def _karpathy_lists(path: Path, images: Any) -> list[tuple[str, list[Any]]]:
    try:
        return [(str(image["split"]), [image["filename"]]) for image in images]
    except (KeyError, TypeError) as error:
        raise InputError(f'{path}: {_NO_SPLIT_FILE} (each of its "images" needs "filename" and "split")') from error


def assign_splits(
    ids: Sequence[str], splits: Mapping[str, str] | None, on_repair: OnRepair, aliases: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Give each id its split.

    Args:
        ids: The videos.
        splits: What `read_splits` gave. An id matches with or without its file suffix, on either side. With None,
            about one id in ten becomes val, by its hash, so a video keeps its split when others are added.
        on_repair: Is told of the ids that `splits` does not list.
        aliases: A second name by which `splits` may list an id, as COCO has a number for each file.

    Returns:
        The split of each id that has one.

    Example:
        >>> from rgl.data.datasets.splits import assign_splits
        >>> assign_splits(["a.mp4", "b.mp4"], {"a": "test"}, print)
        videos in no split, left out b.mp4
        {'a.mp4': 'test'}
    """
    if splits is None:
        return _hold_out(ids)
    by_stem: dict[str, str] = {}
    for name, split in splits.items():
        # Where a.jpg and a.png are in two splits, "a" is in neither.
        by_stem[_stem(name)] = split if by_stem.get(_stem(name), split) == split else ""
    assigned = {}
    for video in ids:
        name, alias = plain_id(video), (aliases or {}).get(video, "")
        if found := splits.get(name) or splits.get(_stem(name)) or splits.get(alias) or by_stem.get(name):
            assigned[video] = found
        else:
            on_repair("videos in no split, left out", video)
    return assigned


def _stem(name: str) -> str:
    return name.removesuffix(PurePosixPath(name).suffix)


def _hold_out(ids: Sequence[str]) -> dict[str, str]:
    draws = {video: bytes.fromhex(checksum(video.encode(errors="replace"), algorithm="sha256")) for video in ids}
    ranked = sorted(draws, key=draws.__getitem__)
    count = sum(int.from_bytes(draw[:4]) < 2**32 / _ONE_IN for draw in draws.values())
    # A handful of videos still needs one to train on and, if there are two, one to choose the model on.
    held_out = set(ranked[: min(max(count, 1), len(ranked) - 1)])
    return {video: "val" if video in held_out else "train" for video in ids}
