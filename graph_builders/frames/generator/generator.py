"""The scene graph generator, as it is saved and used."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from graph_builders.errors import InputError
from graph_builders.frames.generator import storage
from graph_builders.frames.generator.claims import choose_claims
from graph_builders.frames.generator.evidence import FrameEvidence
from graph_builders.frames.generator.knowledge import Embed, Knowledge
from graph_builders.frames.generator.naming import NamedRegion, name_boxes, name_objects, rank_objects
from graph_builders.frames.generator.objects import ObjectScorer, find_candidates
from graph_builders.frames.generator.relations import OpenMotifs
from graph_builders.frames.generator.scene import ATTRIBUTES_AN_OBJECT, PREDICATES_A_PAIR, describe_scene
from graph_builders.frames.graphs import GraphSettings, best_triplets
from graph_builders.frames.regions import FrameProposals
from graph_builders.scene_graph import SceneGraph, SceneObject

_PRETRAINED = Path(__file__).with_name("pretrained")
# A frame that stands alone keeps more than one of a store, whose segments have several.
_ONE_FRAME = GraphSettings(object_threshold=0.23, predicate_threshold=0.07)


class SceneGraphGenerator:
    """Builds frame graphs with an open vocabulary, from OWL-ViT's regions and SigLIP's vector of the frame.

    The captions that lie nearest to the frame vote for what it shows, the regions confirm each name and give it a box,
    and a MOTIFS head finds attributes and relations. It keeps its words' vectors, so it loads no pretrained network,
    and it is small enough to run on the CPU wherever those do. Get one from `pretrained` or `load`.

    Args:
        knowledge: Its words and its memory.
        scorer: Names the regions.
        head: Finds attributes and relations.
        detector: The model whose region features it reads.
        frame_encoder: The model whose frame features it reads.

    Example:
        >>> from graph_builders.frames import SceneGraphGenerator
        >>> generator = SceneGraphGenerator.pretrained()
        >>> "zebra" in generator.names.words, "sit on" in generator.predicates.words
        (True, True)
    """

    uses_features = True

    def __init__(
        self, knowledge: Knowledge, scorer: ObjectScorer, head: OpenMotifs, detector: str, frame_encoder: str
    ) -> None:
        self.knowledge, self.scorer, self.head = knowledge, scorer.eval(), head.eval()
        self.detector, self.frame_encoder = detector, frame_encoder
        self.names, self.predicates = knowledge.all_names(), knowledge.all_predicates()

    @classmethod
    def pretrained(cls) -> SceneGraphGenerator:
        """Open the generator that `rgl detect` uses by default.

        Returns:
            The generator.
        """
        return cls.load(_PRETRAINED)

    def with_words(
        self, classes: Sequence[str] | None, predicates: Sequence[str] | None, for_regions: Embed, for_frames: Embed
    ) -> SceneGraphGenerator:
        """Look for other words than the captions'. Graphs have them as they are written.

        Args:
            classes: The only names that objects may get, or None for the captions'.
            predicates: The same for relations.
            for_regions: From words to OWL-ViT's text vectors. It is called only for words that the generator lacks.
            for_frames: The same from texts to SigLIP's.

        Returns:
            A generator that shares this one's weights.
        """
        changed = copy.copy(self)
        if classes is not None:
            changed.names = self.knowledge.name_list(classes, for_regions, for_frames)
        if predicates is not None:
            changed.predicates = self.knowledge.predicate_list(predicates, for_frames)
        return changed

    def build_graphs(self, frames: Sequence[FrameProposals], settings: GraphSettings | None = None) -> list[SceneGraph]:
        """Build the scene graph of each frame.

        Args:
            frames: Each frame's regions with their features, and its `frame` feature, without which nothing votes.
                The regions' labels and scores play no part.
            settings: The caps and thresholds. By default, those of `rgl detect`.

        Returns:
            A graph a frame. Named regions come first, best first, each with its `region`, its `box` in 0-1 and its
            `score`. Whole-frame concepts follow: their `region` is None, and their box is the frame.
        """
        return [self._graph(self.evidence(frame), settings or _ONE_FRAME) for frame in frames]

    def triplets(
        self, frame: FrameProposals, top: int, boxes: np.ndarray | None = None, names: Sequence[int] | None = None
    ) -> SceneGraph:
        """Find a frame's best triplets, with no threshold. A pair of objects may have several.

        Args:
            frame: As for `build_graphs`.
            top: How many.
            boxes: [K, 4] in 0-1, the objects to relate, which are then all kept. By default, they are found.
            names: With boxes, their places in `names.words`. By default, each gets its likeliest name.

        Returns:
            The triplets, best first, and the objects that they need.
        """
        evidence = self.evidence(frame)
        found = self.likeliest_objects(evidence, boxes, names)
        if not found:
            return SceneGraph()
        # The ranking multiplies the objects' scores in, so the head must not count them too.
        predicates = self.judge(evidence, [item._replace(score=1.0) for item in found])[1]
        nodes = list(map(self._node, found))
        return best_triplets(nodes, self.predicates.words, predicates, top, keep_all=boxes is not None)

    def evidence(self, frame: FrameProposals) -> FrameEvidence:
        """Score a frame against the captions' names, and let the memory vote.

        Args:
            frame: As for `build_graphs`.

        Returns:
            The regions' `logits` for `knowledge.names`, and the `votes` for `knowledge.memory.tuples`.
        """
        sizes = [("region", frame.features, len(self.knowledge.usual_region))]
        sizes += [] if frame.frame is None else [("frame", frame.frame, len(self.knowledge.usual_frame))]
        for kind, features, size in sizes:
            if features is None or features.shape[-1] != size:
                raise InputError(
                    f"the generator needs {kind} features of size {size}; use {self.detector} and {self.frame_encoder}"
                )
        return FrameEvidence(self.knowledge, frame)

    def objects(self, evidence: FrameEvidence, settings: GraphSettings) -> list[NamedRegion]:
        """Choose the objects of a frame's graph.

        Args:
            evidence: The frame.
            settings: The caps and thresholds.

        Returns:
            Each thing once, under its most specific likely name.
        """
        candidates = find_candidates(evidence, self.names)
        return name_objects(evidence, self.names, candidates, self.scorer.chances(candidates), settings)

    def likeliest_objects(
        self, evidence: FrameEvidence, boxes: np.ndarray | None = None, names: Sequence[int] | None = None
    ) -> list[NamedRegion]:
        """Choose the objects of unpruned triplets.

        Args:
            evidence: The frame.
            boxes: As for `triplets`.
            names: The same.

        Returns:
            An object for each box. Without boxes, the best pairs of a name and a region, with no threshold.
        """
        candidates = find_candidates(evidence, self.names)
        chances = self.scorer.chances(candidates)
        if boxes is None:
            return rank_objects(evidence, self.names, candidates, chances)
        return name_boxes(evidence, self.names, candidates.names, chances[0], boxes, names)

    def judge(self, evidence: FrameEvidence, objects: Sequence[NamedRegion]) -> tuple[np.ndarray, np.ndarray]:
        """Score every attribute and action of K objects, and every predicate of each pair.

        Args:
            evidence: The frame.
            objects: At least one. `likeliest_objects` makes them from given boxes and names.

        Returns:
            How likely captions are to say each of `knowledge.attributes`, [K, A], and each of
            `predicates.words`, [K, K, P] by subject and object. Much that is true goes unsaid, so compare rivals.
        """
        return self._chances(evidence, objects, (len(self.knowledge.attributes), len(self.predicates.words)))

    def _graph(self, evidence: FrameEvidence, settings: GraphSettings) -> SceneGraph:
        if not (objects := self.objects(evidence, settings)):
            return SceneGraph()
        attributes, predicates = self._chances(evidence, objects, (ATTRIBUTES_AN_OBJECT, PREDICATES_A_PAIR))
        nodes = list(map(self._node, objects))
        described, relations = choose_claims(
            nodes, (self.knowledge.attributes, attributes), (self.predicates.words, predicates), settings
        )
        nodes = [replace(node, attributes=words) for node, words in zip(nodes, described, strict=True)]
        return SceneGraph(tuple(nodes), tuple(relations))

    def _chances(
        self, evidence: FrameEvidence, objects: Sequence[NamedRegion], shortlists: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        scene = describe_scene(evidence, self.names, self.predicates, objects, shortlists)
        words = (self.knowledge.attribute_frames, self.predicates.frame_vectors)
        return self.head.chances(scene, *map(self.knowledge.spread, words))

    def _node(self, item: NamedRegion) -> SceneObject:
        x1, y1, x2, y2 = (round(side, 4) for side in item.box)
        name, score = self.names.words[item.name], round(item.score, 4)
        return SceneObject(name, box=(x1, y1, x2, y2), score=score, region=item.region)

    @cached_property
    def fingerprint(self) -> str:
        """A short hash of all that `save` writes."""
        return storage.fingerprint(*storage.pack(self._parts))

    def save(self, folder: Path | str) -> None:
        """Write `generator.safetensors`, in half precision. It has the captions' words, whatever `with_words` chose.

        Args:
            folder: Where to write it. It is made if it does not exist.
        """
        storage.write(Path(folder), self._parts)

    @classmethod
    def load(cls, folder: Path | str) -> SceneGraphGenerator:
        """Open a generator that `save` wrote.

        Args:
            folder: The folder with its file, such as the `relations` folder of a run or a store.

        Returns:
            The generator.
        """
        parts, fingerprint = storage.read(Path(folder))
        generator = cls(*parts)
        generator.fingerprint = fingerprint
        return generator

    @property
    def _parts(self) -> storage.GeneratorParts:
        return storage.GeneratorParts(self.knowledge, self.scorer, self.head, self.detector, self.frame_encoder)
