"""From pixels to frame graphs: with a run's networks and head, or with the pretrained frame vocabulary."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from graph_builders.frames import Detector, DetectorSettings, FrameEncoder, FrameProposals, FrameVocabulary, Regions
from graph_builders.frames.boxes import nms
from graph_builders.scene_graph import SceneGraph
from rgl.core.errors import InputError
from rgl.core.progress import note
from rgl.core.recipe import Recipe
from rgl.data.extractor import Networks, RegionExtractor
from rgl.data.features import graphs_of, load_head


class RunGraphs(Detector):
    """A run's frame graphs, as its store has them. It is a `Detector` whose regions are all that the graphs need."""

    def __init__(self, run: Path, networks: Networks) -> None:
        self._recipe, self._head = Recipe.load(run), load_head(run)
        if not (isinstance(self._head, FrameVocabulary) and self._head.frame_encoder):
            # Only whole-frame concepts need frame features, so the frame encoder is not loaded.
            self._recipe = self._recipe.model_copy(update={"frame_encoder": None, "frame_encoder_fingerprint": ""})
        self.extractor = RegionExtractor.of_run(run, self._recipe, networks)
        self.settings, self.classes = self._recipe.detector or DetectorSettings(), self._recipe.classes

    def detect(self, images: Sequence[Image.Image]) -> list[Regions]:
        return self.extractor(images)

    def propose(self, image: Image.Image, regions: Regions) -> Regions:
        return self.extractor.detector.propose(image, regions)

    def graphs(self, frames: Sequence[Regions]) -> list[SceneGraph]:
        """The graphs of frames, from what `detect` found in them."""
        return graphs_of(frames, self._recipe, self._head)


class PretrainedGraphs(Detector):
    """The pretrained vocabulary's frame graphs. Its names choose the regions, so no class's text is embedded.

    Args:
        run: A run with the detector that the vocabulary was made for.
        networks: How the networks run.
    """

    def __init__(self, run: Path, networks: Networks) -> None:
        self._recipe, self._networks, self._vocabulary = Recipe.load(run), networks, FrameVocabulary.pretrained()
        self.extractor = RegionExtractor.of_run(run, self._recipe, networks)
        self.settings, self.classes = self._recipe.detector or DetectorSettings(), self._vocabulary.words.names

    def detect(self, images: Sequence[Image.Image]) -> list[Regions]:
        vectors = self._frame_encoder.encode(images) if self._frame_encoder else np.zeros((len(images), 0))
        return [replace(own, frame=vector[None]) for own, vector in zip(self._regions(images), vectors, strict=True)]

    def graphs(self, frames: Sequence[Regions]) -> list[SceneGraph]:
        """The graphs of frames, from what `detect` found in them."""
        proposals = [
            FrameProposals(own.boxes, own.labels, own.scores, own.features, own.frame[0] if own.frame.size else None)
            for own in frames
        ]
        return self._vocabulary.build_graphs(proposals)

    def _regions(self, images: Sequence[Image.Image]) -> list[Regions]:
        from graph_builders.frames.detectors.owlvit import OwlVitDetector

        if not isinstance(detector := self.extractor.detector, OwlVitDetector):
            return detector.detect(images)  # A caller's wrapper, which shows only the regions that it has chosen.
        found = []
        for patches in detector.patches(images):
            features, boxes = (tensor.cpu().numpy() for tensor in patches)
            labels, scores = self._vocabulary.classify(features)
            kept = nms(boxes, scores, detector.settings.nms, detector.settings.regions)
            found.append(Regions(boxes[kept], features[kept], labels[kept], scores[kept], np.zeros((1, 0))))
        return found

    @cached_property
    def _frame_encoder(self) -> FrameEncoder | None:
        recipe = self._recipe.model_copy(update={"frame_encoder": self._vocabulary.frame_encoder})
        try:
            return RegionExtractor(recipe, self._networks).frame_encoder
        except InputError as error:
            note(f"The graphs will have no whole-frame concepts, as SigLIP is not available. {error}")
            return None
