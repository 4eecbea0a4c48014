"""Flickr30k Entities, in its official layout."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from graph_builders.frames import DetectorSettings
from rgl.captions import MAX_TOKENS
from rgl.core.errors import InputError
from rgl.core.files import read_text
from rgl.core.progress import note, track
from rgl.core.recipe import Recipe
from rgl.data.datasets.dataset import EVERYTHING, Dataset, Selection, frequent, in_split_order, mention_counts
from rgl.data.datasets.repairs import Repairs, unit_box
from rgl.data.datasets.splits import read_splits
from rgl.data.records import FrameBox, Mention, Segment, Sentence, Video

MIN_COUNT = 30
_IMAGES = "flickr30k-images"
_PHOTO_SUFFIXES = (".jpg", ".jpeg", ".JPG", ".JPEG", ".png", ".PNG")
_PHRASE = re.compile(r"\[/EN#(\d{1,18})(?:/[^\s/\[\]]+)+\s([^\[\]]*)\]", re.IGNORECASE)
_PHRASE_START = re.compile(r"\[\s*/|/EN#", re.IGNORECASE)
_NOT_VISUAL = 0
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_LONGEST_ID = 250  # With a suffix, it must be a file's name.

# An id, and the place where it is listed.
_Listed = tuple[str, str]


@dataclass(frozen=True)
class ChainSpan:
    """The tokens [start, end) of a caption that belong to a coreference chain."""

    chain: int
    start: int
    end: int


def read_markup(line: str) -> tuple[tuple[str, ...], tuple[ChainSpan, ...]]:
    """A caption's tokens, and its phrases, which are written `[/EN#chain/type words]`."""
    tokens: list[str] = []
    phrases = []
    parts = _PHRASE.split(line)
    for before, chain, words in zip(parts[::3], [*parts[1::3], None], [*parts[2::3], ""], strict=True):
        if broken := _PHRASE_START.search(before):
            raise InputError(f"{before[broken.start() :][:40]!r} is no phrase; write it as [/EN#chain/type words]")
        tokens += before.split()
        if chain is not None and words.split():
            phrases.append(ChainSpan(int(chain), len(tokens), len(tokens) + len(words.split())))
            tokens += words.split()
    if len(tokens) > MAX_TOKENS:
        raise InputError(f"the caption has over {MAX_TOKENS} tokens; divide it")
    return tuple(tokens), tuple(phrases)


def read_flickr(
    source: Path,
    selection: Selection = EVERYTHING,
    *,
    detector: DetectorSettings | None = None,
    classes: tuple[str, ...] | None = None,
    min_count: int | None = None,
    split_file: Path | None = None,
    split_files: Mapping[str, Path] | None = None,
    images: Path | None = None,
) -> Dataset:
    """Read the data set.

    Args:
        source: The folder with `Sentences`, `Annotations`, the photos and the split files.
        selection: Which photos to read.
        detector: What will find their regions.
        classes: If none are given, the last words of boxed phrases in the whole training split, in lower case.
        min_count: How often such a word must occur.
        split_file: All splits in one JSON file, in place of `train.txt`, `val.txt` and `test.txt`: Karpathy's
            `dataset_flickr30k.json`, or `{split: [ids]}` as in GVD's `split_ids_flickr30k_entities.json`.
        split_files: For a split, a list of ids to use in place of its own. Of a JSON split file, that split is taken.
        images: The photos' folder, if it is elsewhere.

    Returns:
        The photos with their captions and boxes, and a line for each photo whose annotation cannot be read.
    """
    images = images or source / _IMAGES
    for folder in (source, source / "Sentences", source / "Annotations", images):
        if not folder.is_dir():
            raise InputError(f"{folder}: is not a folder; give the one with Sentences, Annotations and {_IMAGES}")
    repairs = Repairs()
    ids = _read_splits(source, split_file, split_files or {}, repairs)
    selection.check(ids, source)
    if classes is None and "train" not in ids:
        raise InputError(f"{source}: has no training photos to take classes from; add train.txt, or give --like RUN")

    chosen = {name: split for split in ids if selection.wants(split) for name in ids[split][: selection.limit]}
    wanted = chosen | dict.fromkeys(ids["train"] if classes is None else (), "train")
    videos, failures = {}, []
    for name, split in track(wanted.items(), "Reading the annotation", len(wanted)):
        try:
            videos[name] = read_photo_record(source, images, name, split, repairs if name in chosen else Repairs())
        except InputError as error:
            failures.append(str(error))
    if not videos:
        raise InputError(failures[0])
    if classes is None:
        classes = _classes([video for video in videos.values() if video.split == "train"], min_count, source)
    return Dataset(
        "flickr30k-entities",
        source,
        [videos[name] for name in chosen if name in videos],
        Recipe(kind="photos", detector=detector or DetectorSettings(), classes=classes, frames=1),
        synonyms=path if (path := source / "synonyms.txt").is_file() else None,
        summary=repairs.lines(),
        failures=failures,
    )


