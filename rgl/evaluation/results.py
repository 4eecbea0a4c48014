"""The predictions for a split, their scores, and their files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from rgl.core.outputs import check_replaceable, write_output_json
from rgl.data.records import Segment, Video
from rgl.data.store.reader import Store
from rgl.evaluation import references
from rgl.evaluation.predictions import Prediction
from rgl.metrics import (
    Scores,
    class_mean_accuracy,
    score_captions,
    score_dense,
    score_grounding,
    score_hallucination,
    score_paragraphs,
    write_dense_submission,
    write_grounding_submission,
)

SentenceProtocol = Literal["captions", "dense", "paragraphs"]
_PREDICTED = ("captions.json", "dense.json", "submission_gen.zip", "submission_gt.zip", "attention_gt.json")
_FILES = (
    *_PREDICTED,
    *(f"oracle_{name}" for name in _PREDICTED),
    "caption_references.json",
    "grounding_references.json",
)
SCORES = "scores.json"
_FROM_REFERENCES = ("Attn", "Grd", "upper_bound")


def files_of_evaluation(folder: Path) -> list[Path]:
    """The files that an evaluation may write in its folder, or delete there."""
    return [folder / name for name in (SCORES, *_FILES)]


@dataclass(frozen=True)
class Results:
    """A model's predictions for a store's videos. `oracle` says that the model read the references' graphs."""

    store: Store
    videos: Sequence[Video]
    predictions: Sequence[Prediction]
    oracle: bool

    @cached_property
    def _captions(self) -> dict[str, list[str]]:
        return references.captions(self.videos)

    @cached_property
    def _annotations(self) -> dict[str, Any]:
        classes = self.store.recipe.classes
        known = set(classes)
        return {"vocab": classes, "annotations": {v.id: references.annotation(v, known) for v in self.videos}}

    @property
    def has_sentences(self) -> bool:
        """Whether there is anything to score against: a skeleton split has no sentences."""
        return bool(self._captions)

    @property
    def has_boxes(self) -> bool:
        """Whether there are predicted boxes, and annotated ones to score them against."""
        segments = (s for video in self._annotations["annotations"].values() for s in video["segments"].values())
        return bool(self.predictions[0].boxes) and any(segment["frame_ind"] for segment in segments)

    def _segments(self) -> Iterator[tuple[Video, Segment, str]]:
        for video, prediction in zip(self.videos, self.predictions, strict=True):
            for segment, sentence in zip(video.segments, prediction.sentences, strict=True):
                yield video, segment, sentence

    def sentences(self, *, annotated: bool = False) -> dict[str, str]:
        """The predictions under the captions protocol: all, or those of segments that have references."""
        return {
            references.segment_id(video, segment): sentence
            for video, segment, sentence in self._segments()
            if segment.sentences or not annotated
        }

    def dense(self) -> dict[str, Any]:
        """The predictions under the dense and paragraph protocols."""
        results: dict[str, list[Any]] = {}
        for video, segment, sentence in self._segments():
            results.setdefault(video.id, []).append({"sentence": sentence, "timestamp": [segment.start, segment.end]})
        return {"results": results}

    def boxes(self, name: str) -> dict[str, Any]:
        """A grounding submission, of `gen`, `Attn`, `Grd` or `upper_bound`."""
        results = {video.id: found.boxes[name] for video, found in zip(self.videos, self.predictions, strict=True)}
        return {"eval_mode": "gen" if name == "gen" else "GT", "results": results}

    def text_scores(
        self, protocol: SentenceProtocol | None, files: Sequence[Path] = (), *, coco: bool = False
    ) -> Scores:
        """BLEU, ROUGE-L and CIDEr, against the store's sentences or against reference `files`."""
        protocol = protocol or self._default_protocol(files)
        if protocol == "captions":
            return score_captions(self.sentences(annotated=not files), list(files) or self._captions, coco=coco)
        score = score_dense if protocol == "dense" else score_paragraphs
        return score(self.dense(), list(files) or references.dense(self.videos), coco=coco)

    def _default_protocol(self, files: Sequence[Path]) -> SentenceProtocol:
        """The dense protocol takes CIDEr's frequencies from each video alone, so it needs several segments."""
        clips = self.store.dataset == "msr-vtt" or (
            not files and all(len(video.segments) == 1 for video in self.videos)
        )
        return "dense" if self.store.recipe.kind == "videos" and not clips else "captions"

    def localization(self, name: str) -> Scores:
        """The grounding protocol's scores of `boxes(name)`."""
        return score_grounding(self.boxes(name), self._annotations)

    def grounding_scores(self) -> dict[str, float]:
        """Attn, Grd, the proposals' upper bound, Cls and the F1 scores."""
        scores = {name: self.localization(name)["accuracy"] for name in _FROM_REFERENCES}
        if regions := [pair for prediction in self.predictions for pair in prediction.region_classes]:
            labels, correct = zip(*regions, strict=True)
            scores["Cls"] = class_mean_accuracy(labels, correct)
        return scores | self.localization("gen")

    def hallucination_scores(self) -> Scores:
        """CHAIR and object recall, over the data set's synonyms, or else over its classes."""
        annotated = {
            references.segment_id(video, segment): [m.label for s in segment.sentences for m in s.mentions]
            for video, segment, _ in self._segments()
            if segment.sentences
        }
        objects = self.store.synonyms or list(self.store.recipe.classes)
        return score_hallucination(self.sentences(annotated=True), self._captions, objects, annotated)

    def save(self, folder: Path, overwrite: bool = False) -> None:
        """Write the predictions, the challenges' submission files, and the references that `rgl score` needs."""
        for path in files_of_evaluation(folder):  # An earlier split's file must not be taken for this one's.
            check_replaceable(path, overwrite)
            path.unlink(missing_ok=True)
        prefix = "oracle_" if self.oracle else ""
        write_output_json(folder / f"{prefix}captions.json", self.sentences())
        if self.has_sentences:
            write_output_json(folder / "caption_references.json", self._captions)
        if self.store.recipe.kind == "videos":
            write_dense_submission(folder / f"{prefix}dense.json", self.dense())
        if self.predictions[0].boxes:
            write_grounding_submission(folder / f"{prefix}submission_gen.zip", self.boxes("gen"))
            if self.has_sentences:
                write_grounding_submission(folder / f"{prefix}submission_gt.zip", self.boxes("Grd"))
        if self.has_boxes:
            write_output_json(folder / f"{prefix}attention_gt.json", self.boxes("Attn"), indent=None)
            write_output_json(folder / "grounding_references.json", self._annotations, indent=None)
