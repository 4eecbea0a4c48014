"""Grounding by the ActivityNet-Entities protocol (Zhou 2019): accuracy on given sentences, F1 on generated ones."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rgl.core.errors import InputError
from rgl.metrics.grounding_inputs import (
    Annotation,
    Grounding,
    load_references,
    read_annotation,
    read_groundings,
    read_lemmas,
    read_segments,
)
from rgl.metrics.inputs import Source, each, match_ids, name_of
from rgl.metrics.scores import Scores, f1, ratio, warn
from rgl.metrics.words import stem

_IOU = 0.5


class _Trial(NamedTuple):
    """One word. A word that only one of the two sentences has is not `located`: it counts in "all" but not "loc"."""

    label: str
    hit: bool
    located: bool = True


@dataclass(frozen=True)
class _Segment:
    """An annotated segment's trials. On given sentences there are only those of recall."""

    video: int
    predicted: bool
    classes: frozenset[str]
    precision: list[_Trial]
    recall: list[_Trial]


@dataclass(frozen=True)
class _Trials:
    mode: str
    ids: list[str]
    segments: list[_Segment]
    predicted_segments: np.ndarray  # of each video, with boxes in the references or not
    stray_segments: int  # predicted for videos that the references lack


def score_grounding(
    predictions: Source, references: Source, *, lemmas: Source | None = None, videos: Collection[str] | None = None
) -> Scores:
    """`accuracy` if the predictions' `eval_mode` is "GT"; precision, recall and F1 in four forms if it is "gen".

    Args:
        predictions: A submission, or a JSON file of it. Each word has a box on each frame, of any number of frames.
        references: ActivityNet-Entities annotation, a JSON file of it, or a list of either. Boxes are in pixels.
        lemmas: `{word: lemma}`, or a JSON file of it, in place of the built-in rules.
        videos: Score only these of the references: a split's videos.
    """
    trials = _try_all(predictions, references, lemmas, videos)
    if trials.mode == "GT":
        accuracy = _summed_class_means(trials.segments, lambda segment: segment.recall)
        classes = _class_count(trials.segments)
        return Scores(trials.ids, lambda weights: {"accuracy": ratio(accuracy(weights), classes(weights))})
    forms = [form(trials, name) for name in ("all", "loc") for form in (_per_class, _per_sentence)]
    return Scores(trials.ids, lambda weights: {name: value for form in forms for name, value in form(weights).items()})


def grounding_by_class(
    predictions: Source, references: Source, *, lemmas: Source | None = None, videos: Collection[str] | None = None
) -> dict[str, dict[str, float]]:
    """A row of scores for each class, most often annotated first. The arguments are those of `score_grounding`.

    A row has `annotated` and `accuracy` on given sentences. On generated ones it has `annotated`, `predicted`, and
    precision, recall and F1, `_all` and `_loc`.
    """
    trials = _try_all(predictions, references, lemmas, videos)
    by_class: dict[str, tuple[list[_Trial], list[_Trial]]] = defaultdict(lambda: ([], []))
    for segment in trials.segments:
        for side, found in enumerate((segment.precision, segment.recall)):
            for trial in found:
                by_class[trial.label][side].append(trial)
    table = {}
    for label, (said, true) in sorted(by_class.items(), key=lambda entry: (-len(entry[1][1]), entry[0])):
        row: dict[str, float] = {"annotated": len(true)}
        if trials.mode == "GT":
            row["accuracy"] = 100 * _share(true)
        else:
            row["predicted"] = len(said)
            for form in ("all", "loc"):
                precision, recall = 100 * _share(_kept(said, form)), 100 * _share(_kept(true, form))
                row |= _named(form, (precision, recall, float(f1(precision, recall))))
        table[label] = row
    return table


def class_mean_accuracy(labels: Iterable[Hashable], correct: Iterable[bool]) -> float:
    """Accuracy ×100 within each class, averaged over the classes: Cls, given each annotated box's class and outcome.

    >>> class_mean_accuracy(["dog", "dog", "cat"], [True, False, True])
    75.0
    """
    outcomes = defaultdict(list)
    for label, hit in zip(labels, correct, strict=True):
        outcomes[label.item() if hasattr(label, "item") else label].append(bool(hit))
    if not outcomes:
        raise InputError("there is no annotated box to classify; give a split that has boxes")
    return 100 * float(np.mean([np.mean(hits) for hits in outcomes.values()]))