def read_photo_record(source: Path, images: Path, name: str, split: str, repairs: Repairs) -> Video:
    """One photo. The last word of a phrase is the grounded one, and has all the boxes of its chain."""
    width, height, boxes = _read_boxes(source / "Annotations" / f"{name}.xml", repairs)
    path = source / "Sentences" / f"{name}.txt"
    sentences = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            tokens, phrases = read_markup(line)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from error
        boxed = [phrase for phrase in phrases if phrase.chain in boxes and phrase.chain != _NOT_VISUAL]
        mentions = tuple(Mention(p.end - 1, tokens[p.end - 1].lower(), tuple(boxes[p.chain])) for p in boxed)
        if tokens:
            sentences.append(Sentence(" ".join(tokens), tokens, mentions))
    if not sentences:
        raise InputError(f"{path}: is empty; write a caption a line")
    photos = (images / f"{name}{suffix}" for suffix in _PHOTO_SUFFIXES)
    photo = next((path for path in photos if path.is_file()), images / f"{name}.jpg")
    return Video(name, split, (Segment("0", 0.0, 0.0, tuple(sentences)),), 0.0, width, height, photo)


def _classes(train: list[Video], min_count: int | None, source: Path) -> tuple[str, ...]:
    counts = mention_counts(train, boxed=True)
    classes = frequent(counts, min_count or MIN_COUNT)
    if counts and not classes and min_count is None:
        note(f"No boxed word occurs {MIN_COUNT} times in train, so all {len(counts)} are classes (see --min-count).")
        return frequent(counts, 1)
    if not classes:
        most = max(counts.values(), default=0)
        raise InputError(f"{source}: no boxed word occurs more than {most} times in train; lower --min-count")
    return classes


def _read_splits(
    source: Path, split_file: Path | None, given: Mapping[str, Path], repairs: Repairs
) -> dict[str, list[str]]:
    """Each split's photos. A list that is `given` for a split replaces that split in `split_file` or in `source`."""
    if split_file:
        listed = _json_splits(split_file)
    else:
        files = {split: source / f"{split}.txt" for split in ("train", "val", "test") if split not in given}
        listed = {split: _read_ids(path, split) for split, path in files.items() if path.is_file()}
    listed |= {split: _read_ids(path, split) for split, path in given.items()}
    ids: dict[str, list[str]] = {}
    seen: dict[str, tuple[str, str]] = {}
    for split in in_split_order(listed):
        for written, place in listed[split]:
            name = re.sub(r"\.(jpe?g|png)$", "", written, flags=re.IGNORECASE)
            if len(name.encode(errors="replace")) > _LONGEST_ID or "\t" in name:
                raise InputError(f"{place}: {name[:40]!r} is not a photo's id; write one id a line, and nothing else")
            if name not in seen:
                seen[name] = split, place
                ids.setdefault(split, []).append(name)
            elif seen[name][0] == split:
                repairs.add("ids listed twice in a split, taken once", place)
            else:
                raise InputError(f"{place}: {name} is also in {seen[name][1]}; keep it in one split")
    if not ids:
        where = f"{split_file}: lists no photo" if split_file else f"{source}: has no train.txt, val.txt or test.txt"
        raise InputError(f"{where}; give lists with one id a line, or --split-file with Karpathy's split")
    return ids


def _json_splits(path: Path) -> dict[str, list[_Listed]]:
    listed: dict[str, list[_Listed]] = {}
    for name, split in read_splits(path).items():
        listed.setdefault(split, []).append((name, f"{path}, {split}"))
    return listed


def _read_ids(path: Path, split: str) -> list[_Listed]:
    """The ids in a text file, one a line; or, if it is a JSON split file, those that it puts in `split`."""
    text = read_text(path)
    if not text.lstrip().startswith(("{", "[")):
        lines = enumerate(map(str.strip, text.split("\n")), 1)
        return [(line, f"{path}, line {number}") for number, line in lines if line and not line.startswith("#")]
    if not (ids := _json_splits(path).get(split)):
        raise InputError(f"{path}: has no {split} split; give a list with one id a line")
    return ids


def _read_boxes(path: Path, repairs: Repairs) -> tuple[int, int, dict[int, list[FrameBox]]]:
    text = read_text(path)
    if "<!ENTITY" in text:
        raise InputError(f"{path}: declares XML entities, which this format has no use for; remove them")
    try:
        root = ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: {error}; fix the XML") from error
    width, height = (round(_number(root.findtext(f"size/{tag}"), f"{path}, <{tag}>")) for tag in ("width", "height"))
    if min(width, height) < 1:
        raise InputError(f"{path}, <size>: {width}×{height} is no photo's size; give its size in pixels")
    boxes: dict[int, list[FrameBox]] = {}
    for number, item in enumerate(root.findall("object"), 1):
        place = f"{path}, object {number}"
        for corners in item.findall("bndbox"):
            x1, y1, x2, y2 = (_number(corners.findtext(tag), f"{place}, <{tag}>") - 1 for tag in _CORNERS)
            if box := unit_box((x1, y1, x2, y2), (width, height), place, repairs):
                for chain in item.findall("name"):
                    boxes.setdefault(int(_number(chain.text, f"{place}, <name>")), []).append(FrameBox(0, box))
    return width, height, boxes


def _number(text: str | None, place: str) -> float:
    try:
        value = float(text or "")
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{place}: is {'missing' if text is None else repr(text[:40])}; give a number")
    return value
