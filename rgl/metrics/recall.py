"""The recall of annotated triplets, as VRD (Lu et al. 2016) and Scene-Graph-Benchmark (Tang et al. 2020) define it."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import PurePosixPath
from typing import Any, Literal, get_args

import numpy as np

from graph_builders.frames.boxes import box_iou
from graph_builders.scene_graph import SceneGraph
from rgl.core.errors import InputError
from rgl.data.image_graphs import read_image_graphs
from rgl.metrics.inputs import composed, is_path, match_ids, name_of
from rgl.metrics.scores import Scores, ratio, warn

GraphTask = Literal["sgdet", "sgcls", "predcls", "phrdet"]
GraphSource = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Mapping[str, SceneGraph]

_LEAST_IOU = 0.5
_ROUNDING = 1.0  # The pixels by which a given box may have moved on its way through a model and a file.


def score_graphs(
    predictions: GraphSource,
    references: GraphSource,
    *,
    task: GraphTask = "sgdet",
    train: GraphSource | None = None,
    top: Sequence[int] = (20, 50, 100),
) -> Scores:
    """Score images' scene graphs by the share of annotated triplets that are among their K best.

    A triplet is found if its three labels are equal and both its boxes have an IoU of 0.5 or more. Relations are ranked
    by their `score`, or by their order if they have none.

    Args:
        predictions: Files that `read_image_graphs` reads, or graphs by the names of their images. Boxes are in pixels.
        references: The annotated graphs, in the same form.
        task: `sgdet` for detection, `sgcls` where the boxes were given, `predcls` where their labels were given too, or
            `phrdet`, which compares the one box around subject and object.
        train: The graphs that the model was trained on, for zero-shot recall.
        top: The values of K.

    Returns:
        `R@K`, `mR@K` (the mean over predicates) and, with `train`, `zR@K`, by VRD's definitions. With the prefix `ng-`
        a pair may have several predicates. With the prefix `SGB-` the definitions are Scene-Graph-Benchmark's.

    Example:
        >>> from graph_builders import Relation, SceneGraph, SceneObject
        >>> from rgl.metrics import score_graphs
        >>> objects = [SceneObject("cat", box=(5, 5, 35, 25)), SceneObject("bed", box=(0, 15, 90, 55))]
        >>> true = SceneGraph(objects, [Relation(0, "on", 1)])
        >>> found = SceneGraph(objects, [Relation(0, "near", 1, score=0.6), Relation(0, "on", 1, score=0.3)])
        >>> scores = score_graphs({"7.jpg": found}, {"7.jpg": true})
        >>> scores["R@50"], scores["ng-R@50"]
        (0.0, 100.0)
    """
    if task not in get_args(GraphTask):
        raise InputError(f"no task is called {task!r}; choose from {', '.join(get_args(GraphTask))}")
    if not top or min(top) < 1:
        raise InputError(f"the values of K are {list(top)}; give one or more, each at least 1")
    names = name_of(predictions, "predictions"), name_of(references, "references")
    annotated = _read(references, names[1])
    predicted = _by_reference(_read(predictions, names[0]), annotated, names[0])
    match_ids(predicted, annotated, names, "their triplets count as missed")
    if not (ids := sorted(name for name, graph in annotated.items() if graph.relations)):
        raise InputError(f"{names[1]}: has no relation to recall; give annotated graphs")
    said, true = ([_Triplets.of(graphs.get(name, SceneGraph())) for name in ids] for graphs in (predicted, annotated))
    _check_comparable(said, true, names)
    if task in ("sgcls", "predcls"):
        for name in filter(predicted.__contains__, ids):
            _check_given(predicted[name], annotated[name], task, f"{names[0]}, {name}")

    by_image = [_ranks(ours, theirs, task, max(top)) for ours, theirs in zip(said, true, strict=True)]
    ranks = {prefix: np.concatenate([image[prefix] for image in by_image]) for prefix in by_image[0]}
    labels = np.concatenate([triplets.labels for triplets in true])
    images = np.repeat(np.arange(len(ids)), [len(triplets.labels) for triplets in true])
    predicates = np.unique(labels[:, 1], return_inverse=True)[1]
    # Each kind of recall counts some of the triplets, and is a mean over groups of them.
    kinds = {"R": (np.ones(len(labels), bool), 0 * predicates), "mR": (np.ones(len(labels), bool), predicates)}
    if train is not None and (unseen := _unseen(labels, train)).any():
        kinds["zR"] = unseen, 0 * predicates
    recalls = {
        f"{prefix}{kind}@{k}": _recall(rank[counted] < k, images[counted], groups[counted], prefix.startswith("SGB"))
        for (prefix, rank), (kind, (counted, groups)), k in product(ranks.items(), kinds.items(), top)
    }
    return Scores(ids, lambda weights: {name: recall(weights) for name, recall in recalls.items()})


def _recall(found: np.ndarray, images: np.ndarray, groups: np.ndarray, by_image: bool) -> Callable[[np.ndarray], float]:
    """From the images' weights to the mean recall of the groups. Every triplet weighs the same, or every image does."""
    shares = np.ones(len(found))
    if by_image:
        _, cells, sizes = np.unique(images * (groups.max() + 1) + groups, return_inverse=True, return_counts=True)
        shares /= sizes[cells]

    def recall(weights: np.ndarray) -> float:
        hits, totals = (np.bincount(groups, weights[images] * shares * counted) for counted in (found, 1))
        return float(ratio(ratio(hits, totals).sum(), np.count_nonzero(totals)))

    return recall


