"""The one reader of files that hold images' scene graphs with boxes, whether people or a model made them."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, FiniteFloat, StringConstraints, model_validator

from graph_builders.datasets import gqa_images, visual_genome_images
from graph_builders.scene_graph import Relation, SceneGraph, SceneObject
from rgl.core.config import build
from rgl.core.errors import InputError
from rgl.core.files import read_json, read_text, read_zipped_json
from rgl.core.progress import note

_LAYOUTS = "give VRD's, Visual Genome's or GQA's layout, or the output of `rgl detect --json`"
_Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Place = Annotated[int, Field(ge=0, strict=True)]
_Corners = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
_Named = Iterator[tuple[str, SceneGraph]]


def read_image_graphs(*files: str | os.PathLike[str]) -> dict[str, SceneGraph]:
    """Read scene graphs with boxes. Each file's layout is told from its contents.

    Args:
        files: JSON or JSON Lines, or a zip of one such file, in the layout of VRD, Visual Genome, GQA or
            `rgl detect --json`. Several files of Visual Genome are merged by image.

    Returns:
        A graph for each image, by its file's name, or by its id where the layout has no names. Boxes are (x1, y1, x2,
        y2) in the image's pixels. Labels stay as they are written, and a triplet that is listed twice is there twice.

    Example:
        >>> import json, pathlib
        >>> from rgl.data import read_image_graphs
        >>> cat, bed = {"label": "cat", "box": [5, 5, 35, 25]}, {"label": "bed", "box": [0, 15, 90, 55]}
        >>> triplets = {"7.jpg": [{"subject": cat, "predicate": "lying on", "object": bed}]}
        >>> _ = pathlib.Path("triplets.json").write_text(json.dumps(triplets))
        >>> read_image_graphs("triplets.json")["7.jpg"].to_factual()
        '( cat , lying on , bed )'
    """
    graphs: dict[str, SceneGraph] = {}
    genome: list[tuple[Path, Any]] = []
    for path in map(Path, files):
        values = read_zipped_json(path) if path.suffix.lower() == ".zip" else read_json(path)
        entries = values if isinstance(values, list) else [values]
        first = next((entry for entry in entries if entry is not None), None)
        if not isinstance(first, dict) or not first:
            raise InputError(f"{path}: holds no scene graphs; {_LAYOUTS}")
        if "file" in first:
            found = _detected(path, entries)
        elif {"boxes", "ix1", "rel_classes"} & first.keys():
            found = _vrd_records(path, entries)
        elif {"image_id", "id"} & first.keys():
            genome.append((path, entries))
            continue
        elif all(isinstance(value, list) for value in first.values()):
            found = _triplet_lists(path, entries)
        elif all(isinstance(value, dict) for value in first.values()):
            found = ((name, image.as_written()) for entry in entries for name, image in gqa_images(path, entry))
        else:
            raise InputError(f"{path}: is in no known layout of scene graphs; {_LAYOUTS}")
        _add(graphs, found, path)
    if genome:
        _add(graphs, ((name, image.as_written()) for name, image in visual_genome_images(genome).items()), genome[0][0])
    return graphs


def _add(graphs: dict[str, SceneGraph], found: _Named, path: Path) -> None:
    reversed_boxes = 0
    for name, graph in found:
        objects = [_with_ordered_corners(item) for item in graph.objects]
        reversed_boxes += sum(new is not old for new, old in zip(objects, graph.objects, strict=True))
        graph = SceneGraph(tuple(objects), graph.relations)
        if graphs.setdefault(name, graph) != graph:
            raise InputError(f"{path}: gives {name[:80]!r} a second, different graph; give each image one")
    if reversed_boxes:
        note(f"{path}: {reversed_boxes:,} boxes end before they start, and their corners were exchanged")


def _with_ordered_corners(item: SceneObject) -> SceneObject:
    assert item.box is not None
    x1, y1, x2, y2 = item.box
    return item if x1 <= x2 and y1 <= y2 else replace(item, box=(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)))


class _BoxedObject(BaseModel):
    label: _Label
    box: _Corners
    attributes: tuple[_Label, ...] = ()
    score: FiniteFloat | None = None


class _ListedRelation(BaseModel):
    subject: _Place
    predicate: _Label
    object: _Place
    score: FiniteFloat | None = None


class _DetectedLine(BaseModel):
    file: _Label
    objects: list[_BoxedObject]
    relations: list[_ListedRelation]

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_places("relations", [end for r in self.relations for end in (r.subject, r.object)], len(self.objects))
        return self


def _detected(path: Path, lines: list[Any]) -> _Named:
    """A line of `rgl detect --json` for each image."""
    for number, values in enumerate(lines, 1):
        line = build(_DetectedLine, values, f"{path}, record {number}")
        objects = tuple(SceneObject(**dict(item)) for item in line.objects)
        yield line.file, SceneGraph(objects, tuple(Relation(**dict(relation)) for relation in line.relations))


class _VrdRecord(BaseModel):
    img_path: _Label | None = None
    boxes: list[_Corners]
    classes: list[_Place]
    ix1: list[_Place]
    ix2: list[_Place]
    rel_classes: list[list[_Place] | _Place]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.classes) != len(self.boxes):
            raise ValueError(f"has {len(self.boxes)} boxes and {len(self.classes)} classes; give one each")
        if not len(self.ix1) == len(self.ix2) == len(self.rel_classes):
            raise ValueError("ix1, ix2 and rel_classes differ in length; give each an entry for every pair")
        _check_places("ix1 or ix2", [*self.ix1, *self.ix2], len(self.boxes))
        return self


def _check_places(field: str, places: list[int], count: int) -> None:
    if max(places, default=-1) >= count:
        raise ValueError(f"{field} names object {max(places)}, and there are {count}; count from 0")


def _vrd_records(path: Path, records: list[Any]) -> _Named:
    """VRD as Liang et al. (2018) give it. A record with no `img_path` is named by its number, and null is no image."""
    names = _NumberedNames(path)
    for number, values in enumerate(records, 1):
        if values is None:
            continue
        record = build(_VrdRecord, values, place := f"{path}, record {number}")
        objects = [
            SceneObject(names.of("objects", label, place), box=box)
            for label, box in zip(record.classes, record.boxes, strict=True)
        ]
        relations = [
            Relation(subject, names.of("predicates", predicate, place), target)
            for subject, target, entry in zip(record.ix1, record.ix2, record.rel_classes, strict=True)
            for predicate in (entry if isinstance(entry, list) else [entry])
        ]
        yield record.img_path or f"{path.name}#{number}", SceneGraph(tuple(objects), tuple(relations))


class _NumberedObject(BaseModel):
    category: _Place
    bbox: _Corners


class _NumberedTriplet(BaseModel):
    subject: _NumberedObject
    predicate: _Place
    object: _NumberedObject


class _NamedTriplet(BaseModel):
    subject: _BoxedObject
    predicate: _Label
    object: _BoxedObject
    score: FiniteFloat | None = None


def _triplet_lists(path: Path, tables: list[Any]) -> _Named:
    """{file: [triplets]}, with labels and boxes, or with numbers and (y1, y2, x1, x2) as VRD's authors give it."""
    names = _NumberedNames(path)
    for table in tables:
        if not isinstance(table, Mapping) or not all(isinstance(value, list) for value in table.values()):
            raise InputError(f"{path}: should map each image's file to a list of triplets; {_LAYOUTS}")
        for file, triplets in table.items():
            places: dict[SceneObject, int] = {}
            relations = []
            for number, values in enumerate(triplets, 1):
                *ends, predicate, score = _triplet(values, names, f"{path}, {file[:80]}, triplet {number}")
                subject, target = (places.setdefault(end, len(places)) for end in ends)
                relations.append(Relation(subject, predicate, target, score))
            yield file, SceneGraph(tuple(places), tuple(relations))


