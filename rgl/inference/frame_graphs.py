"""The graph builders: the pretrained generator, and a run's networks and head."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from PIL import Image
from scipy.special import expit

from graph_builders.frames import (
    Detector,
    DetectorSettings,
    FrameEncoder,
    FrameProposals,
    GraphSettings,
    Regions,
    RelationHead,
    SceneGraphGenerator,
    build_graphs,
    load_frame_encoder,
)
from graph_builders.frames.boxes import box_iou
from graph_builders.frames.detectors.owlvit import OwlVitDetector
from graph_builders.frames.encoders.text_tower import TextTower
from graph_builders.frames.generator.naming import NamedRegion
from graph_builders.frames.graphs import choose_objects, head_triplets
from graph_builders.scene_graph import SceneGraph
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe
from rgl.core.runs import open_run
from rgl.data.extractor import Networks, RegionExtractor
from rgl.data.features import graphs_of, load_head, reads_frames
from rgl.data.preparation.defaults import DEFAULT_FRAME_ENCODER
from rgl.inference.graph_builder import GraphBuilder, find_graph_builder


class GivenObjects(NamedTuple):
    """The caller's boxes [K, 4] in 0-1, with their labels or without."""

    boxes: np.ndarray
    labels: Sequence[str] | None


@runtime_checkable
class TripletRanker(Protocol):
    """A graph builder that can also give unpruned triplets."""

    def triplets(self, image: Image.Image, top: int, given: GivenObjects | None) -> SceneGraph:
        """A frame's `top` best triplets and the objects that they need, or all the given objects in their order."""


def choose_graph_builder(
    model: str | Path | GraphBuilder | None,
    networks: Networks,
    classes: Sequence[str] | None = None,
    predicates: Sequence[str] | None = None,
) -> GraphBuilder:
    """The default builder, which alone takes other words; a registered one; a run's; or the one that is given."""
    if model is None:
        return GeneratorGraphs(networks, classes, predicates)
    if classes is not None or predicates is not None:
        raise InputError("a model has its classes and predicates already; give yours without a model")
    if not isinstance(model, str | Path):
        return model
    if (maker := find_graph_builder(str(model))) is not None:
        return maker(str(model), cache=networks.cache, device=networks.device, precision=networks.precision)
    recipe = Recipe.load(run := open_run(model))
    # A head that was trained on graphs without their photos has met no detector.
    is_annotated = recipe.detector is not None and recipe.frame_encoder and not recipe.detector_fingerprint
    return AnnotatedGraphs(run, networks) if is_annotated else RunGraphs(run, networks)


class FrameReader:
    """The generator's two networks. They load on first use, and their text halves only for new words."""

    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self._options: dict[str, Any] = {
            "cache": networks.cache,
            "device": networks.device,
            "precision": networks.precision,
        }

    @cached_property
    def detector(self) -> OwlVitDetector:
        """OWL-ViT."""
        given = self._networks.detector
        if given is not None and not (
            isinstance(given, OwlVitDetector) and given.settings.model == DetectorSettings().model
        ):
            raise InputError(f"the generator reads {DetectorSettings().model}; give the run of your detector too")
        return given or OwlVitDetector(DetectorSettings(), ("object",), **self._options)

    @cached_property
    def text_tower(self) -> TextTower:
        """SigLIP's text half."""
        return TextTower(DEFAULT_FRAME_ENCODER, **self._options)

    @cached_property
    def _encoder(self) -> FrameEncoder:
        return load_frame_encoder(DEFAULT_FRAME_ENCODER, **self._options)

    def read(self, images: Sequence[Image.Image]) -> list[FrameProposals]:
        """Each frame with every patch as a region, since no list of classes should decide which are kept."""
        vectors: np.ndarray = self._encoder.encode(images) if images else np.empty(0)
        frames = []
        for patches, vector in zip(self.detector.patches(images), vectors, strict=True):
            features, boxes = (tensor.cpu().numpy() for tensor in patches)
            frames.append(FrameProposals(boxes, np.zeros(len(boxes), int), np.ones(len(boxes)), features, vector))
        return frames

    def with_words(
        self, generator: SceneGraphGenerator, classes: Sequence[str] | None, predicates: Sequence[str] | None
    ) -> SceneGraphGenerator:
        """A generator that looks for other words."""
        return generator.with_words(
            classes,
            predicates,
            lambda words: self.detector.embed(words).cpu().numpy(),
            lambda texts: self.text_tower.embed(texts),
        )