@dataclass(frozen=True)
class _Triplets:
    """An image's triplets, best first: labels [T, 3], the objects' places [T, 2] and their boxes [T, 2, 4]."""

    labels: np.ndarray
    pairs: np.ndarray
    boxes: np.ndarray

    @classmethod
    def of(cls, graph: SceneGraph) -> "_Triplets":
        relations = list(graph.relations)
        if all(relation.score is not None for relation in relations):
            relations.sort(key=lambda relation: -(relation.score or 0))
        names = [_plain(item.label) for item in graph.objects]
        labels = [(names[r.subject], _plain(r.predicate), names[r.object]) for r in relations]
        pairs = np.array([(r.subject, r.object) for r in relations], dtype=int).reshape(-1, 2)
        boxes = np.array([item.box for item in graph.objects], dtype=float).reshape(-1, 4)
        return cls(np.array(labels, dtype=object).reshape(-1, 3), pairs, boxes[pairs])


def _ranks(said: _Triplets, true: _Triplets, task: GraphTask, most: int) -> dict[str, np.ndarray]:
    """By each definition, the rank of the prediction that finds each annotated triplet; infinity if none does."""
    every = np.arange(len(said.labels))
    constrained = np.sort(np.unique(said.pairs, axis=0, return_index=True)[1])  # The best predicate of each pair.
    ranked = np.ones(len(every), bool)
    if task == "predcls":  # VRD gives the model the annotated pairs too.
        same_boxes = (np.abs(said.boxes[:, None] - true.boxes[None]) <= _ROUNDING).all(axis=(2, 3))
        ranked = (same_boxes & (said.labels[:, None, ::2] == true.labels[None, :, ::2]).all(axis=2)).any(axis=1)
    ranks = {}
    for prefix, rows in (("", constrained), ("ng-", every)):
        ranks[prefix] = _matched_once(_overlaps(said, rows[ranked[rows]][:most], true, task, inclusive=False))
    for prefix, rows in (("SGB-", constrained), ("SGB-ng-", every)):
        fits = _overlaps(said, rows[:most], true, task, inclusive=True) >= _LEAST_IOU
        ranks[prefix] = np.where(fits, np.arange(len(fits))[:, None], np.inf).min(axis=0, initial=np.inf)
    return ranks


def _overlaps(said: _Triplets, rows: np.ndarray, true: _Triplets, task: GraphTask, inclusive: bool) -> np.ndarray:
    """[rows, annotated]: the lesser IoU of the subjects and of the objects, or 0 where a label differs."""
    boxes = [said.boxes[rows], true.boxes]
    if task == "phrdet":
        boxes = [np.hstack([ends[..., :2].min(axis=1), ends[..., 2:].max(axis=1)])[:, None] for ends in boxes]
    first, second = (ends.swapaxes(0, 1) + np.array([0, 0, inclusive, inclusive]) for ends in boxes)
    return box_iou(first, second).min(axis=0) * (said.labels[rows, None] == true.labels[None]).all(axis=2)


def _matched_once(overlaps: np.ndarray) -> np.ndarray:
    """In VRD, each prediction in turn finds one triplet at most: of those not yet found, the one it overlaps most."""
    ranks = np.full(overlaps.shape[1], np.inf)
    for rank in np.flatnonzero((overlaps >= _LEAST_IOU).any(axis=1)):
        free = overlaps[rank] * np.isinf(ranks)
        if free.max() >= _LEAST_IOU:
            ranks[free.argmax()] = rank
    return ranks


