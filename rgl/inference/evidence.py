"""From a model's scores to a description with boxes in the file's pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from graph_builders import parse_tokens
from graph_builders.scene_graph import Box, SceneGraph
from rgl.data.records import Segment
from rgl.data.text import as_sentence, join_words
from rgl.inference.captioner import Captioner
from rgl.inference.captions import Caption
from rgl.inference.description import Grounding, SegmentDescription, WeightedGraph, noun_phrases


class Localization(NamedTuple):
    """Where a word's object is best seen: a frame, a box in 0-1, and the confidence."""

    frame: int
    box: Box
    score: float


@dataclass(frozen=True)
class SegmentFrames:
    """A segment's frames: their times, their graphs, and their size in pixels."""

    segment: Segment
    times: Sequence[float]
    graphs: Sequence[SceneGraph]
    size: tuple[int, int]

    def in_pixels(self, box: Sequence[float]) -> Box:
        """A box in 0-1 as pixels."""
        x1, y1, x2, y2 = (float(edge * side) for edge, side in zip(box, self.size * 2, strict=True))
        return x1, y1, x2, y2


def localize(captioner: Captioner, caption: Caption, classes: Mapping[int, str]) -> dict[int, Localization]:
    """For the words of these classes, by step, the best region under Eq. 11, with its share of its frame's softmax."""
    assert caption.visual is not None
    proposals, found = caption.visual.proposals, {}
    for step, name in classes.items() if len(proposals.frames) else ():
        scores = caption.grounding(step, captioner.collator.class_ids[name])
        best = int(scores.argmax())
        rivals = scores[proposals.frames == proposals.frames[best]]
        share = 1 / float(np.exp(rivals - scores[best]).sum())
        found[step] = Localization(int(proposals.frames[best]), tuple(proposals.boxes[best].tolist()), share)
    return found


def describe_written(captioner: Captioner, caption: Caption, frames: SegmentFrames) -> SegmentDescription:
    """A sentence that the model wrote."""
    sentence = as_sentence(caption.words)
    found = localize(captioner, caption, captioner.vocabulary.object_words(caption.words)) if caption.visual else {}
    return describe_segment(caption, frames, sentence, join_words(caption.words)[1], found)


def describe_segment(
    caption: Caption,
    frames: SegmentFrames,
    sentence: str,
    places: Sequence[int],
    found: Mapping[int, Localization],
) -> SegmentDescription:
    """A sentence with its evidence. `places` gives each of the model's words its place in `sentence.split()`."""
    words, groundings = sentence.split(), {}
    phrases = noun_phrases(parse_tokens([words])[0].objects, words) if found else []
    for step, (frame, box, score) in sorted(found.items()):
        index, time = places[step], frames.times[frame]
        groundings[index] = Grounding(
            caption.words[step], index, time, frames.in_pixels(box), score, frame, phrases[index]
        )
    selection = None
    if caption.selection.size:  # A word with a clitic shows its stem's choice, and lone punctuation the next word's.
        steps = np.searchsorted(places, range(len(words))).clip(max=len(places) - 1)
        selection = tuple((regions, graph) for regions, graph in caption.selection[steps].tolist())
    return SegmentDescription(
        frames.segment.start,
        frames.segment.end,
        sentence,
        tuple(words),
        tuple(groundings.values()),
        times=tuple(frames.times),
        selection=selection,
        graphs=_weighted_graphs(caption, frames),
    )


def _weighted_graphs(caption: Caption, frames: SegmentFrames) -> tuple[WeightedGraph, ...]:
    graphs = [
        replace(
            graph, objects=tuple(replace(item, box=item.box and frames.in_pixels(item.box)) for item in graph.objects)
        )
        for graph in frames.graphs
    ]
    if caption.visual is None or caption.visual.graph_weights is None:
        return tuple(map(WeightedGraph, graphs))
    objects, relations = [len(graph.objects) for graph in graphs], [len(graph.relations) for graph in graphs]
    by_frame = [
        [tuple(part.tolist()) for part in np.split(weights, np.cumsum(counts)[:-1])]
        for weights, counts in zip(caption.visual.graph_weights, (objects, objects, relations), strict=True)
    ]
    return tuple(WeightedGraph(*parts) for parts in zip(graphs, *by_frame, strict=True))
