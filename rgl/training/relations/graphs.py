"""Annotated scene graphs, as a relation head learns from them: by labels and boxes alone, or with their photos."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from graph_builders import SceneGraph
from graph_builders.checksums import fingerprint
from graph_builders.frames import DetectorSettings, FrameProposals
from rgl.core.errors import InputError
from rgl.core.progress import note, track
from rgl.core.recipe import Recipe
from rgl.data.extractor import Networks, RegionExtractor
from rgl.data.preparation.defaults import DEFAULT_FRAME_ENCODER
from rgl.media import files_in, read_photo
from rgl.models.relations.examples import AnnotatedFrame, AnnotatedObject, RelationData, TooFewRelations, match_boxes
from rgl.models.relations.targets import ANNOTATED, frequent_words
from rgl.models.relations.task import RelationsConfig

_HELD_OUT = 10
_MOST_BOXES = 300


def read_annotated(
    graphs: Mapping[str, SceneGraph], source: str, images: Path | None, networks: Networks, config: RelationsConfig
) -> RelationData:
    """The graphs' frames. Objects of classes that are too rare are left out, with their relations."""
    for name, graph in graphs.items():
        if len(graph.objects) > _MOST_BOXES:
            raise InputError(f"{source}, {name}: has {len(graph.objects)} objects; give at most {_MOST_BOXES}")
        if any(item.box is None or not np.isfinite(item.box).all() for item in graph.objects):
            raise InputError(f"{source}, {name}: has an object with no box; give each one its box in pixels")
    labels = (item.label for graph in graphs.values() for item in graph.objects)
    if not (classes := frequent_words(labels, config.min_count or 1, ANNOTATED[0])):
        raise TooFewRelations(f"{source}: has no annotated object to train on; add some, or lower min_count")
    recipe = Recipe(kind="photos", detector=DetectorSettings(), classes=classes, frames=1)
    if images is not None and config.features is not False:
        frames, recipe = _with_photos(graphs, images, RegionExtractor(recipe, networks), config.candidates)
    elif config.features:
        raise InputError(f"{source}: region features need the photos; give --images DIR, or drop features=true")
    else:
        place_of = {label: place for place, label in enumerate(classes)}
        frames = [_from_boxes(name, graph, place_of) for name, graph in graphs.items()]
        # Such a head names nothing, so the generator finds its objects, and that reads SigLIP.
        recipe = recipe.model_copy(update={"frame_encoder": DEFAULT_FRAME_ENCODER})
    frames = [frame for frame in frames if frame.entities]
    train = [frame for place, frame in enumerate(frames, 1) if place % _HELD_OUT]
    contents = [(frame.proposals.labels.tolist(), list(frame.triplets)) for frame in frames]
    boxes = [[item.box for item in graph.objects] for graph in graphs.values()]
    identity = fingerprint(classes, contents, [np.array(row).ravel().tolist() for row in boxes])
    return RelationData(source, train, frames[_HELD_OUT - 1 :: _HELD_OUT], recipe, [], identity)


def _from_boxes(name: str, graph: SceneGraph, place_of: Mapping[str, int]) -> AnnotatedFrame:
    """Each annotated box is a proposal. With no photo to give the size, the boxes' reach stands in for it."""
    boxes = np.array([item.box for item in graph.objects], np.float32).reshape(-1, 4).clip(min=0)
    reach = boxes.reshape(-1, 2).max(axis=0, initial=0)
    kept = [place for place, item in enumerate(graph.objects) if item.label in place_of]
    labels = np.array([place_of[graph.objects[place].label] for place in kept], int)
    proposals = FrameProposals(boxes[kept] / np.tile(np.where(reach > 0, reach, 1), 2), labels, np.ones(len(kept)))
    entities = [AnnotatedObject([region]) for region in range(len(kept))]
    return _annotated(name, graph, proposals, entities, {place: entity for entity, place in enumerate(kept)})


def _with_photos(
    graphs: Mapping[str, SceneGraph], folder: Path, extractor: RegionExtractor, candidates: int
) -> tuple[list[AnnotatedFrame], Recipe]:
    """Each annotated box passes its labels to the detector's proposals that overlap it."""
    files = {key: file for file in files_in(folder) or () for key in (file.stem, file.name)}
    found = {name: file for name in graphs if (file := files.get(Path(name).name))}
    if not found:
        raise InputError(f"{folder}: has none of the graphs' photos, such as {next(iter(graphs))}; give their folder")
    if len(found) < len(graphs):
        note(f"{len(graphs) - len(found):,} of {len(graphs):,} graphs have no photo in {folder}, and are left out.")
    frames, classes = [], set(extractor.detector.classes)
    for name, file in track(found.items(), "Finding the photos' regions", len(found)):
        photo, graph = read_photo(file), graphs[name]
        (regions,) = extractor([photo])
        parts = (regions.boxes, regions.labels, regions.scores, regions.features.astype(np.float16))
        proposals = FrameProposals(*(part[:candidates] for part in parts))
        boxes = {
            place: tuple(np.divide(item.box or (), photo.size * 2).tolist())
            for place, item in enumerate(graph.objects)
            if item.label in classes
        }
        entities, entity_of = match_boxes(proposals.boxes, sorted(set(boxes.values())))
        matched = {place: entity_of[box] for place, box in boxes.items() if box in entity_of}
        frames.append(_annotated(name, graph, proposals, entities, matched))
    sizes = {"region_dim": regions.features.shape[1], "temporal_dim": regions.frame.shape[1]}
    return frames, extractor.recipe().model_copy(update=sizes)


def _annotated(
    name: str,
    graph: SceneGraph,
    proposals: FrameProposals,
    entities: Sequence[AnnotatedObject],
    entity_of: Mapping[int, int],
) -> AnnotatedFrame:
    for place, entity in entity_of.items():
        entities[entity].names[graph.objects[place].label] += 1
        entities[entity].attributes.update(graph.objects[place].attributes)
    triplets = Counter(
        (entity_of[relation.subject], relation.predicate, entity_of[relation.object])
        for relation in graph.relations
        if relation.subject in entity_of
        and entity_of[relation.subject] != entity_of.get(relation.object, entity_of[relation.subject])
    )
    return AnnotatedFrame(name, proposals, list(entities), triplets)
