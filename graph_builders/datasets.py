"""The scene graphs of Visual Genome and GQA, read from the JSON files that they are published as."""

import json
import math
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from graph_builders.errors import InputError
from graph_builders.nodes import Box, Relation, SceneObject
from graph_builders.scene_graph import SceneGraph


def read_visual_genome(*files: str | Path, normalise: bool = True) -> dict[str, SceneGraph]:
    """Read Visual Genome's scene graphs (Krishna et al. 2017).

    Args:
        files: `scene_graphs.json`, or any of `objects.json`, `attributes.json` and `relationships.json`, or one
            image's entry saved as a file. What several files say of one image is merged. Each is read whole, and
            `scene_graphs.json` takes several gigabytes of memory.
        normalise: Whether to write labels as the parser does, such as "ride" for "riding".

    Returns:
        A graph for each image id, with boxes in the image's pixels. An object with several names has its first.
        Objects with no name, and relations to objects that the files do not list, are left out.

    Example:
        >>> import json, pathlib
        >>> from graph_builders import read_visual_genome
        >>> man = {"object_id": 1, "names": ["man"], "x": 30, "y": 10, "w": 40, "h": 90}
        >>> horse = {"object_id": 2, "names": ["horse"], "x": 0, "y": 50, "w": 120, "h": 80}
        >>> image = {"image_id": 7, "relationships": [{"subject": man, "predicate": "riding", "object": horse}]}
        >>> _ = pathlib.Path("relationships.json").write_text(json.dumps([image]))
        >>> read_visual_genome("relationships.json")["7"].to_factual()
        '( man , ride , horse )'
    """
    if not files:
        raise InputError("there is no file to read; give Visual Genome's scene_graphs.json")
    images = visual_genome_images((path, _read_json(path)) for path in map(Path, files))
    return {name: image.graph(normalise) for name, image in images.items()}


def read_gqa(file: str | Path, *, normalise: bool = True) -> dict[str, SceneGraph]:
    """Read GQA's scene graphs (Hudson and Manning 2019).

    Args:
        file: `train_sceneGraphs.json` or `val_sceneGraphs.json`.
        normalise: Whether to write labels as the parser does, such as "ride" for "riding".

    Returns:
        A graph for each image id, with boxes in the image's pixels. An image's location and weather are left out.

    Example:
        >>> import json, pathlib
        >>> from graph_builders import read_gqa
        >>> cat = {"name": "cat", "x": 5, "y": 5, "w": 30, "h": 20, "relations": [{"name": "lying on", "object": "2"}]}
        >>> bed = {"name": "bed", "x": 0, "y": 15, "w": 90, "h": 40, "attributes": ["white"]}
        >>> _ = pathlib.Path("graphs.json").write_text(json.dumps({"7": {"objects": {"1": cat, "2": bed}}}))
        >>> read_gqa("graphs.json")["7"].to_factual()
        '( bed , is , white ) , ( cat , lie on , bed )'
    """
    return {name: image.graph(normalise) for name, image in gqa_images(Path(file), _read_json(Path(file)))}


def visual_genome_images(files: Iterable[tuple[Path, Any]]) -> dict[str, "AnnotatedImage"]:
    """What Visual Genome's files, each given with its JSON value, say of each image."""
    images: dict[str, AnnotatedImage] = defaultdict(AnnotatedImage)
    for path, values in files:
        for number, entry in enumerate(values if isinstance(values, list) else [values], 1):
            with _layout(f"{path}, entry {number}", "Visual Genome's"):
                _add_visual_genome(images[str(entry["id"] if "id" in entry else entry["image_id"])], entry)
    return images


def gqa_images(path: Path, values: Any) -> Iterator[tuple[str, "AnnotatedImage"]]:
    """What the JSON value of one of GQA's files says of each image."""
    if not isinstance(values, dict):
        raise InputError(f"{path}: is not in GQA's layout, which is a JSON object from image ids to scene graphs")
    for name, entry in values.items():
        image = AnnotatedImage()
        with _layout(f"{path}, image {name[:40]}", "GQA's"):
            for key, item in entry["objects"].items():
                image.add_object(key, item)
                relations = item.get("relations") or []  # a list in the files, and an object in GQA's documentation
                for relation in relations.values() if isinstance(relations, dict) else relations:
                    image.add_relation(key, relation["name"], relation["object"])
        yield name, image


