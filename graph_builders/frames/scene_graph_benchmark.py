"""Frame graphs from the output of Scene-Graph-Benchmark.pytorch (Tang 2020)."""

from collections.abc import Callable, Mapping
from pathlib import PureWindowsPath
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, ValidationError

from graph_builders.errors import InputError
from graph_builders.frames.graphs import GraphSettings, best_relations, choose_objects
from graph_builders.scene_graph import Relation, SceneGraph, SceneObject

_INFO, _PREDICTIONS = "custom_data_info.json", "custom_prediction.json"
_SHORT_SIDE, _LONG_SIDE = 600, 1000
_SLACK = 1.02

Model = TypeVar("Model", bound=BaseModel)
Score = Annotated[float, Field(ge=0, le=1)]
Size = tuple[int, int]


class _Info(BaseModel):
    idx_to_files: list[str]
    ind_to_classes: list[str]
    ind_to_predicates: list[str]


class _Prediction(BaseModel):
    bbox: list[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]]
    bbox_labels: list[NonNegativeInt]
    bbox_scores: list[Score]
    rel_pairs: list[tuple[NonNegativeInt, NonNegativeInt]]
    rel_labels: list[NonNegativeInt]
    rel_scores: list[Score]


def from_scene_graph_benchmark(
    predictions: Mapping[str, Any],
    info: Mapping[str, Any],
    sizes: Mapping[str, Size] | Callable[[str], Size],
    settings: GraphSettings | None = None,
) -> dict[str, SceneGraph]:
    """Read the frame graphs that Scene-Graph-Benchmark.pytorch wrote.

    Args:
        predictions: The value of `custom_prediction.json`.
        info: The value of `custom_data_info.json`.
        sizes: Each image's true (width, height), by its path in `info` or its file name; or a function of the path.
        settings: The caps and thresholds.

    Returns:
        Each image's graph by its path, with boxes in its true pixels and relations ranked by triplet score.

    Example:
        >>> from graph_builders.frames import from_scene_graph_benchmark
        >>> info = {"idx_to_files": ["a.jpg"], "ind_to_classes": ["", "man", "horse"]}
        >>> info["ind_to_predicates"] = ["", "on"]
        >>> found = {"bbox": [[0, 0, 300, 300], [0, 300, 600, 600]], "bbox_labels": [1, 2], "bbox_scores": [0.9, 0.8]}
        >>> found |= {"rel_pairs": [[0, 1]], "rel_labels": [1], "rel_scores": [0.7]}
        >>> from_scene_graph_benchmark({"0": found}, info, {"a.jpg": (100, 100)})["a.jpg"].relations[0].predicate
        'on'
    """
    names = _checked(_Info, info, _INFO)
    if not isinstance(predictions, Mapping):
        raise InputError(f'{_PREDICTIONS}: is not an object keyed "0", "1", ...; give the file as it was written')
    files = {str(place): file for place, file in enumerate(names.idx_to_files)}
    graphs = {}
    for key, values in predictions.items():
        where = f"{_PREDICTIONS}, image {key}"
        if str(key) not in files:
            raise InputError(f"{where}: {_INFO} lists no such image; give the two files of one run")
        prediction, file = _checked(_Prediction, values, where), files[str(key)]
        _check_places(prediction, names, where)
        boxes = _true_boxes(prediction, _size(sizes, file), where)
        graphs[file] = _graph(prediction, boxes, names, settings or GraphSettings())
    return graphs


def resized(width: int, height: int) -> Size:
    """The size at which Scene-Graph-Benchmark sees an image, and in which it gives boxes."""
    short, long = sorted((width, height))
    side = round(_LONG_SIDE * short / long) if long / short * _SHORT_SIDE > _LONG_SIDE else _SHORT_SIDE
    other = int(side * long / short)
    return (side, other) if width < height else (other, side)


def _checked(model: type[Model], values: Any, where: str) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f", {part}" for part in first["loc"])
        raise InputError(f"{where}{place}: {first['msg']}; give the file as it was written") from error


def _check_places(found: _Prediction, names: _Info, where: str) -> None:
    if not len(found.bbox) == len(found.bbox_labels) == len(found.bbox_scores):
        raise InputError(f"{where}: bbox, bbox_labels and bbox_scores differ in length; cut them alike")
    if not len(found.rel_pairs) == len(found.rel_labels) == len(found.rel_scores):
        raise InputError(f"{where}: rel_pairs, rel_labels and rel_scores differ in length; cut them alike")
    for field, places, count in (
        ("bbox_labels", found.bbox_labels, len(names.ind_to_classes)),
        ("rel_labels", found.rel_labels, len(names.ind_to_predicates)),
        ("rel_pairs", [max(pair) for pair in found.rel_pairs], len(found.bbox)),
    ):
        if max(places, default=-1) >= count:
            raise InputError(f"{where}, {field}: {max(places)} is past a list of {count}; give the files of one run")


def _size(sizes: Mapping[str, Size] | Callable[[str], Size], file: str) -> Size:
    # A Windows path splits at both kinds of slash.
    size = sizes(file) if callable(sizes) else sizes.get(file) or sizes.get(PureWindowsPath(file).name)
    if size is None or min(size) <= 0 or min(resized(*size)) <= 0:
        raise InputError(f"{file}: its true size is needed to place its boxes; give its (width, height) in `sizes`")
    return size


def _true_boxes(prediction: _Prediction, size: Size, where: str) -> np.ndarray:
    boxes = np.array(prediction.bbox).reshape(-1, 4) / np.tile(resized(*size), 2)
    if boxes.max(initial=0) > _SLACK:
        raise InputError(f"{where}: its boxes do not fit an image of {size[0]}×{size[1]}; check its (width, height)")
    return np.sort(boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4).clip(0, 1) * np.tile(size, 2)


def _graph(found: _Prediction, boxes: np.ndarray, names: _Info, settings: GraphSettings) -> SceneGraph:
    labels, scores = np.array(found.bbox_labels), found.bbox_scores
    real = np.where(labels > 0, scores, -1.0)
    chosen = choose_objects(boxes, labels, real, threshold=settings.detector_threshold, settings=settings).tolist()
    objects = []
    for region in chosen:
        x1, y1, x2, y2 = boxes[region].round(1).tolist()
        label = names.ind_to_classes[labels[region]]
        objects.append(SceneObject(label, box=(x1, y1, x2, y2), score=scores[region], region=region))
    node = {region: place for place, region in enumerate(chosen)}
    relations = [
        Relation(node[s], names.ind_to_predicates[label], node[o], scores[s] * score * scores[o])
        for (s, o), label, score in zip(found.rel_pairs, found.rel_labels, found.rel_scores, strict=True)
        if label > 0 and s in node and o in node and score >= settings.predicate_threshold
    ]
    return SceneGraph(tuple(objects), best_relations(relations, settings.relations))