def _unseen(labels: np.ndarray, train: GraphSource) -> np.ndarray:
    """Which triplets have three labels that no training triplet has together."""
    name = name_of(train, "training graphs")
    seen = {tuple(row) for graph in _read(train, name).values() for row in _Triplets.of(graph).labels}
    if not (unseen := np.array([tuple(row) not in seen for row in labels])).any():
        warn(f"{name}: has every kind of triplet that the references have, so there is no zero-shot recall")
    return unseen


@lru_cache(maxsize=100_000)
def _plain(label: str) -> str:
    return " ".join(composed(label).casefold().split())


def _read(graphs: GraphSource, name: str) -> Mapping[str, SceneGraph]:
    if not isinstance(graphs, Mapping):
        files: Any = graphs if isinstance(graphs, list | tuple) else [graphs]
        if not all(map(is_path, files)):
            raise InputError(f"{name}: give files, or a dict from each image's name to its SceneGraph")
        return read_image_graphs(*files)
    for key, graph in graphs.items():
        if not isinstance(graph, SceneGraph) or any(item.box is None for item in graph.objects):
            raise InputError(f"{name}, {key}: give a SceneGraph whose objects all have boxes")
    return {str(key): graph for key, graph in graphs.items()}


def _by_reference(predicted: Mapping[str, SceneGraph], annotated: Iterable[str], name: str) -> dict[str, SceneGraph]:
    """Predictions under the references' names. Either side may leave out leading folders, or the file's suffix."""

    def parts(file: str) -> tuple[str, ...]:
        return PurePosixPath(composed(file).replace("\\", "/")).parts or ("",)

    def is_same(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
        stem, last = PurePosixPath(first[-1]).stem, first[-1]
        folders = zip(reversed(first[:-1]), reversed(second[:-1]), strict=False)
        return (second[-1] in (last, stem) or PurePosixPath(second[-1]).stem == last) and all(
            a == b for a, b in folders
        )

    by_start = defaultdict(list)
    for reference in annotated:
        by_start[parts(reference)[-1].partition(".")[0]].append(reference)
    files: dict[str, str] = {}
    for file in predicted:
        near = by_start[parts(file)[-1].partition(".")[0]]
        fitting = [file] if file in near else [other for other in near if is_same(parts(file), parts(other))] or [file]
        if len(fitting) > 1:
            raise InputError(
                f"{name}: {file!r} could be {fitting[0]!r} or {fitting[1]!r}; name it as the references do"
            )
        if files.setdefault(fitting[0], file) != file:
            raise InputError(f"{name}: {files[fitting[0]]!r} and {file!r} could both be {fitting[0]!r}; keep one")
    return {reference: predicted[file] for reference, file in files.items()}


def _check_comparable(said: Sequence[_Triplets], true: Sequence[_Triplets], names: tuple[str, str]) -> None:
    for side, name in zip((said, true), names, strict=True):
        if 0 < max(triplets.boxes.max(initial=0) for triplets in side) <= 1:
            raise InputError(f"{name}: the boxes are in 0-1; give them in the images' pixels")
    ours, theirs = ({predicate for triplets in side for predicate in triplets.labels[:, 1]} for side in (said, true))
    if len(foreign := ours - theirs) > len(ours) / 2:
        warn(
            f"{names[0]}: {len(foreign)} of its {len(ours)} predicates (such as {min(foreign)!r}) are not in "
            f"{names[1]}; labels must be equal to count, so predict with the references' classes and predicates"
        )


def _check_given(predicted: SceneGraph, annotated: SceneGraph, task: GraphTask, place: str) -> None:
    """A classification task's scores mean nothing unless the model kept the boxes, and for `predcls` their labels."""
    boxes = np.array([item.box for item in annotated.objects])
    for item in predicted.objects:
        same = np.flatnonzero((np.abs(boxes - item.box) <= _ROUNDING).all(axis=1))
        if not any(task == "sgcls" or _plain(annotated.objects[row].label) == _plain(item.label) for row in same):
            given = "boxes" if task == "sgcls" else "boxes and labels"
            raise InputError(
                f"{place}: the {item.label} at {list(item.box or ())} is not annotated; "
                f"for {task}, predict on the references' {given}, or else score the task sgdet"
            )
