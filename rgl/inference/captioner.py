"""A model with its vocabularies: what a run holds, and what it makes of a video's features."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import ConfigDict

from graph_builders.language.lemmas import noun_lemma
from rgl.core.batch import Batch, to_device
from rgl.core.config import Settings, load_config, with_overrides
from rgl.core.errors import InputError
from rgl.core.progress import note
from rgl.core.recipe import Recipe
from rgl.core.runs import (
    CONFIG,
    VOCABULARY,
    WEIGHTS,
    config_file,
    open_run,
    read_manifest,
    read_vocabularies,
    write_vocabularies,
)
from rgl.core.weights import read_tensors, write_tensors
from rgl.data.batch.collator import Collator, Example, Key
from rgl.data.records import Sentence
from rgl.data.text import TextConfig, WordVocabulary, as_word, words_of
from rgl.graphs import GraphEncoding, GraphVocabulary, SceneGraphEncoder
from rgl.inference.captions import Caption, SegmentScores, join_frames
from rgl.inference.examples import by_frame, by_segment, with_sentences
from rgl.models.captioner.config import ModelConfig, SearchConfig
from rgl.models.captioner.model import Encoded, Model, Shapes
from rgl.models.captioner.search import Trace, word_bonus


class CaptionerConfig(Settings):
    """The part of a run's config that is needed to use its model."""

    model_config = ConfigDict(extra="ignore")

    text: TextConfig = TextConfig()
    model: ModelConfig = ModelConfig()
    search: SearchConfig = SearchConfig()


class _Searching(Settings):
    search: SearchConfig


