"""Grounding by the ActivityNet-Entities protocol (Zhou 2019): accuracy on given sentences, F1 on generated ones."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from rgl.core.errors import InputError
from rgl.metrics.grounding_inputs import (
    load_references,
    read_segments,
)
from rgl.metrics.inputs import JsonSource
from rgl.metrics.scores import Scores, f1, ratio
from rgl.metrics.trials import SegmentTrials, Trial, Trials, iou, try_all


def score_grounding(
    predictions: JsonSource,
    references: JsonSource,
    *,
    lemmas: JsonSource | None = None,
    videos: Collection[str] | None = None,
) -> Scores:
    """Score the boxes of object words by the ActivityNet-Entities protocol.

    Args:
        predictions: A submission, or a JSON file of it. Each word has a box on each frame, of any number of frames.
        references: ActivityNet-Entities annotation, a JSON file of it, or a list of either. Boxes are in pixels.
        lemmas: `{word: lemma}`, or a JSON file of it, in place of the built-in rules.
        videos: Score only these of the references: a split's videos.

    Returns:
        `accuracy` if the predictions' `eval_mode` is "GT", and precision, recall and F1 in four forms if it is "gen".

    Example:
        >>> from rgl.metrics import score_grounding
        >>> box = {"process_idx": [[1]], "process_clss": [["dog"]], "frame_ind": [0], "process_bnd_box": [[0, 0, 9, 9]]}
        >>> true = {"annotations": {"v": {"segments": {"0": {"tokens": ["a", "dog"], **box}}}}}
        >>> found = {"clss": ["dog"], "idx_in_sent": [1], "bbox_for_all_frames": [[[0, 0, 9, 8]]]}
        >>> score_grounding({"eval_mode": "GT", "results": {"v": {"0": found}}}, true)
        {'accuracy': 100.0}
    """
    trials = try_all(predictions, references, lemmas, videos)
    if trials.mode == "GT":
        accuracy = _summed_class_means(trials.segments, lambda segment: segment.recall)
        classes = _class_count(trials.segments)
        return Scores(trials.ids, lambda weights: {"accuracy": ratio(accuracy(weights), classes(weights))})
    forms = [form(trials, name) for name in ("all", "loc") for form in (_per_class, _per_sentence)]
    return Scores(trials.ids, lambda weights: {name: value for form in forms for name, value in form(weights).items()})


def grounding_by_class(
    predictions: JsonSource,
    references: JsonSource,
    *,
    lemmas: JsonSource | None = None,
    videos: Collection[str] | None = None,
) -> dict[str, dict[str, float]]:
    """Score the boxes of each object class separately.

    Args:
        predictions: As for `score_grounding`.
        references: As for `score_grounding`.
        lemmas: As for `score_grounding`.
        videos: As for `score_grounding`.

    Returns:
        A row for each class, most often annotated first. On given sentences a row has `annotated` and `accuracy`. On
        generated ones it has `annotated`, `predicted`, and precision, recall and F1, each as `_all` and `_loc`.

    Example:
        >>> from rgl.metrics import grounding_by_class
        >>> box = {"process_idx": [[1]], "process_clss": [["dog"]], "frame_ind": [0], "process_bnd_box": [[0, 0, 9, 9]]}
        >>> true = {"annotations": {"v": {"segments": {"0": {"tokens": ["a", "dog"], **box}}}}}
        >>> found = {"clss": ["dog"], "idx_in_sent": [1], "bbox_for_all_frames": [[[0, 0, 9, 8]]]}
        >>> grounding_by_class({"eval_mode": "GT", "results": {"v": {"0": found}}}, true)
        {'dog': {'annotated': 1, 'accuracy': 100.0}}
    """
    trials = try_all(predictions, references, lemmas, videos)
    by_class: dict[str, tuple[list[Trial], list[Trial]]] = defaultdict(lambda: ([], []))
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
    """Compute the accuracy within each class, and average it over the classes. The papers call this Cls.

    Args:
        labels: The true class of each annotated box.
        correct: Whether each box was classified correctly.

    Returns:
        The mean accuracy, ×100.

    Example:
        >>> from rgl.metrics import class_mean_accuracy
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
    """Choose the best proposal for each annotated word of one video. The accuracy of these is the upper bound.

    Args:
        video: The video's entry in the references: `{"segments": {...}}`.
        proposals: For each segment, for each frame, its boxes [R, 4] in the references' pixels. R may vary, and be 0.

    Returns:
        The video's entry in the `results` of a "GT" submission.

    Example:
        >>> from rgl.metrics import best_proposals
        >>> box = {"process_idx": [[1]], "process_clss": [["dog"]], "frame_ind": [0], "process_bnd_box": [[0, 0, 9, 9]]}
        >>> video = {"segments": {"0": {"tokens": ["a", "dog"], **box}}}
        >>> best_proposals(video, {"0": [[[20, 20, 30, 30], [0, 0, 9, 8]]]})["0"]["bbox_for_all_frames"]
        [[[0.0, 0.0, 9.0, 8.0]]]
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
    return max(boxes, key=lambda box: max(iou(box, target) for target in targets), default=[0.0] * 4)


def _kept(trials: Sequence[Trial], form: str) -> list[Trial]:
    return [trial for trial in trials if trial.located or form == "all"]


def _share(trials: Sequence[Trial]) -> float:
    return sum(trial.hit for trial in trials) / len(trials) if trials else 0.0


def _named(form: str, values: Iterable[Any]) -> dict[str, Any]:
    return dict(zip((f"precision_{form}", f"recall_{form}", f"F1_{form}"), values, strict=True))


def _summed_class_means(
    segments: Sequence[SegmentTrials], trials: Callable[[SegmentTrials], Iterable[Trial]]
) -> Callable[[np.ndarray], float]:
    """From the videos' weights, to the sum over classes of the share of hits."""
    numbers: dict[str, int] = {}
    rows = [(s.video, numbers.setdefault(t.label, len(numbers)), t.hit) for s in segments for t in trials(s)]
    video, label, hit = np.array(rows, dtype=int).reshape(-1, 3).T
    return lambda weights: ratio(np.bincount(label, weights[video] * hit), np.bincount(label, weights[video])).sum()


def _class_count(segments: Sequence[SegmentTrials]) -> Callable[[np.ndarray], float]:
    return _summed_class_means(segments, lambda segment: [Trial(label, True) for label in segment.classes])


def _per_class(trials: Trials, form: str) -> Callable[[np.ndarray], dict[str, Any]]:
    classes = _class_count([segment for segment in trials.segments if segment.predicted])
    said = _summed_class_means(trials.segments, lambda segment: _kept(segment.precision, form))
    true = _summed_class_means(trials.segments, lambda segment: _kept(segment.recall, form))

    def weighted(weights: np.ndarray) -> dict[str, Any]:
        precision, recall = ratio(np.array([said(weights), true(weights)]), classes(weights))
        return _named(form, (precision, recall, f1(precision, recall)))

    return weighted


def _per_sentence(trials: Trials, form: str) -> Callable[[np.ndarray], dict[str, Any]]:
    sums, counted = np.zeros((len(trials.ids), 3)), trials.predicted_segments.copy()
    for segment in (segment for segment in trials.segments if segment.predicted):
        if true := _kept(segment.recall, form):
            precision, recall = _share(_kept(segment.precision, form)), _share(true)
            sums[segment.video] += (precision, recall, float(f1(precision, recall)))
        else:
            counted[segment.video] -= 1
    return lambda weights: _named(f"{form}_per_sent", ratio(weights @ sums, weights @ counted + trials.stray_segments))
