"""A model with its vocabularies: what a run holds, and what it makes of a video's features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import ConfigDict
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from rgl.core.batch import Batch, to_device
from rgl.core.config import Settings, load_config, with_overrides
from rgl.core.errors import InputError
from rgl.core.files import read_json, write_bytes, write_json
from rgl.core.progress import note
from rgl.core.recipe import Recipe
from rgl.core.runs import CONFIG, VOCABULARY, WEIGHTS, open_run, read_manifest
from rgl.data.batch.collator import Collator, Example, Key
from rgl.data.batch.visual import Proposals
from rgl.data.text import TextConfig, WordVocabulary, words_of
from rgl.graphs import GraphEncoding, GraphVocabulary, SceneGraphEncoder
from rgl.models.config import ModelConfig, SearchConfig
from rgl.models.model import Encoded, Model, Shapes
from rgl.models.search import Trace


class CaptionerConfig(Settings):
    """The part of a run's config that is needed to use its model."""

    model_config = ConfigDict(extra="ignore")

    text: TextConfig = TextConfig()
    model: ModelConfig = ModelConfig()
    search: SearchConfig = SearchConfig()


class _Searching(Settings):
    search: SearchConfig


@dataclass(frozen=True)
class Seen:
    """What a model made of a segment's n proposals and its frame graphs.

    Attributes:
        class_logits: [n, K].
        graph_weights: The pooling weights of the frames' objects, attribute nodes (one an object, 0 where it has none)
            and relations, one frame after another; None for a model that reads no frame graph.
    """

    proposals: Proposals
    class_logits: np.ndarray
    graph_weights: tuple[np.ndarray, np.ndarray, np.ndarray] | None


@dataclass(frozen=True)
class Told:
    """A sentence of T words, written by the model or fed to it.

    Attributes:
        attention: [T, n], each word's region scores before their softmax.
        selection: [T, 2], each word's s_r and s_sg; [T, 0] for a model with no selection.
        seen: None for a model of text alone.
        log_probability: Of a sentence that was fed to the model, a step.
    """

    words: list[str]
    attention: np.ndarray
    selection: np.ndarray
    seen: Seen | None
    log_probability: float = 0.0

    def grounding(self, step: int, label: int) -> np.ndarray:
        """Eq. 11 before its softmax, for the word at `step` as one of class `label`."""
        assert self.seen is not None
        return self.seen.class_logits[:, label] + self.attention[step]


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
        """The captioner of a run, or of the bundled model, in evaluation mode."""
        folder = open_run(run)
        if (manifest := read_manifest(folder)).stage == "relations":
            raise InputError(f"{folder}: holds a relation head and no captioner; give a run of a captioning stage")
        if not (folder / WEIGHTS).is_file():
            raise InputError(f"{folder}: has no {WEIGHTS} yet; train it for an epoch at least (--resume goes on)")
        if not (folder / CONFIG).is_file():
            raise InputError(f"{folder}: has no {CONFIG}; copy the whole run folder")
        if not manifest.finished:
            note(f"{folder}: its training is not finished; its best weights so far are used")
        config, recipe = load_config(CaptionerConfig, folder / CONFIG), Recipe.load(folder)
        values = read_json(folder / VOCABULARY)
        try:
            vocabulary = WordVocabulary(tuple(values["words"]), values["word_classes"], tuple(values["modifiers"]))
            labels = (_labels(values[f"{side}_encoder"]) for side in ("language", "frame"))
            captioner = cls(config, recipe, vocabulary, shapes_for(recipe, vocabulary, values["class_head"], *labels))
        except (KeyError, TypeError) as error:
            raise InputError(f"{folder / VOCABULARY}: is damaged ({error}); restore it") from error
        try:
            captioner.model.load_state_dict(load_file(folder / WEIGHTS))
        except (SafetensorError, RuntimeError) as error:
            raise InputError(f"{folder / WEIGHTS}: is damaged, or does not fit {CONFIG}; restore both") from error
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
        write_json(folder / VOCABULARY, self.vocabularies(), indent=None)

    def save_weights(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        """Write the weights, all or nothing."""
        weights = {name: tensor.to("cpu", dtype).contiguous() for name, tensor in self.model.state_dict().items()}
        write_bytes(folder / WEIGHTS, save(weights))

    @property
    def device(self) -> torch.device:
        """Where the model is."""
        return self.model.decoder.output.weight.device

    def search_with(self, overrides: Sequence[str]) -> SearchConfig:
        """The run's search settings, with overrides such as `search.beam=3`."""
        return with_overrides(_Searching(search=self.config.search), overrides).search

    @torch.no_grad()
    def write(self, examples: Sequence[Example], search: SearchConfig | None = None) -> list[list[Told]]:
        """A sentence for each segment of each video."""
        search = search or self.config.search
        batch = to_device(self.collator.for_writing(examples, chained=bool(search.block_repeats)), self.device)
        encoded = self.model.encode(batch)
        trace = self.model.write(encoded, batch.order, search, self.dangling.to(self.device))
        words = [self.vocabulary.decode(ids) for ids in trace.ids.tolist()]
        told = self._told(examples, batch, encoded, trace, words)
        return [[told[video, segment, 0] for segment in range(size)] for video, size in enumerate(batch.sizes)]

    @torch.no_grad()
    def read(self, examples: Sequence[Example]) -> dict[Key, Told]:
        """Feed the videos' own sentences to the decoder, uncut."""
        if not any(segment.sentences for example in examples for segment in example.video.segments):
            return {}
        batch = to_device(self.collator.for_reading(examples), self.device)
        assert batch.words is not None
        encoded = self.model.encode(batch)
        trace = self.model.read(encoded, batch)
        sentences = (examples[v].video.segments[s].sentences[k] for v, s, k in batch.order.keys)
        told = self._told(examples, batch, encoded, trace, [list(words_of(s.tokens).values()) for s in sentences])
        losses = self.model.word_losses(trace, batch.words.steps).sum(1).tolist()
        return {
            key: replace(told[key], log_probability=-loss / steps)
            for key, loss, steps in zip(batch.order.keys, losses, batch.words.steps, strict=True)
        }

    def _told(
        self, examples: Sequence[Example], batch: Batch, encoded: Encoded, trace: Trace, words: Sequence[list[str]]
    ) -> dict[Key, Told]:
        seen = self._seen(examples, encoded)
        attention, selection = _array(trace.attention), _array(trace.selection)
        told = {}
        for row, (key, segment) in enumerate(zip(batch.order.keys, batch.order.segments.tolist(), strict=True)):
            own, length = seen[segment] if seen else None, len(words[row])
            count = len(own.class_logits) if own else 0
            told[key] = Told(words[row], attention[row, :length, :count], selection[row, :length], own)
        return told

    def _seen(self, examples: Sequence[Example], encoded: Encoded) -> list[Seen]:
        if encoded.class_logits is None:
            return []
        proposals = self.collator.proposals(examples)
        logits = np.split(_array(encoded.class_logits), np.cumsum([len(kept.frames) for kept in proposals])[:-1])
        graph = encoded.graph if self.model.frame_encoder is not None else None
        weights = [None] * len(proposals) if graph is None else _graph_weights(graph)
        return [Seen(*parts) for parts in zip(proposals, logits, weights, strict=True)]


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
