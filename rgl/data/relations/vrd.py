"""Annotated triplets, in the layout of VRD (Lu et al. 2016)."""

from collections import Counter
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt

from graph_builders.frames import FrameProposals
from rgl.core.config import build
from rgl.core.errors import InputError
from rgl.core.files import read_json, read_text
from rgl.core.progress import note
from rgl.data.relations.examples import Entity, Example

TRAIN_FILE = "train.json"
MOST_BOXES = 300


class _Record(BaseModel):
    boxes: list[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]] = Field(max_length=MOST_BOXES)
    classes: list[NonNegativeInt]
    ix1: list[NonNegativeInt]
    ix2: list[NonNegativeInt]
    rel_classes: list[list[NonNegativeInt] | NonNegativeInt]


def read_triplets(path: Path) -> tuple[list[Example], tuple[str, ...]]:
    """The images of a JSON file, and the object classes. `objects.txt` and `predicates.txt` lie beside it."""
    records = read_json(path)
    objects, predicates = (_read_names(path.with_name(name)) for name in ("objects.txt", "predicates.txt"))
    examples = []
    repairs: Counter[str] = Counter()
    for number, values in enumerate(records if isinstance(records, list) else [records], 1):
        if values is None:
            repairs["empty records, skipped"] += 1
            continue
        where = f"{path}, record {number}"
        record = build(_Record, values, where)
        _check(record, len(objects), len(predicates), where)
        if record.boxes:
            examples.append(_example(str(number), record, objects, predicates, repairs))
    if repairs:
        note(f"{path}: " + "; ".join(f"{count} {what}" for what, count in repairs.items()))
    return examples, objects


def _read_names(path: Path) -> tuple[str, ...]:
    """A name a line. A line's number is its meaning, so a gap cannot be closed."""
    names = [" ".join(line.lower().split()) for line in read_text(path).rstrip().split("\n")]
    seen = set()
    for number, name in enumerate(names, 1):
        if not name or name in seen:
            problem = f"repeats {name!r}" if name else "is blank"
            raise InputError(f"{path}, line {number}: {problem}; give each number a name of its own, one a line")
        seen.add(name)
    return tuple(names)


def _predicates(record: _Record) -> list[list[int]]:
    return [entry if isinstance(entry, list) else [entry] for entry in record.rel_classes]


def _check(record: _Record, objects: int, predicates: int, where: str) -> None:
    if len(record.classes) != len(record.boxes):
        raise InputError(f"{where}: has {len(record.boxes)} boxes and {len(record.classes)} classes; give one each")
    if not len(record.ix1) == len(record.ix2) == len(record.rel_classes):
        raise InputError(f"{where}: ix1, ix2 and rel_classes differ in length; give each an entry for every pair")
    for name, places, count, what in (
        ("classes", record.classes, objects, "lines of objects.txt"),
        ("rel_classes", [p for entry in _predicates(record) for p in entry], predicates, "lines of predicates.txt"),
        ("ix1", record.ix1, len(record.boxes), "boxes"),
        ("ix2", record.ix2, len(record.boxes), "boxes"),
    ):
        if max(places, default=-1) >= count:
            raise InputError(f"{where}, {name}: {max(places)} is past the {count} {what}; count from 0")


def _example(
    name: str, record: _Record, objects: tuple[str, ...], predicates: tuple[str, ...], repairs: Counter[str]
) -> Example:
    given = np.array(record.boxes).reshape(-1, 2, 2)
    corners = np.sort(given, axis=1).clip(min=0)
    if changed := int((corners != given).any(axis=(1, 2)).sum()):
        repairs["boxes reversed or outside the image, repaired"] += changed
    # The format has no image size, so the boxes' own reach stands in for it.
    reach = corners.max(axis=(0, 1))
    boxes = (corners / np.where(reach > 0, reach, 1)).reshape(-1, 4).astype(np.float32)
    triplets: Counter[tuple[int, str, int]] = Counter()
    for subject, target, entry in zip(record.ix1, record.ix2, _predicates(record), strict=True):
        if subject == target:
            repairs["pairs of a box with itself, skipped"] += 1
        else:
            triplets.update((subject, predicates[place], target) for place in entry)
    entities = [Entity([region], Counter([objects[label]])) for region, label in enumerate(record.classes)]
    proposals = FrameProposals(boxes, np.array(record.classes), np.ones(len(boxes), dtype=np.float32))
    return Example(name, proposals, entities, triplets)