def best_proposals(video: Mapping[str, Any], proposals: Mapping[str, Sequence[Any]]) -> dict[str, dict[str, Any]]:
    """One video's "GT" results from a system that always picks the best proposal. Their accuracy is the upper bound.

    Args:
        video: The video's entry in the references: `{"segments": {...}}`.
        proposals: For each segment, for each frame, its boxes [R, 4] in the references' pixels. R may vary, and be 0.
    """
    frames_of = {str(key): frames for key, frames in proposals.items()}
    results = {}
    for key, segment in read_segments(load_references(video), video).items():
        if key not in frames_of:
            continue
        frames = [np.asarray(boxes, dtype=float).reshape(-1, 4) for boxes in frames_of[key]]
        labels = segment.labels()
        chosen = [
            [_best(boxes, [box for at, box in segment.boxes(position) if at == k]) for k, boxes in enumerate(frames)]
            for position in labels
        ]
        results[key] = {"clss": list(labels.values()), "idx_in_sent": list(labels), "bbox_for_all_frames": chosen}
    return results


def _best(proposals: np.ndarray, targets: Sequence[Sequence[float]]) -> list[float]:
    boxes = proposals.tolist() if targets else []
    return max(boxes, key=lambda box: max(_iou(box, target) for target in targets), default=[0.0] * 4)


def _iou(a: Sequence[float], b: Sequence[float]) -> float:
    """Pixels count inclusively, and a box of one pixel matches nothing."""
    width, height = min(a[2], b[2]) - max(a[0], b[0]) + 1, min(a[3], b[3]) - max(a[1], b[1]) + 1
    if width <= 0 or height <= 0 or any(box[0] == box[2] and box[1] == box[3] for box in (a, b)):
        return 0.0
    areas = sum((box[2] - box[0] + 1) * (box[3] - box[1] + 1) for box in (a, b))
    return width * height / (areas - width * height)


def _hits(frames: Sequence[Sequence[float]], true: Annotation, position: int) -> bool:
    return any(_iou(frames[frame], box) > _IOU for frame, box in true.boxes(position))


def _recall(true: Annotation, said: Grounding | None, mode: str) -> Iterator[_Trial]:
    for position, label in true.labels().items():
        if said is None:
            yield _Trial(label, False)
            continue
        words: Any = said.idx_in_sent if mode == "GT" else said.clss
        if (word := position if mode == "GT" else label) in words:
            yield _Trial(label, _hits(said.bbox_for_all_frames[words.index(word)], true, position))
        else:
            yield _Trial(label, False, located=False)


def _precision(true: Annotation, said: Grounding, lemma: Callable[[str], str]) -> Iterator[_Trial]:
    earliest = {label: position for position, label in sorted(true.mentions(), reverse=True)}
    annotated = true.labels()
    unannotated = {lemma(token) for position, token in enumerate(true.tokens) if token and position not in annotated}
    for label, frames in zip(said.clss or [], said.bbox_for_all_frames, strict=True):
        if label in earliest:
            yield _Trial(label, _hits(frames, true, earliest[label]))
        elif lemma(label) not in unannotated:
            yield _Trial(label, False, located=False)


def _lemmatiser(source: Source | None) -> Callable[[str], str]:
    if source is None:
        return stem
    lemmas = read_lemmas(source)
    return lambda word: lemmas.get(word, word.lower())


def _try_all(predictions: Source, references: Source, lemmas: Source | None, videos: Collection[str] | None) -> _Trials:
    mode, said = read_groundings(predictions)
    names = name_of(predictions, "predictions"), name_of(references, "references")
    true: dict[str, dict[str, Annotation]] = {}
    for part in each(references, read_annotation):
        if twice := true.keys() & part.keys():
            raise InputError(f"{names[1]}: video {min(twice)!r} is annotated twice; give each video in one file")
        true |= part
    if videos is not None:
        true = {video: true[video] for video in map(str, videos) if video in true}
        if not true:
            raise InputError(f"{names[1]}: has no video of the chosen split; choose another split")
    if not any(true.values()):
        raise InputError(f"{names[1]}: has no boxes, like a skeleton file; give annotation with process_bnd_box")
    ids = sorted(true)
    _check_segments(said, true, names)
    _check_boxes(said, true, names)

    lemma, segments = _lemmatiser(lemmas), []
    for place, video in enumerate(ids):
        for key, annotation in true[video].items():
            found = said.get(video, {}).get(key)
            precision = list(_precision(annotation, found, lemma)) if found and mode == "gen" else []
            classes = frozenset(label for _, label in annotation.mentions())
            if mode == "GT":
                classes = frozenset(annotation.labels().values())
            recall = list(_recall(annotation, found, mode))
            segments.append(_Segment(place, found is not None, classes, precision, recall))
    counts = np.array([len(said.get(video, ())) for video in ids])
    return _Trials(mode, ids, segments, counts, sum(map(len, said.values())) - int(counts.sum()))


