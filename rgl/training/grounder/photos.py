"""Annotated photos as the grounder learns from them: each caption's query, with the boxes of its nodes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from graph_builders.language import read_statement
from graph_builders.scene_graph import Box
from rgl.data.records import Sentence, Video
from rgl.models.grounder.query import Query, Questions, ask


@dataclass(frozen=True)
class BoxedQuery:
    """A true query, and for each of its nodes the annotated boxes, which may be none."""

    query: Query
    boxes: tuple[tuple[Box, ...], ...]

    def without(self, names: Collection[str]) -> "BoxedQuery":
        """The caption less the nodes with these names, and less all that is said of them."""
        query = self.query
        kept = [place for place, node in enumerate(query.nodes) if not set(node.words[-1].split()) & set(names)]
        new = {place: rank for rank, place in enumerate(kept)}
        attributes = tuple((new[node], label) for node, label in query.attributes if node in new)
        relations = tuple((new[a], label, new[b]) for a, label, b in query.relations if a in new and b in new)
        nodes, boxes = (
            zip(*((query.nodes[place], self.boxes[place]) for place in kept), strict=True) if kept else ((), ())
        )
        return BoxedQuery(Query(nodes, attributes, relations), boxes)


@dataclass(frozen=True)
class Photo:
    """A photo's file and its captions."""

    path: Path
    captions: tuple[BoxedQuery, ...]


def parse_photos(videos: Sequence[Video]) -> list[Photo]:
    """The photos of a data set. Those whose captions name no object are left out."""
    photos = []
    for video in videos:
        captions = [_caption(said, ask(read_statement(said.text))) for said in video.segments[0].sentences]
        if video.path and (kept := tuple(caption for caption in captions if caption.query.nodes)):
            photos.append(Photo(video.path, kept))
    return photos


def _caption(sentence: Sentence, questions: Questions) -> BoxedQuery:
    annotated = {mention.index: tuple(drawn.box for drawn in mention.boxes) for mention in sentence.mentions}
    heads = ([end - 1 for _, end in spans] for spans in questions.mentions)
    boxes = (next((annotated[head] for head in words if head in annotated), ()) for words in heads)
    return BoxedQuery(questions.query, tuple(boxes))