class Captioner:
    """Writes and reads sentences for videos whose features are known."""

    def __init__(self, config: CaptionerConfig, recipe: Recipe, vocabulary: WordVocabulary, shapes: Shapes) -> None:
        self.config, self.recipe, self.vocabulary = config, recipe, vocabulary
        self.model = Model(config.model, shapes)
        self.collator = Collator(config.model, vocabulary, recipe.classes, shapes.language_labels, shapes.frame_labels)
        self.dangling = torch.tensor(vocabulary.dangling())
        self.learnt_context = True

    @classmethod
    def load(cls, run: str | Path | None, device: torch.device | str = "cpu") -> Self:
        """The captioner of a run, by default `bundled`, in evaluation mode."""
        folder = open_run(run)
        if (manifest := read_manifest(folder)).stage == "relations":
            raise InputError(f"{folder}: holds a relation head and no captioner; give a run of a captioning stage")
        if not (folder / WEIGHTS).is_file():
            raise InputError(f"{folder}: has no {WEIGHTS} yet; train it for an epoch at least (--resume continues it)")
        config, recipe = load_config(CaptionerConfig, config_file(folder)), Recipe.load(folder)
        values, (weights, _) = read_vocabularies(folder), read_tensors(folder / WEIGHTS)
        try:
            vocabulary = WordVocabulary(tuple(values["words"]), values["word_classes"], tuple(values["modifiers"]))
            labels = (_labels(values[f"{side}_encoder"]) for side in ("language", "frame"))
            shapes = shapes_for(recipe, vocabulary, values["class_head"], *labels)
            with torch.random.fork_rng(devices=[]):  # Loading must not move a seeded caller's random numbers.
                captioner = cls(config, recipe, vocabulary, shapes)
            if unknown := values.keys() - captioner.vocabularies().keys():
                raise KeyError(min(unknown))
        except (KeyError, TypeError) as error:
            raise InputError(f"{folder / VOCABULARY}: is damaged ({error}); restore it") from error
        try:
            captioner.model.load_state_dict(weights)
        except RuntimeError as error:
            raise InputError(f"{folder / WEIGHTS}: is damaged, or does not fit {CONFIG}; restore both") from error
        if not manifest.finished:
            note(f"{folder}: its training is not finished; its best weights so far are used")
        captioner.model.to(device).eval()
        captioner.learnt_context = manifest.learnt_context
        return captioner

    def vocabularies(self) -> dict[str, Any]:
        """The contents of `vocabulary.json`."""
        return {
            "words": self.vocabulary.words,
            "word_classes": self.vocabulary.classes,
            "modifiers": self.vocabulary.modifiers,
            "class_head": self.model.shapes.class_head,
            "language_encoder": _settings(self.model.language_encoder),
            "frame_encoder": _settings(self.model.frame_encoder),
        }

    def save_vocabularies(self, folder: Path) -> None:
        """Write `vocabulary.json`."""
        write_vocabularies(folder, self.vocabularies())

    def save_weights(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        """Write the weights with their checksum, all or nothing."""
        write_tensors(
            folder / WEIGHTS, {name: value.to("cpu", dtype) for name, value in self.model.state_dict().items()}
        )

    @property
    def device(self) -> torch.device:
        """Where the model is."""
        return self.model.decoder.output.weight.device

    def search_with(self, overrides: Sequence[str]) -> SearchConfig:
        """The run's search settings, with overrides such as `search.beam=3`."""
        return with_overrides(_Searching(search=self.config.search), overrides).search

    @torch.no_grad()
    def write(self, examples: Sequence[Example], search: SearchConfig | None = None) -> list[list[Caption]]:
        """A sentence for each segment of each video.

        Parts that training never used are skipped. A model of photos sees each frame as a photo, and one that never
        saw a second sentence sees each segment as a video.
        """
        search = search or self.config.search
        if self._needs_photos(examples):
            return [[self._write_frames(by_frame(part), search) for part in by_segment(e)] for e in examples]
        if self._needs_segments(examples):
            return [[caption for (caption,) in self._write(by_segment(e), search)[0]] for e in examples]
        return self._write(examples, search)[0]

    @torch.no_grad()
    def read(self, examples: Sequence[Example]) -> dict[Key, Caption]:
        """Feed the videos' own sentences to the decoder, uncut. Videos are divided as for `write`."""
        as_photos = self._needs_photos(examples)
        if not as_photos and not self._needs_segments(examples):
            return self._read(examples)
        captions: dict[Key, Caption] = {}
        for video, example in enumerate(examples):
            for segment, part in enumerate(by_segment(example)):
                fed = self._read_frames(by_frame(part) if as_photos else [part], part.video.segments[0].sentences)
                captions |= {(video, segment, place): caption for place, caption in enumerate(fed)}
        return captions

    def _needs_photos(self, examples: Sequence[Example]) -> bool:
        several = (len(regions.mask) > 1 for e in examples if e.features for regions in e.features.regions)
        return self.recipe.kind == "photos" and any(several)

    def _needs_segments(self, examples: Sequence[Example]) -> bool:
        return not self.learnt_context and any(len(example.video.segments) > 1 for example in examples)

    def _write_frames(self, photos: Sequence[Example], search: SearchConfig) -> Caption:
        """Of the frames' own sentences, the one whose words are likeliest over all the frames."""
        written, encoded = self._write(photos, search)
        candidates = dict.fromkeys(tuple(caption.words) for (caption,) in written)
        sentences = [Sentence(" ".join(words), words) for words in candidates]
        # Only the oracle must encode again, as it takes a graph for each sentence.
        fed = self._read_frames(photos, sentences, None if self.model.reads_language else encoded)
        return max(fed, key=lambda caption: caption.log_probability)

    def _read_frames(
        self, photos: Sequence[Example], sentences: Sequence[Sentence], encoded: Encoded | None = None
    ) -> list[Caption]:
        fed = self._read([with_sentences(photo, sentences) for photo in photos], encoded)
        return [join_frames([fed[frame, 0, place] for frame in range(len(photos))]) for place in range(len(sentences))]

    def _write(self, examples: Sequence[Example], search: SearchConfig) -> tuple[list[list[Caption]], Encoded]:
        batch = to_device(self.collator.for_writing(examples, chained=bool(search.block_repeats)), self.device)
        encoded = self.model.encode(batch)
        bonus = word_bonus(self.model.decoder, search.specificity, self.vocabulary.encode(map(as_word, search.avoid)))
        doubting = search.support and not self.config.model.graph.blank
        doubts = search.support * self._unseen(examples).to(self.device) if doubting else None
        dangling = self.dangling.to(self.device)
        trace = self.model.write(encoded, batch.order, search, dangling, bonus=bonus, doubts=doubts)
        words = [self.vocabulary.decode(ids) for ids in trace.ids.tolist()]
        captions = self._captions(examples, batch, encoded, trace, words)
        return [[captions[video, rank, 0] for rank in range(size)] for video, size in enumerate(batch.sizes)], encoded

    def _unseen(self, examples: Sequence[Example]) -> torch.Tensor:
        """[S, words], true for a word that frame graphs can have as an object, where the segment's do not have it."""
        rows = []
        for example in examples:
            segments = example.features.frame_graphs if example.features else ()
            for graphs in segments or [()] * len(example.video.segments):
                seen = {word for graph in graphs for said in graph.tuples() for label in said for word in label.split()}
                rows.append([bool(graphs and name) and name not in seen for name in self._object_names])
        return torch.tensor(rows)

    @cached_property
    def _object_names(self) -> list[str]:
        """For each word, the frame graphs' label for its object, or nothing."""
        names = set(labels.objects) if (labels := self.model.shapes.frame_labels) else set()
        return [next((n for n in (word, noun_lemma(word)) if n in names), "") for word in self.vocabulary.words]

    def _read(self, examples: Sequence[Example], encoded: Encoded | None = None) -> dict[Key, Caption]:
        if not any(segment.sentences for example in examples for segment in example.video.segments):
            return {}
        batch = to_device(self.collator.for_reading(examples), self.device)
        assert batch.words is not None
        encoded = encoded or self.model.encode(batch)
        trace = self.model.read(encoded, batch)
        sentences = (examples[v].video.segments[s].sentences[k] for v, s, k in batch.order.keys)
        words = [list(words_of(sentence.tokens).values()) for sentence in sentences]
        captions = self._captions(examples, batch, encoded, trace, words)
        losses = self.model.word_losses(trace, batch.words.steps).sum(1).tolist()
        return {
            key: replace(captions[key], log_probability=-loss / steps)
            for key, loss, steps in zip(batch.order.keys, losses, batch.words.steps, strict=True)
        }

    def _captions(
        self, examples: Sequence[Example], batch: Batch, encoded: Encoded, trace: Trace, words: Sequence[list[str]]
    ) -> dict[Key, Caption]:
        scores = self._segment_scores(examples, encoded)
        attention, selection = _array(trace.attention), _array(trace.selection)
        captions = {}
        for row, (key, segment) in enumerate(zip(batch.order.keys, batch.order.segments.tolist(), strict=True)):
            scored, length = scores[segment] if scores else None, len(words[row])
            count = len(scored.class_logits) if scored else 0
            captions[key] = Caption(words[row], attention[row, :length, :count], selection[row, :length], scored)
        return captions

    def _segment_scores(self, examples: Sequence[Example], encoded: Encoded) -> list[SegmentScores]:
        if encoded.class_logits is None:
            return []
        proposals = self.collator.proposals(examples)
        logits = np.split(_array(encoded.class_logits), np.cumsum([len(kept.frames) for kept in proposals])[:-1])
        graph = encoded.graph if self.model.frame_encoder is not None and not self.config.model.graph.blank else None
        weights = [None] * len(proposals) if graph is None else _graph_weights(graph)
        return [SegmentScores(*parts) for parts in zip(proposals, logits, weights, strict=True)]


def shapes_for(
    recipe: Recipe,
    vocabulary: WordVocabulary,
    class_head: dict[str, list[int]],
    language_labels: GraphVocabulary | None,
    frame_labels: GraphVocabulary | None,
) -> Shapes:
    """The shapes of a model for data of this recipe."""
    sizes = (len(vocabulary.words), recipe.region_dim, recipe.temporal_dim)
    return Shapes(*sizes, class_head, recipe.kind == "videos", language_labels, frame_labels, recipe.class_head)


def _settings(encoder: SceneGraphEncoder | None) -> dict[str, Any] | None:
    return None if encoder is None else encoder.to_dict()


def _labels(settings: dict[str, Any] | None) -> GraphVocabulary | None:
    return None if settings is None else GraphVocabulary.from_dict(settings["vocabulary"])


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.float().cpu().numpy()


def _graph_weights(graph: GraphEncoding) -> list[Any]:
    attributes = torch.zeros_like(graph.object_weights).index_copy(0, graph.attribute_object, graph.attribute_weights)

    def by_graph(weights: torch.Tensor, owners: torch.Tensor) -> list[np.ndarray]:
        return np.split(_array(weights), np.searchsorted(owners.cpu().numpy(), range(1, len(graph.pooled))))

    objects = by_graph(graph.object_weights, graph.object_graph)
    relations = by_graph(graph.relation_weights, graph.relation_graph)
    return list(zip(objects, by_graph(attributes, graph.object_graph), relations, strict=True))
