"""A model's predictions for a split, a video at a time, in the official files' terms."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from rgl.core import processes
from rgl.core.progress import track
from rgl.data.batch.collator import Example
from rgl.data.batch.loader import load_example
from rgl.data.batch.targets import Matches
from rgl.data.records import Segment, Video, VideoFeatures
from rgl.data.store.reader import Store
from rgl.data.text import as_sentence, words_of
from rgl.evaluation.references import annotation, to_pixels, token_offsets
from rgl.inference.captioner import Captioner
from rgl.inference.captions import Caption, SegmentScores
from rgl.metrics import best_proposals
from rgl.models.captioner.config import SearchConfig

_FRAMES_A_BATCH = 160
_NO_BOX = [0.0, 0.0, 0.0, 0.0]
SegmentBoxes = dict[str, dict[str, list[Any]]]
"""A video's part of a grounding submission, by segment."""
BoxesWanted = Literal["none", "references", "all"]
"""Which boxes to predict. `references` gives only what Attn and Grd need."""


@dataclass
class Prediction:
    """What a model made of one video.

    Attributes:
        sentences: One a segment.
        boxes: `gen` for the written sentences' object words; for the references' words `Attn`, `Grd`, and
            `upper_bound`, the best proposals.
        region_classes: For each positive region, its class and whether the region classifier names it.
    """

    sentences: list[str]
    boxes: dict[str, SegmentBoxes] = field(default_factory=dict)
    region_classes: list[tuple[int, bool]] = field(default_factory=list)


def predict(
    captioner: Captioner,
    store: Store,
    split: str,
    search: SearchConfig,
    *,
    grounding: BoxesWanted,
) -> list[Prediction]:
    """Each video's prediction, in order, on every process. Each video is done by one of them."""
    videos, model = store.videos(split), captioner.model.eval()
    places = range(processes.process_index(), len(videos), processes.process_count())
    shown = track(places, f"Describing {split}", len(places)) if processes.is_first() else places
    sees = model.region_encoder is not None
    grounding = grounding if sees and captioner.recipe.classes else "none"
    examples = (
        load_example(store, videos[place], captioner.collator, language=model.reads_language, sees=sees)
        for place in shown
    )
    predictions: list[Prediction] = []
    for group in in_groups(examples, store.recipe.frames):
        predictions += _predict(captioner, group, search, grounding, set(store.recipe.classes))
    shares = processes.gather(predictions)
    return [shares[place % len(shares)][place // len(shares)] for place in range(len(videos))]


def in_groups(examples: Iterator[Example], frames: int) -> Iterator[list[Example]]:
    """Whole videos, in batches of a bounded number of frames."""
    group: list[Example] = []
    for example in examples:
        group.append(example)
        if sum(len(member.video.segments) for member in group) * max(frames, 1) >= _FRAMES_A_BATCH:
            yield group
            group = []
    if group:
        yield group


def _predict(
    captioner: Captioner,
    examples: Sequence[Example],
    search: SearchConfig,
    grounding: BoxesWanted,
    classes: Container[str],
) -> list[Prediction]:
    """Only the store's `classes` are scored: its annotation says nothing of any others that the model has."""
    written = captioner.write(examples, search)
    predictions = [Prediction([as_sentence(caption.words) for caption in paragraph]) for paragraph in written]
    if grounding == "none":
        return predictions
    read = captioner.read(examples)
    for place, (example, prediction) in enumerate(zip(examples, predictions, strict=True)):
        assert example.features is not None
        video, aligned = example.video, example.aligned()
        proposals = {}
        for rank, (segment, caption) in enumerate(zip(video.segments, written[place], strict=True)):
            assert caption.visual is not None
            locator = _Locator(video, caption.visual, _frames_of(example.features, rank))
            fed = [read[place, rank, k] for k in range(len(segment.sentences))]
            entries = _annotated_words(captioner, segment, fed)
            if grounding == "all":
                entries["gen"] = _written_words(captioner, caption)
                prediction.region_classes += _region_classes(captioner, aligned.segments[rank], caption.visual)
                proposals[segment.key] = locator.by_frame()
            for name, words in entries.items():
                words = [word for word in words if word[0] in classes]
                prediction.boxes.setdefault(name, {})[segment.key] = locator.entry(words)
        if grounding == "all":
            annotated = annotation(video, classes)
            prediction.boxes["upper_bound"] = best_proposals(annotated, proposals)
    return predictions


def _frames_of(features: VideoFeatures, rank: int) -> Sequence[int]:
    """For each of a segment's sampled frames, the frame whose regions give its box."""
    if not features.key_frames:
        return range(len(features.regions[rank].mask))
    keys = features.key_frames[rank]
    return [keys.nearest_detected(sample) for sample in range(len(keys.twins))]


ObjectWord = tuple[str, int, np.ndarray]
"""An object word's class, its position, and its score for each proposal."""


def _written_words(captioner: Captioner, caption: Caption) -> list[ObjectWord]:
    classes = captioner.vocabulary.classes
    return [
        (classes[word], step, caption.attention[step]) for step, word in enumerate(caption.words) if word in classes
    ]


def _annotated_words(captioner: Captioner, segment: Segment, fed: Sequence[Caption]) -> dict[str, list[ObjectWord]]:
    words: dict[str, list[ObjectWord]] = {"Attn": [], "Grd": []}
    for sentence, offset, caption in zip(segment.sentences, token_offsets(segment), fed, strict=False):
        steps = {position: step for step, position in enumerate(words_of(sentence.tokens))}
        for mention in sentence.mentions:
            label, step = captioner.collator.class_ids.get(mention.label), steps.get(mention.index)
            if label is not None and step is not None:
                words["Attn"].append((mention.label, offset + mention.index, caption.attention[step]))
                words["Grd"].append((mention.label, offset + mention.index, caption.grounding(step, label)))
    return words


def _region_classes(captioner: Captioner, segment: Segment, visual: SegmentScores) -> list[tuple[int, bool]]:
    regions, classes = Matches(segment, visual.proposals, captioner.collator.class_ids).of_regions()
    return list(zip(classes.tolist(), (visual.class_logits[regions].argmax(1) == classes).tolist(), strict=True))


class _Locator:
    """Turns a word's scores into its best box on each frame, in the annotation's pixels."""

    def __init__(self, video: Video, visual: SegmentScores, frames: Sequence[int]) -> None:
        self._boxes = to_pixels(visual.proposals.boxes, video)
        self._frames = [np.flatnonzero(visual.proposals.frames == frame) for frame in frames]

    def by_frame(self) -> list[np.ndarray]:
        return [self._boxes[rows] for rows in self._frames]

    def entry(self, words: Sequence[ObjectWord]) -> dict[str, list[Any]]:
        return {
            "clss": [label for label, _, _ in words],
            "idx_in_sent": [position for _, position, _ in words],
            "bbox_for_all_frames": [
                [self._boxes[rows[scores[rows].argmax()]].tolist() if len(rows) else _NO_BOX for rows in self._frames]
                for _, _, scores in words
            ],
        }