_Said = Mapping[str, Mapping[str, Grounding]]
_True = Mapping[str, Mapping[str, Annotation]]


def _check_segments(said: _Said, true: _True, names: tuple[str, str]) -> None:
    annotated = [f"{video}/{key}" for video, segments in true.items() for key in segments]
    predicted = [f"{video}/{key}" for video, segments in said.items() for key in segments]
    if set(predicted).intersection(annotated):
        # Segments without boxes are skipped by the protocol, and deserve no warning.
        predicted = [f"{v}/{key}" for v, segments in said.items() for key in segments if key in true.get(v, [key])]
    match_ids(predicted, annotated, names, "their words count as misses")


def _check_boxes(said: _Said, true: _True, names: tuple[str, str]) -> None:
    predicted, annotated = [], []
    for video, segments in true.items():
        for key, annotation in segments.items():
            annotated += annotation.process_bnd_box
            for frames in said[video][key].bbox_for_all_frames if key in said.get(video, ()) else ():
                if len(frames) <= max(annotation.frame_ind):
                    raise InputError(
                        f"{names[0]}, at results/{video}/{key}: a word has boxes on {len(frames)} frames, and frame "
                        f"{max(annotation.frame_ind)} is annotated; give each word a box on every frame"
                    )
                predicted += frames
    for name, rows in zip(names, (predicted, annotated), strict=True):
        boxes = np.array(rows).reshape(-1, 4)
        if not len(boxes):
            warn(f"{name}: no word is grounded in any annotated segment, so every score is 0")
        elif 0 < boxes.max() <= 1:
            raise InputError(f"{name}: all boxes lie within 0-1; give them in pixels")
        if backwards := int((boxes[:, 2:] < boxes[:, :2]).any(axis=1).sum()):
            warn(f"{name}: {backwards} of {len(boxes)} boxes are reversed and cannot match; boxes are x1, y1, x2, y2")


def _kept(trials: Sequence[_Trial], form: str) -> list[_Trial]:
    return [trial for trial in trials if trial.located or form == "all"]


def _share(trials: Sequence[_Trial]) -> float:
    return sum(trial.hit for trial in trials) / len(trials) if trials else 0.0


def _named(form: str, values: Iterable[Any]) -> dict[str, Any]:
    return dict(zip((f"precision_{form}", f"recall_{form}", f"F1_{form}"), values, strict=True))


def _summed_class_means(
    segments: Sequence[_Segment], trials: Callable[[_Segment], Iterable[_Trial]]
) -> Callable[[np.ndarray], float]:
    """From the videos' weights, to the sum over classes of the share of hits."""
    numbers: dict[str, int] = {}
    rows = [(s.video, numbers.setdefault(t.label, len(numbers)), t.hit) for s in segments for t in trials(s)]
    video, label, hit = np.array(rows, dtype=int).reshape(-1, 3).T
    return lambda weights: ratio(np.bincount(label, weights[video] * hit), np.bincount(label, weights[video])).sum()


def _class_count(segments: Sequence[_Segment]) -> Callable[[np.ndarray], float]:
    return _summed_class_means(segments, lambda segment: [_Trial(label, True) for label in segment.classes])


def _per_class(trials: _Trials, form: str) -> Callable[[np.ndarray], dict[str, Any]]:
    classes = _class_count([segment for segment in trials.segments if segment.predicted])
    said = _summed_class_means(trials.segments, lambda segment: _kept(segment.precision, form))
    true = _summed_class_means(trials.segments, lambda segment: _kept(segment.recall, form))

    def weighted(weights: np.ndarray) -> dict[str, Any]:
        precision, recall = ratio(np.array([said(weights), true(weights)]), classes(weights))
        return _named(form, (precision, recall, f1(precision, recall)))

    return weighted


def _per_sentence(trials: _Trials, form: str) -> Callable[[np.ndarray], dict[str, Any]]:
    sums, counted = np.zeros((len(trials.ids), 3)), trials.predicted_segments.copy()
    for segment in (segment for segment in trials.segments if segment.predicted):
        if true := _kept(segment.recall, form):
            precision, recall = _share(_kept(segment.precision, form)), _share(true)
            sums[segment.video] += (precision, recall, float(f1(precision, recall)))
        else:
            counted[segment.video] -= 1
    return lambda weights: _named(f"{form}_per_sent", ratio(weights @ sums, weights @ counted + trials.stray_segments))
