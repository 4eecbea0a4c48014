"""MSR-VTT (Xu et al. 2016): web clips of 10 to 30 seconds, with twenty captions each and no boxes."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from graph_builders.frames import DetectorSettings
from rgl.captions import read_caption_records, tokenize
from rgl.core.errors import InputError
from rgl.core.progress import track
from rgl.core.recipe import Recipe
from rgl.data.datasets.dataset import EVERYTHING, Dataset, Selection
from rgl.data.datasets.drafts import Draft, drafts_from_captions
from rgl.data.datasets.repairs import Repairs, repair
from rgl.data.datasets.splits import assign_splits, read_splits
from rgl.data.datasets.videos import named_objects, parsed_classes
from rgl.data.records import FRAMES, Video
from rgl.data.store.manifest import TEXT_SPLIT
from rgl.media import MEDIA_SUFFIXES, PHOTO_SUFFIXES, probe

# The release's own two files, and then the names under which they are passed on as one.
_ANNOTATIONS = (
    ("train_val_videodatainfo.json", "test_videodatainfo.json"),
    ("videodatainfo.json",),
    ("msrvtt_data.json",),
    ("msr_vtt.json",),
)
_FIRST_VAL, _FIRST_TEST = 6513, 7010
_DEEPEST = 4
# Parsing all twenty would take minutes each time that the command starts, and find much the same objects.
_CAPTIONS_FOR_CLASSES = 3
_MIN_COUNT = 3


def read_msr_vtt(
    source: Path,
    selection: Selection = EVERYTHING,
    *,
    detector: DetectorSettings | None = None,
    classes: tuple[str, ...] | None = None,
    min_count: int | None = None,
    folder: Path | None = None,
    split_file: Path | None = None,
) -> Dataset:
    """Read MSR-VTT. Each clip is one segment, whose references are its captions.

    A training clip with no file keeps its captions, in the split `train_text`. Any other clip with no file is left out.

    Args:
        source: An annotation file, or the folder in or under which the annotation and the videos lie.
        selection: Which videos to read. `train` brings `train_text` with it.
        detector: What will find their regions.
        classes: By default, the visible objects that the training captions name most often.
        min_count: How often the first three captions of the training clips must name a class.
        folder: Where the videos lie, if elsewhere.
        split_file: A JSON file of `{split: [ids]}`, in place of the official splits.

    Returns:
        The data set.
    """
    if not source.exists():
        raise InputError(f"{source}: does not exist; give the folder that holds MSR-VTT")
    root, repairs = folder or (source if source.is_dir() else source.parent), Repairs()
    if not root.is_dir():
        raise InputError(f"{root}: is not a folder; give the folder that holds the videos")
    annotations = _annotations(source) if source.is_dir() else [source]
    records = (record for path in annotations for record in read_caption_records(path, str(path), repairs.add))
    drafts = _with_splits([draft for draft in drafts_from_captions(records) if draft.segments], split_file)
    files = {
        path.stem: path for path in reversed(_walk(root)) if path.suffix.lower() in MEDIA_SUFFIXES - PHOTO_SUFFIXES
    }
    if not any(_name(draft) in files for draft in drafts):
        raise InputError(
            f"{root}: holds none of the {len(drafts):,} videos of {annotations[0].name}; "
            "unzip them there, or give their folder with --videos"
        )
    selection.check({draft.split for draft in drafts}, source)
    if classes is None:
        train = (draft.segments[0].texts for draft in drafts if draft.split == "train")
        counts = named_objects(
            [tokenize(text) for texts in train for text in texts[:_CAPTIONS_FOR_CLASSES]], visible=True
        )
        classes = parsed_classes(counts, min_count or _MIN_COUNT) or parsed_classes(counts, min_count or 1)
        if not classes:
            raise InputError(f"{source}: has no training captions to take classes from; give --classes or --like RUN")
    videos, failures = _videos([draft for draft in drafts if selection.wants(draft.split)], files, selection, repairs)
    recipe = Recipe(kind="videos", detector=detector or DetectorSettings(), classes=classes, frames=FRAMES)
    return Dataset("msr-vtt", root, videos, recipe, summary=repairs.lines(), failures=failures)


def _walk(root: Path) -> list[Path]:
    """The files in and under a folder, through links too, the shallowest first."""
    files: list[Path] = []
    folders = [root]
    for _ in range(_DEEPEST):
        entries = [path for folder in folders for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
        files += [path for path in entries if path.is_file()]
        folders = [path for path in entries if path.is_dir() and os.access(path, os.R_OK)]
    return files


def _annotations(folder: Path) -> list[Path]:
    files = {path.name.lower(): path for path in reversed(_walk(folder))}
    for names in _ANNOTATIONS:
        if found := [files[name] for name in names if name in files]:
            return found
    raise InputError(
        f"{folder}: holds no train_val_videodatainfo.json, videodatainfo.json or MSR_VTT.json; "
        "unzip the annotation there, or give the file itself"
    )


def _name(draft: Draft) -> str:
    return Path(draft.id).stem if Path(draft.id).suffix.lower() in MEDIA_SUFFIXES else draft.id


def _with_splits(drafts: Sequence[Draft], file: Path | None) -> list[Draft]:
    """The clips in the order of their numbers, each with its split. `MSR_VTT.json` leaves that to the number."""
    numbers = {draft.id: re.fullmatch(r"video(\d{1,9})", _name(draft)) for draft in drafts}
    if odd := next((draft for draft in drafts if not numbers[draft.id]), None):
        raise InputError(
            f"{odd.segments[0].place}: {odd.id[:80]!r} is not an id of MSR-VTT, such as video7; "
            "prepare other videos with `rgl prepare videos`"
        )
    number = {name: int(match[1]) for name, match in numbers.items() if match}
    if file is not None:
        splits = assign_splits(list(number), read_splits(file), Repairs().add)
        if not splits:
            raise InputError(f"{file}: lists none of the videos; use their ids, such as video7")
    else:
        splits = {draft.id: draft.split or _official_split(number[draft.id]) for draft in drafts}
    listed = (replace(draft, split=splits[draft.id]) for draft in drafts if draft.id in splits)
    return sorted(listed, key=lambda draft: number[draft.id])


def _official_split(number: int) -> str:
    return "train" if number < _FIRST_VAL else "val" if number < _FIRST_TEST else "test"


def _videos(
    drafts: Sequence[Draft], files: Mapping[str, Path], selection: Selection, repairs: Repairs
) -> tuple[list[Video], list[str]]:
    """The records, and a line for each file that cannot be read."""
    videos, failures = [], []
    taken: Counter[str] = Counter()
    for draft in track(drafts, "Checking videos", len(drafts)):
        path = files.get(name := _name(draft))
        split = TEXT_SPLIT if path is None and draft.split == "train" else draft.split
        if selection.limit is not None and taken[split] >= selection.limit:
            continue
        named = replace(draft, id=name, split=split)
        if split == TEXT_SPLIT:
            repairs.add("training clips with no file, whose captions serve stage 1", name)
            videos.append(repair(named, 0.0, (0, 0), repairs))
        elif path is None:
            repairs.add(f"{split} clips with no file, left out", name)
            continue
        else:
            try:
                info = probe(path)
            except InputError as error:
                failures.append(str(error))
                continue
            videos.append(repair(named, info.duration, (info.width, info.height), repairs, path))
        taken[split] += 1
    return videos, failures
