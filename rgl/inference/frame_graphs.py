"""The graph builders: a run's networks and head, and the pretrained frame vocabulary."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from PIL import Image

from graph_builders.frames import FrameProposals, FrameVocabulary, Regions
from graph_builders.frames.boxes import nms
from graph_builders.frames.detectors.owlvit import OwlVitDetector
from graph_builders.scene_graph import SceneGraph
from rgl.core.recipe import Recipe
from rgl.core.runs import open_run
from rgl.data.extractor import Networks, RegionExtractor
from rgl.data.features import graphs_of, load_head
from rgl.inference.graph_builder import GraphBuilder, find_graph_builder


def choose_graph_builder(model: str | Path | GraphBuilder | None, networks: Networks) -> GraphBuilder:
    """The default builder, a registered one, a run's, or the one that is given."""
    if model is None:
        return PretrainedGraphs(networks)
    if not isinstance(model, str | Path):
        return model
    if (maker := find_graph_builder(str(model))) is not None:
        return maker(str(model), cache=networks.cache, device=networks.device, precision=networks.precision)
    return RunGraphs(open_run(model), networks)


class RunGraphs(GraphBuilder):
    """A run's frame graphs, as its store has them."""

    def __init__(self, run: Path, networks: Networks) -> None:
        self._recipe, self._head = Recipe.load(run), load_head(run)
        self._extractor = RegionExtractor.of_run(run, self._recipe, networks)

    def build(self, images: Sequence[Image.Image]) -> list[SceneGraph]:
        """Only whole-frame concepts need frame features, so without them the frame encoder is not loaded."""
        has_concepts = isinstance(self._head, FrameVocabulary) and self._head.frame_encoder
        regions = self._extractor(images) if has_concepts else self._extractor.detector.detect(images)
        return list(map(Regions.shown, regions, graphs_of(regions, self._recipe, self._head)))


class PretrainedGraphs(GraphBuilder):
    """The pretrained vocabulary's frame graphs. Its names choose the regions, so no class's text is embedded."""

    def __init__(self, networks: Networks) -> None:
        self._networks = networks

    def build(self, images: Sequence[Image.Image]) -> list[SceneGraph]:
        """The graphs of frames."""
        detector, encoder = self._extractor.detector, self._extractor.frame_encoder
        assert isinstance(detector, OwlVitDetector) and encoder is not None
        proposals = []
        for patches, vector in zip(detector.patches(images), encoder.encode(images), strict=True):
            features, boxes = (tensor.cpu().numpy() for tensor in patches)
            labels, scores = self._vocabulary.classify(features)
            kept = nms(boxes, scores, detector.settings.nms, detector.settings.regions)
            proposals.append(FrameProposals(boxes[kept], labels[kept], scores[kept], features[kept], vector))
        return self._vocabulary.build_graphs(proposals)

    @cached_property
    def _vocabulary(self) -> FrameVocabulary:
        return FrameVocabulary.pretrained()

    @cached_property
    def _extractor(self) -> RegionExtractor:
        recipe = Recipe.load(open_run()).model_copy(update={"frame_encoder": self._vocabulary.frame_encoder})
        return RegionExtractor(recipe, self._networks)