@dataclass
class AnnotatedImage:
    """What the files say of one image, by object id."""

    objects: dict[str, tuple[str, Box]] = field(default_factory=dict)
    attributes: dict[str, list[str]] = field(default_factory=dict)
    triplets: list[tuple[str, str, str]] = field(default_factory=list)
    merged: dict[str, str] = field(default_factory=dict)

    def add_object(self, key: object, item: Mapping[str, Any]) -> None:
        names = item["names"] if "names" in item else item["name"]
        name = next((name.strip() for name in _strings(names) if name.strip()), "")
        x, y, width, height = (float(item[side]) for side in "xywh")
        if not math.isfinite(x + y + width + height):
            raise ValueError(f"the box of object {key} is not finite")
        if name:
            self.objects.setdefault(str(key), (name, (x, y, x + width, y + height)))
        said = [attribute.strip() for attribute in _strings(item.get("attributes") or [])]
        self.attributes.setdefault(str(key), []).extend(filter(None, said))
        self.merged |= {str(old): str(key) for old in item.get("merged_object_ids") or [] if old != key}

    def add_relation(self, subject: object, predicate: str, target: object) -> None:
        if predicate.strip():
            self.triplets.append((str(subject), predicate.strip(), str(target)))

    def as_written(self) -> SceneGraph:
        """The graph with the files' own labels, in which a triplet that several annotators gave is there each time."""
        places = {key: place for place, key in enumerate(key for key in self.objects if key not in self.merged)}
        said = {key: list(self.attributes[key]) for key in places}
        for old, key in self.merged.items():
            said.get(key, []).extend(self.attributes.get(old, []))
        objects = [
            SceneObject(self.objects[key][0], attributes=tuple(dict.fromkeys(said[key])), box=self.objects[key][1])
            for key in places
        ]
        relations = []
        for first, predicate, second in self.triplets:
            subject, target = (places.get(self.merged.get(key, key)) for key in (first, second))
            if subject is not None and target is not None:
                relations.append(Relation(subject, predicate, target))
        return SceneGraph(tuple(objects), tuple(relations))

    def graph(self, normalise: bool) -> SceneGraph:
        """The graph with each triplet once, and with the parser's labels if they are to be normalised."""
        graph = _normalised(self.as_written()) if normalise else self.as_written()
        return SceneGraph(graph.objects, tuple(dict.fromkeys(graph.relations)))


def _normalised(graph: SceneGraph) -> SceneGraph:
    from graph_builders.language.labels import attribute_label, object_label, predicate_label  # it is slow to load

    objects = tuple(
        replace(
            item, label=object_label(item.label), attributes=tuple(dict.fromkeys(map(attribute_label, item.attributes)))
        )
        for item in graph.objects
    )
    relations = []
    for relation in graph.relations:
        subject, target = relation.subject, relation.object
        label, flipped = predicate_label(objects[subject].label, relation.predicate, objects[target].label)
        relations.append(Relation(target, label, subject) if flipped else Relation(subject, label, target))
    return SceneGraph(objects, tuple(relations))


def _add_visual_genome(image: AnnotatedImage, entry: Mapping[str, Any]) -> None:
    def add(item: Mapping[str, Any]) -> object:
        key = item["id"] if "id" in item else item["object_id"]  # version 1.0 has "id"
        image.add_object(key, item)
        return key

    if not {"objects", "attributes", "relationships"} & entry.keys():
        raise KeyError("objects")
    for item in entry.get("objects", []):
        add(item)
    for item in entry.get("attributes", []):
        add(item.get("attribute", item))  # the data set's own Python driver wraps each
    for relation in entry.get("relationships", []):
        subject, target = (
            add(relation[end]) if end in relation else relation[f"{end}_id"] for end in ("subject", "object")
        )
        image.add_relation(subject, relation["predicate"], target)


def _strings(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    except ValueError as error:
        if zipfile.is_zipfile(path):
            raise InputError(f"{path}: is a zip archive; unzip it, and give the JSON file") from error
        raise InputError(f"{path}: is not JSON ({error}); download it again") from error


@contextmanager
def _layout(place: str, whose: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"{place}: has no {error}, so it is not in {whose} layout") from error
    except (TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{place}: is not in {whose} layout ({error})") from error
