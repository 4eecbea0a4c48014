"""The ActivityNet-Entities protocol's trials: which words are checked against which boxes, and whether they hit."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rgl.core.errors import InputError
from rgl.metrics.grounding_inputs import (
    AnnotatedSegment,
    PredictedSegment,
    read_annotation,
    read_groundings,
    read_lemmas,
)
from rgl.metrics.inputs import JsonSource, each, match_ids, name_of
from rgl.metrics.scores import warn
from rgl.metrics.words import stem

_IOU = 0.5


class Trial(NamedTuple):
    """One word. A word that only one of the two sentences has is not `located`: it counts in "all" but not "loc"."""

    label: str
    hit: bool
    located: bool = True


@dataclass(frozen=True)
class SegmentTrials:
    """An annotated segment's trials. On given sentences there are only those of recall."""

    video: int
    predicted: bool
    classes: frozenset[str]
    precision: list[Trial]
    recall: list[Trial]


@dataclass(frozen=True)
class Trials:
    mode: str
    ids: list[str]
    segments: list[SegmentTrials]
    predicted_segments: np.ndarray  # of each video, with boxes in the references or not
    stray_segments: int  # predicted for videos that the references lack


def iou(a: Sequence[float], b: Sequence[float]) -> float:
    """Pixels count inclusively, and a box of one pixel matches nothing."""
    width, height = min(a[2], b[2]) - max(a[0], b[0]) + 1, min(a[3], b[3]) - max(a[1], b[1]) + 1
    if width <= 0 or height <= 0 or any(box[0] == box[2] and box[1] == box[3] for box in (a, b)):
        return 0.0
    areas = sum((box[2] - box[0] + 1) * (box[3] - box[1] + 1) for box in (a, b))
    return width * height / (areas - width * height)


def _hits(frames: Sequence[Sequence[float]], true: AnnotatedSegment, position: int) -> bool:
    return any(iou(frames[frame], box) > _IOU for frame, box in true.boxes(position))


def _recall(true: AnnotatedSegment, said: PredictedSegment | None, mode: str) -> Iterator[Trial]:
    for position, label in true.labels().items():
        if said is None:
            yield Trial(label, False)
            continue
        words: Any = said.idx_in_sent if mode == "GT" else said.clss
        if (word := position if mode == "GT" else label) in words:
            yield Trial(label, _hits(said.bbox_for_all_frames[words.index(word)], true, position))
        else:
            yield Trial(label, False, located=False)


def _precision(true: AnnotatedSegment, said: PredictedSegment, lemma: Callable[[str], str]) -> Iterator[Trial]:
    earliest = {label: position for position, label in sorted(true.mentions(), reverse=True)}
    annotated = true.labels()
    unannotated = {lemma(token) for position, token in enumerate(true.tokens) if token and position not in annotated}
    for label, frames in zip(said.clss or [], said.bbox_for_all_frames, strict=True):
        if label in earliest:
            yield Trial(label, _hits(frames, true, earliest[label]))
        elif lemma(label) not in unannotated:
            yield Trial(label, False, located=False)


def _lemmatiser(source: JsonSource | None, segments: Iterable[AnnotatedSegment]) -> Callable[[str], str]:
    if source is None:
        return stem
    lemmas, name = read_lemmas(source), name_of(source, "lemmas")
    words = {word for s in segments for place, word in enumerate(s.tokens) if word and place not in s.labels()}
    if missing := words - lemmas.keys():
        if missing == words:
            raise InputError(f"{name}: has no word of the references; give {{word: lemma}} for their tokens")
        warn(f"{name}: has no lemma for {len(missing)} words (such as {min(missing)!r}); they count as their own")
    return lambda word: lemmas.get(word, word.lower())


def try_all(
    predictions: JsonSource, references: JsonSource, lemmas: JsonSource | None, videos: Collection[str] | None
) -> Trials:
    mode, said = read_groundings(predictions)
    names = name_of(predictions, "predictions"), name_of(references, "references")
    true: dict[str, dict[str, AnnotatedSegment]] = {}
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

    lemma = _lemmatiser(lemmas, (segment for video in true.values() for segment in video.values()))
    segments = []
    for place, video in enumerate(ids):
        for key, annotation in true[video].items():
            found = said.get(video, {}).get(key)
            precision = list(_precision(annotation, found, lemma)) if found and mode == "gen" else []
            recall = list(_recall(annotation, found, mode))
            # Where two boxes give one word two classes, the official script counts both only on generated sentences.
            classes = frozenset(annotation.labels().values() if mode == "GT" else annotation.classes())
            segments.append(SegmentTrials(place, found is not None, classes, precision, recall))
    _explain_zero(segments, mode, names[0])
    counts = np.array([len(said.get(video, ())) for video in ids])
    return Trials(mode, ids, segments, counts, sum(map(len, said.values())) - int(counts.sum()))


_Predicted = Mapping[str, Mapping[str, PredictedSegment]]
_True = Mapping[str, Mapping[str, AnnotatedSegment]]


def _explain_zero(segments: Sequence[SegmentTrials], mode: str, name: str) -> None:
    trials = [trial for segment in segments if segment.predicted for trial in (*segment.precision, *segment.recall)]
    if not any(trial.located for trial in trials):
        field = "idx_in_sent" if mode == "GT" else "clss"
        warn(f"{name}: grounding scores 0, since no entry of {field} is an annotated word of its segment")
    elif not any(trial.hit for trial in trials):
        warn(f"{name}: grounding scores 0, since no box matches; check that boxes are in the references' pixels")


def _check_segments(said: _Predicted, true: _True, names: tuple[str, str]) -> None:
    annotated = [f"{video}/{key}" for video, segments in true.items() for key in segments]
    predicted = [f"{video}/{key}" for video, segments in said.items() for key in segments]
    if set(predicted).intersection(annotated):
        # Segments without boxes are skipped by the protocol, and deserve no warning.
        predicted = [f"{v}/{key}" for v, segments in said.items() for key in segments if key in true.get(v, [key])]
    match_ids(predicted, annotated, names, "their words count as misses")


def _check_boxes(said: _Predicted, true: _True, names: tuple[str, str]) -> None:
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
        if 0 < boxes.max(initial=0) <= 1:
            raise InputError(f"{name}: all boxes lie within 0-1; give them in pixels")
        if backwards := int((boxes[:, 2:] < boxes[:, :2]).any(axis=1).sum()):
            warn(f"{name}: {backwards} of {len(boxes)} boxes are reversed and cannot match; boxes are x1, y1, x2, y2")