class GeneratorGraphs(GraphBuilder):
    """The pretrained generator's frame graphs, in the captions' words or in the caller's."""

    def __init__(
        self, networks: Networks, classes: Sequence[str] | None = None, predicates: Sequence[str] | None = None
    ) -> None:
        self._reader, self._words = FrameReader(networks), (classes, predicates)

    @cached_property
    def generator(self) -> SceneGraphGenerator:
        """The generator, with the words that it is to look for."""
        return self._reader.with_words(SceneGraphGenerator.pretrained(), *self._words)

    def build(self, images: Sequence[Image.Image]) -> list[SceneGraph]:
        """The graphs of frames."""
        return self.generator.build_graphs(self._reader.read(images))

    def triplets(self, image: Image.Image, top: int, given: GivenObjects | None) -> SceneGraph:
        """A frame's best triplets."""
        (frame,) = self._reader.read([image])
        if given is None or given.labels is None:
            return self.generator.triplets(frame, top, None if given is None else given.boxes)
        distinct = list(dict.fromkeys(given.labels))
        generator = self._reader.with_words(self.generator, distinct, None)
        return generator.triplets(frame, top, given.boxes, [distinct.index(label) for label in given.labels])


class AnnotatedGraphs(GraphBuilder):
    """The graphs of a head that knows only labels and boxes. The generator finds the objects of its classes."""

    def __init__(self, run: Path, networks: Networks) -> None:
        self._recipe, head = Recipe.load(run), load_head(run)
        assert isinstance(head, RelationHead)
        self._head, self._reader = head, FrameReader(networks)

    @cached_property
    def _generator(self) -> SceneGraphGenerator:
        return self._reader.with_words(SceneGraphGenerator.pretrained(), self._recipe.classes, None)

    def build(self, images: Sequence[Image.Image]) -> list[SceneGraph]:
        """The graphs of frames."""
        generator, settings = self._generator, self._recipe.graphs
        found = (generator.objects(generator.evidence(frame), settings) for frame in self._reader.read(images))
        return build_graphs([*map(_as_proposals, found)], self._recipe.classes, settings, self._head)

    def triplets(self, image: Image.Image, top: int, given: GivenObjects | None) -> SceneGraph:
        """A frame's best triplets. Given boxes and labels, no pixel is read."""
        if given is not None and given.labels is not None:
            count = len(given.labels)
            frame, labels = FrameProposals(given.boxes, np.arange(count), np.ones(count)), given.labels
        else:
            evidence = self._generator.evidence(self._reader.read([image])[0])
            objects = self._generator.likeliest_objects(evidence, None if given is None else given.boxes)
            frame, labels = _as_proposals(objects), self._recipe.classes
        if not len(frame.boxes):
            return SceneGraph()
        scores = self._head.predict_given(frame, labels)
        scores = self._head.balanced(scores) if given is None else scores
        return head_triplets(frame.boxes, scores, self._head.predicates, top, keep_all=given is not None)


class RunGraphs(GraphBuilder):
    """A run's frame graphs, as its store has them."""

    def __init__(self, run: Path, networks: Networks) -> None:
        self._run, self._recipe, self._head = run, Recipe.load(run), load_head(run)
        self._extractor = RegionExtractor.of_run(run, self._recipe, networks)

    def build(self, images: Sequence[Image.Image]) -> list[SceneGraph]:
        """The graphs of frames. The frame encoder is loaded only if they depend on it."""
        detect = self._extractor if reads_frames(self._head, self._recipe) else self._extractor.detector.detect
        regions = detect(images)
        return list(map(Regions.shown, regions, graphs_of(regions, self._recipe, self._head)))

    def triplets(self, image: Image.Image, top: int, given: GivenObjects | None) -> SceneGraph:
        """A frame's best triplets."""
        head, detector, labels = self._head, self._extractor.detector, self._recipe.region_labels
        if not isinstance(head, RelationHead):
            raise InputError(f"{self._run}: has no relation head to rank triplets; give a relations run, or no model")
        if given is not None:
            scores = head.predict_given(_regions_at(detector, image, given.boxes), labels, given.labels)
            return head_triplets(given.boxes, scores, head.predicates, top, keep_all=True)
        (regions,) = detector.detect([image])
        unpruned = partial(choose_objects, threshold=0, settings=GraphSettings(objects=min(head.spec.candidates, 100)))
        (scores,) = head.predict([regions], labels, unpruned)
        return regions.shown(head_triplets(regions.boxes, head.balanced(scores), head.predicates, top))


def _regions_at(detector: Detector, image: Image.Image, boxes: np.ndarray) -> FrameProposals:
    """Each box, with the features and the label of the detector's region that overlaps it most."""
    if isinstance(detector, OwlVitDetector):  # It has a region for every patch, and `detect` keeps only the best.
        features, found = (tensor.cpu().numpy() for tensor in detector.patches([image])[0])
        logits = detector.score(features, detector.classes)
        regions = Regions(found, features, logits.argmax(axis=1), expit(logits.max(axis=1)))
    elif not len((regions := detector.detect([image])[0]).boxes):
        raise InputError("the detector finds no region in this frame, so it has no features for the boxes")
    best = box_iou(boxes, regions.boxes).argmax(axis=1)
    return FrameProposals(boxes, regions.labels[best], regions.scores[best], regions.features[best])


def _as_proposals(objects: Sequence[NamedRegion]) -> FrameProposals:
    boxes, names = np.array([item.box for item in objects]).reshape(-1, 4), [item.name for item in objects]
    return FrameProposals(boxes, np.array(names, int), np.array([item.score for item in objects]))