def _triplet(values: Any, names: "_NumberedNames", place: str) -> tuple[SceneObject, SceneObject, str, float | None]:
    """The subject, the object, the predicate and the score."""
    if not (isinstance(values, dict) and isinstance(values.get("predicate"), int)):
        named = build(_NamedTriplet, values, place)
        return SceneObject(**dict(named.subject)), SceneObject(**dict(named.object)), named.predicate, named.score

    def boxed(item: _NumberedObject) -> SceneObject:
        y1, y2, x1, x2 = item.bbox
        return SceneObject(names.of("objects", item.category, place), box=(x1, y1, x2, y2))

    numbered = build(_NumberedTriplet, values, place)
    return boxed(numbered.subject), boxed(numbered.object), names.of("predicates", numbered.predicate, place), None


class _NumberedNames:
    """VRD's lists of `objects` and `predicates`, which lie beside its annotation as `.txt` or `.json`."""

    def __init__(self, annotation: Path) -> None:
        self._folder = annotation.parent
        self._lists: dict[str, tuple[Path, list[str]]] = {}

    def of(self, kind: str, number: int, place: str) -> str:
        if kind not in self._lists:
            self._lists[kind] = self._read(kind)
        path, names = self._lists[kind]
        if number >= len(names):
            raise InputError(f"{place}: {number} is past the {len(names)} names of {path.name}; count from 0")
        return names[number]

    def _read(self, kind: str) -> tuple[Path, list[str]]:
        """A name's place is its meaning, so a gap cannot be closed."""
        path = self._folder / f"{kind}.txt"
        if not path.exists() and path.with_suffix(".json").exists():
            listed = read_json(path := path.with_suffix(".json"))
        else:
            listed = read_text(path).rstrip().split("\n")
        if not isinstance(listed, list) or not all(isinstance(name, str) for name in listed):
            raise InputError(f"{path}: should be a list of names")
        names: dict[str, None] = {}
        for number, name in enumerate((" ".join(name.split()) for name in listed), 1):
            if not name or name in names:
                problem = f"repeats {name!r}" if name else "is blank"
                raise InputError(f"{path}, entry {number}: {problem}; give each number a name of its own")
            names[name] = None
        return path, list(names)
