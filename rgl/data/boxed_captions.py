"""A store's boxed captions, as a relation head learns from them.

A parsed triplet whose two phrases have boxes on one frame is a labelled pair, and a boxed phrase's adjectives are
its attributes. Both are carried to the proposals that overlap those boxes.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from graph_builders.frames import FrameProposals
from graph_builders.frames.boxes import box_centre
from graph_builders.scene_graph import Box, SceneGraph, SceneObject
from rgl.core.progress import note, track
from rgl.data.key_frames import on_key_frames
from rgl.data.records import SegmentRegions, Sentence
from rgl.data.store import Store
from rgl.models.relations.examples import AnnotatedFrame, AnnotatedObject, RelationData, TooFewRelations, match_boxes
from rgl.models.relations.task import RelationsConfig

_MOST_FEATURE_BYTES = 4 * 2**30
# A count is true of a phrase, and false of each of its boxes.
_COUNT = re.compile(
    r"\d+|one|two|three|four|five|six|seven|eight|nine|ten|several|many|few|some|both|multiple|other|another"
    r"|(group|couple|pair|bunch|crowd|lot|piece|set)( of)?"
)
# Nor is one box of "a crowd" a crowd, and "one in red" names no kind of thing.
_GROUPS = frozenset(("people", "crowd", "group", "couple", "family", "audience", "team"))
_NO_NAME = re.compile(
    r"one|two|three|(an)?other|some(one|thing)|he|she|it|they|who|color|black|white|red|green|blue|yellow|pink|brown"
)


def read_store(store: Store, config: RelationsConfig) -> RelationData:
    """The boxed captions of a store's train and val splits."""
    recipe = store.recipe
    if recipe.kind == "captions":
        raise TooFewRelations(f"{store.path}: holds captions alone; use a store of photos or videos with boxes")
    videos = store.videos("train")
    features = config.features
    if features is None:
        frames = sum(
            len({box.frame for sentence in segment.sentences for m in sentence.mentions for box in m.boxes})
            for video in videos
            for segment in video.segments
        )
        size = frames * config.candidates * recipe.region_dim * np.dtype(np.float16).itemsize
        features = recipe.detector is not None and size <= _MOST_FEATURE_BYTES
        if not features:
            note("The head will use labels and boxes alone. With --set features=true it holds features in memory.")
    train = store_examples(store, "train", config.candidates, features)
    val = store_examples(store, "val", config.candidates, features) if "val" in store.splits else []
    return RelationData(
        str(store.path), train, val, recipe, [video.id for video in videos], store.fingerprint_of("train")
    )


def store_examples(store: Store, split: str, candidates: int, features: bool) -> list[AnnotatedFrame]:
    """A split's frames on which a proposal matches a boxed word."""
    examples = []
    videos = store.videos(split)
    for video in track(videos, f"Matching {split} captions to regions", len(videos)):
        keys = store.features(video, graphs=False).key_frames if store.recipe.key_frames else ()
        segments = tuple(map(on_key_frames, video.segments, keys)) or video.segments
        rows = zip(segments, store.language_graphs(video), store.regions(video, features=features), strict=True)
        for segment, graphs, regions in rows:
            frames = {box.frame for s in segment.sentences for mention in s.mentions for box in mention.boxes}
            for frame in sorted(frames):
                proposals = _proposals(regions, frame, candidates, features)
                entities, triplets = label_frame(proposals.boxes, frame, segment.sentences, graphs)
                if entities:
                    examples.append(AnnotatedFrame(video.id, proposals, entities, triplets))
    return examples


def _proposals(regions: SegmentRegions, frame: int, candidates: int, features: bool) -> FrameProposals:
    kept = np.flatnonzero(regions.mask[frame])[:candidates]
    vectors = regions.features[frame, kept].astype(np.float16) if features else None
    return FrameProposals(regions.boxes[frame, kept], regions.labels[frame, kept], regions.scores[frame, kept], vectors)


def label_frame(
    proposals: np.ndarray, frame: int, sentences: Sequence[Sentence], graphs: Sequence[SceneGraph]
) -> tuple[list[AnnotatedObject], Counter[tuple[int, str, int]]]:
    """What the sentences say of a frame's proposals."""
    boxed = [
        [_boxes_of(item, sentence, frame) for item in graph.objects]
        for sentence, graph in zip(sentences, graphs, strict=True)
    ]
    entities, entity_of = match_boxes(
        proposals, sorted({box for objects in boxed for boxes in objects for box in boxes})
    )
    triplets: Counter[tuple[int, str, int]] = Counter()
    for graph, objects in zip(graphs, boxed, strict=True):
        for item, boxes in zip(graph.objects, objects, strict=True):
            name = "person" if item.label in _GROUPS and len(boxes) > 1 else item.label
            for place in {entity_of[box] for box in boxes if box in entity_of}:
                entities[place].names.update([] if _NO_NAME.fullmatch(name) else [name])
                entities[place].attributes.update(word for word in item.attributes if not _COUNT.fullmatch(word))
        for relation in graph.relations:
            for subject, target in _pairs(objects[relation.subject], objects[relation.object]):
                if subject in entity_of and target in entity_of and entity_of[subject] != entity_of[target]:
                    triplets[entity_of[subject], relation.predicate, entity_of[target]] += 1
    return entities, triplets


def _boxes_of(item: SceneObject, sentence: Sentence, frame: int) -> list[Box]:
    inside = [mention for mention in sentence.mentions if item.span and item.span[0] <= mention.index < item.span[1]]
    last = max(inside, key=lambda mention: mention.index, default=None)
    return [] if last is None else [box.box for box in last.boxes if box.frame == frame]


def _pairs(subjects: list[Box], targets: list[Box]) -> Iterator[tuple[Box, Box]]:
    """In "two men in hats", each man is in the nearest hat only."""
    if len(subjects) > 1 and len(targets) > 1:
        gaps = box_centre(np.array(subjects))[:, None] - box_centre(np.array(targets))
        nearest = np.linalg.norm(gaps, axis=-1).argmin(axis=1)
        return ((subject, targets[place]) for subject, place in zip(subjects, nearest, strict=True))
    return ((subject, target) for subject in subjects for target in targets)
