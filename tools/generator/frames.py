"""The frames that the generator trains on: their regions, their captions, and the boxes of the captions' objects."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from graph_builders import SceneGraph
from graph_builders.frames import FrameProposals
from graph_builders.language.lemmas import noun_lemma
from graph_builders.scene_graph import Box
from rgl.core.progress import track
from rgl.data.datasets.flickr30k_entities import read_flickr
from rgl.data.extractor import Networks
from rgl.data.records import Video
from rgl.inference.detection import read_frame
from rgl.inference.frame_graphs import FrameReader
from rgl.inference.grounding.graph_grounder import GraphGrounder
from rgl.inference.shots import Shot

_SURE = 0.7  # The least probability at which the grounder's box is taken as a label.
_TYPED_PHRASE = re.compile(r"\[/EN#\d+/(\w+)\S* ([^\]]+)\]")
_LEAST_MENTIONS = 3


class BoxedCaption(NamedTuple):
    """A caption's graph, and for each of its objects the boxes in 0-1, which may be none."""

    graph: SceneGraph
    boxes: list[list[Box]]


class CaptionedFrame(NamedTuple):
    """A frame. Its boxes are people's if it is `annotated`, and otherwise model-labelled."""

    proposals: FrameProposals
    captions: list[BoxedCaption]
    annotated: bool


def flickr_photos(folder: Path) -> list[Video]:
    """The training photos of Flickr30k Entities, from the last to the first."""
    photos = {photo.id: photo for photo in read_flickr(folder, classes=("object",)).videos}
    return [photos[name] for name in reversed((folder / "train.txt").read_text("utf-8").split())]


def annotated_frames(
    photos: Sequence[Video], graphs: Mapping[str, Sequence[SceneGraph]], reader: FrameReader
) -> Iterator[CaptionedFrame]:
    """Photos with the boxes that people drew."""
    for photo in track(photos, "Reading photos", len(photos)):
        captions = [
            _boxed(graph, {mention.index: [box.box for box in mention.boxes] for mention in sentence.mentions})
            for graph, sentence in zip(graphs[photo.id], photo.segments[0].sentences, strict=False)
        ]
        yield CaptionedFrame(_read(reader, read_frame(photo.path)[0]), captions, annotated=True)


def grounded_frames(
    clips: Mapping[Path, Sequence[SceneGraph]], reader: FrameReader, networks: Networks
) -> Iterator[CaptionedFrame]:
    """The middle frames of clips, with the boxes of which the grounder is sure."""
    grounder = GraphGrounder(networks)
    for path, graphs in track(clips.items(), "Grounding the clips' captions", len(clips)):
        image = read_frame(path)[0]
        shot = Shot(0.0, 0.0, (0.0,), (image,))
        captions = [_boxed(graph, _sure_boxes(grounder, shot, graph.text, image)) for graph in graphs]
        yield CaptionedFrame(_read(reader, image), captions, annotated=False)


def setting_shares(folder: Path, photos: Sequence[Video]) -> dict[str, float]:
    """For each noun, the share of its phrases that have the type "scene"."""
    mentions, scenes = Counter[str](), Counter[str]()
    for photo in photos:
        for kind, phrase in _TYPED_PHRASE.findall((folder / "Sentences" / f"{photo.id}.txt").read_text("utf-8")):
            mentions[noun := noun_lemma(phrase.split()[-1].lower())] += 1
            scenes[noun] += kind == "scene"
    return {noun: scenes[noun] / count for noun, count in mentions.items() if count >= _LEAST_MENTIONS}


def _read(reader: FrameReader, image: Image.Image) -> FrameProposals:
    """The detector's states are in half precision anyway, and so take half the memory."""
    (frame,) = reader.read([image])
    return replace(frame, features=np.asarray(frame.features, np.float16))


def _sure_boxes(grounder: GraphGrounder, shot: Shot, text: str, image: Image.Image) -> dict[int, list[Box]]:
    return {
        found.index: [
            tuple(edge / side for edge, side in zip(box, image.size * 2, strict=True))
            for box in found.members or [found.box]
        ]
        for found in grounder.ground(shot, text).groundings
        if found.score >= _SURE
    }


def _boxed(graph: SceneGraph, by_token: Mapping[int, list[Box]]) -> BoxedCaption:
    return BoxedCaption(graph, [by_token.get(item.span[1] - 1, []) if item.span else [] for item in graph.objects])
