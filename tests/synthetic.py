"""Random videos of uneven sizes, and small models for them."""

import numpy as np
import torch

from graph_builders import Relation, SceneGraph, SceneObject
from rgl.core.config import with_overrides
from rgl.core.recipe import Recipe
from rgl.data.batch.collator import Example
from rgl.data.records import FrameBox, Mention, Segment, SegmentRegions, Sentence, Video, VideoFeatures
from rgl.data.text import WordVocabulary
from rgl.graphs import GraphVocabulary
from rgl.inference.captioner import Captioner, shapes_for
from rgl.training.captioner.config import Config

CLASSES = ("ball", "dog", "man")
WORDS = (*CLASSES, "a", "big", "near", "red", "runs", "throws", "with")
REGION_DIM, TEMPORAL_DIM, REGIONS = 7, 5, 4
SMALL = [
    "model={hidden: 12, word_dim: 6, attention_dim: 5, dropout: 0}",
    "model.regions={heads: 2, feedforward: 8, location_dim: 3, dropout: 0}",
    "model.graph={dim: 4, dropout: 0, hide: 0, noise: 0}",
    "search.max_words=6",
]


def graph(chance, boxes=None):
    count = int(chance.integers(0, REGIONS))
    objects = [
        SceneObject(
            str(chance.choice(CLASSES)),
            attributes=("red", "big")[: chance.integers(3)],
            **({} if boxes is None else {"region": place, "box": tuple(boxes[place].tolist())}),
        )
        for place in range(count)
    ]
    relations = [Relation(place, "near", place - 1) for place in range(1, count) if chance.random() < 0.7]
    return SceneGraph(objects, relations)


def regions(chance, frames):
    corners = chance.uniform(0, 0.2, (frames, REGIONS, 2))
    boxes = np.concatenate([corners, corners + chance.uniform(0.3, 0.6, corners.shape)], -1).astype(np.float32)
    mask = chance.random((frames, REGIONS)) < 0.8
    features = chance.normal(size=(frames, REGIONS, REGION_DIM)).astype(np.float32)
    return SegmentRegions(features, boxes, np.zeros(mask.shape, int), np.ones(mask.shape), mask)


def sentence(chance, boxes):
    tokens = [str(word) for word in chance.choice([*WORDS, *CLASSES, "zebra", ",", ""], chance.integers(2, 9))] + [
        "dog"
    ]
    frames = chance.integers(len(boxes), size=len(tokens)).tolist()
    mentions = [
        Mention(index, token, (FrameBox(frame, tuple(boxes[frame, chance.integers(REGIONS)].tolist())),))
        for index, (token, frame) in enumerate(zip(tokens, frames, strict=True))
        if token in CLASSES
    ]
    return Sentence(" ".join(tokens), tuple(tokens), tuple(mentions))


def example(seed, segments=2, sentences=1, frames=3):
    chance = np.random.default_rng(seed)
    seen = [regions(chance, frames) for _ in range(segments)]
    parts = [
        Segment(str(rank), rank, rank + 1.5, tuple(sentence(chance, found.boxes) for _ in range(sentences)))
        for rank, found in enumerate(seen)
    ]
    features = VideoFeatures(
        tuple(seen),
        tuple(tuple(graph(chance, boxes) for boxes in found.boxes) for found in seen),
        chance.normal(size=(3 * segments + 2, TEMPORAL_DIM)).astype(np.float32),
        tuple((3 * rank, 3 * rank + 3 + rank % 2) for rank in range(segments)),
    )
    language = [[graph(chance) for _ in range(sentences)] for _ in range(segments)]
    return Example(Video(f"video{seed}", "train", tuple(parts), segments + 1.0, 200, 100), features, language)


def examples():
    return [example(0, segments=3), example(1, segments=1, sentences=3), example(2, segments=2, sentences=2)]


def captioner(*overrides, kind="videos", stage=2, seed=0, deviation=0.6):
    """A captioner in evaluation mode, with weights large enough for every input to matter, or with its own start."""
    config = with_overrides(Config(), [*SMALL, *overrides])
    sizes = {"frames": 3, "region_dim": REGION_DIM, "temporal_dim": TEMPORAL_DIM}
    recipe = Recipe(kind=kind, classes=CLASSES, class_head="cosine" if config.model.detector_words else "fc7", **sizes)
    vocabulary = WordVocabulary.from_sentences([Sentence("", WORDS)], CLASSES, 1)
    labels = GraphVocabulary.from_graphs([graph(np.random.default_rng(seed)) for seed in range(20)])
    head = {"class_weight": [3, 6], "class_bias": [3], "embed_weight": [6, REGION_DIM], "embed_bias": [6]}
    if config.model.detector_words:  # OWL-ViT's head.
        head |= {"shift_weight": [1, REGION_DIM], "shift_bias": [1], "scale_weight": [1, REGION_DIM], "scale_bias": [1]}
    language = labels if config.model.graph.needs_language else None
    frames = labels if stage == 2 and config.model.graph.kind in ("refined", "visual") else None
    torch.manual_seed(seed)
    made = Captioner(config, recipe, vocabulary, shapes_for(recipe, vocabulary, head, language, frames))
    for weight in (made.model if deviation else made.model.region_encoder.classifier).parameters():
        torch.nn.init.normal_(weight, std=deviation or 0.6)
    if (words := made.model.decoder.detector_words) is not None:
        words.fit(torch.randn(len(vocabulary.words), 6), torch.randn(20, 6))
    made.model.decoder.output.bias.data.zero_()
    if language is not None and stage == 2:
        made.model.freeze_language()
    made.model.eval()
    return made
