"""What a model says of a file, with its evidence. Boxes are (x1, y1, x2, y2) in the file's pixels."""

from __future__ import annotations

import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from graph_builders.scene_graph import Box, SceneGraph, SceneObject
from rgl.inference.video_graph import TrackPoint, VideoGraph

if TYPE_CHECKING:
    from rgl.media import Media

PUNCTUATION = string.punctuation + "“”‘’…"


def noun_phrases(objects: Iterable[SceneObject], words: Sequence[str]) -> list[str]:
    """For each word of a parsed text, the noun phrase that ends in it, or else the word alone."""
    starts = {end - 1: start for item in objects for start, end in item.phrase_spans or ()}
    return [" ".join(words[starts.get(head, head) : head + 1]).strip(PUNCTUATION) for head in range(len(words))]


@dataclass(frozen=True)
class Grounding:
    """An object word, tied to a box.

    Attributes:
        word: The word, as it stands in the segment's `words`.
        index: Its place there.
        time: When the box is seen; 0 in a photo.
        box: Where.
        score: The probability that the object is there. From a run's own grounding, it is instead the box's share of
            the run's softmax over the frame's regions.
        frame: The place of `time` in the segment's `times`.
        phrase: The words that describe the object, such as "a brown dog". A model always gives them.
        id: The object's number, which all the words for it share. With tracking, it is that of its node in the
            description's `graph`. Without, it is None in a description of one segment.
        track: With tracking, the object's box on each frame that shows it, in order.
        members: Where a plural names several objects, the box of each. `box` is the likeliest one, or the group's.

    Example:
        >>> from rgl.inference import Grounding
        >>> Grounding("dog", index=1, time=2.5, box=(10, 20, 110, 90), score=0.9).to_dict()["box"]
        [10.0, 20.0, 110.0, 90.0]
    """

    word: str
    index: int
    time: float
    box: Box
    score: float
    frame: int = 0
    phrase: str = ""
    id: int | None = None
    track: tuple[TrackPoint, ...] = field(default=(), repr=False)
    members: tuple[Box, ...] = field(default=(), repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Convert the grounding to JSON values.

        Returns:
            Its `word`, `index`, `time`, `box`, `score` and `phrase`; and any `members`, `id` and `track`.
        """
        return {
            "word": self.word,
            "index": int(self.index),
            "time": round(float(self.time), 3),
            "box": [round(float(edge), 2) for edge in self.box],
            "score": round(float(self.score), 4),
            **({"phrase": self.phrase} if self.phrase else {}),
            **({"members": [[round(float(edge), 2) for edge in box] for box in self.members]} if self.members else {}),
            **({} if self.id is None else {"id": self.id}),
            **({"track": [point.to_dict() for point in self.track]} if self.track else {}),
        }


@dataclass(frozen=True)
class Absence:
    """An object word whose object is not found. It has no box.

    Attributes:
        word: The word, in lower case.
        index: Its place in the segment's `words`.
        score: The probability that the object is there all the same.

    Example:
        >>> from rgl.inference import Absence
        >>> Absence("giraffe", index=4, score=0.01).to_dict()
        {'word': 'giraffe', 'index': 4, 'score': 0.01}
    """

    word: str
    index: int
    score: float

    def to_dict(self) -> dict[str, Any]:
        """Convert the absence to JSON values.

        Returns:
            Its `word`, `index` and `score`.
        """
        return {"word": self.word, "index": int(self.index), "score": round(float(self.score), 4)}


@dataclass(frozen=True)
class Removal:
    """A sentence that the editor took out of a draft, because the frames do not support it.

    Attributes:
        text: Its words.
        probability: That the claim for which it went is true.
        labels: That claim's tuple, such as ("dog",).
        indices: The words' places in the segment's `draft.split()`.

    Example:
        >>> from rgl.inference import Removal
        >>> Removal("A dog barks.", 0.03, ("dog",), (3, 4, 5)).to_dict()
        {'text': 'A dog barks.', 'probability': 0.03, 'tuple': ['dog'], 'indices': [3, 4, 5]}
    """

    text: str
    probability: float
    labels: tuple[str, ...] = ()
    indices: tuple[int, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Convert the removal to JSON values.

        Returns:
            Its `text`, `probability`, `tuple` and `indices`.
        """
        return {
            "text": self.text,
            "probability": round(float(self.probability), 4),
            "tuple": list(self.labels),
            "indices": [int(index) for index in self.indices],
        }


@dataclass(frozen=True)
class WeightedGraph:
    """A frame's scene graph, and the weight that the refinement's pooling gave each of its nodes.

    Each node type's weights sum to 1 over all the segment's frames. They are None if the model does not pool graphs.

    Attributes:
        graph: The frame graph.
        objects: A weight an object.
        attributes: A weight an object, for the one node that holds all its attributes; 0 if it has none.
        relations: A weight a relation.

    Example:
        >>> from graph_builders import SceneGraph, SceneObject
        >>> from rgl.inference import WeightedGraph
        >>> weighted = WeightedGraph(SceneGraph([SceneObject("dog"), SceneObject("grass")]), objects=(0.8, 0.2))
        >>> [(item.label, weight) for item, weight in zip(weighted.graph.objects, weighted.objects)]
        [('dog', 0.8), ('grass', 0.2)]
    """

    graph: SceneGraph
    objects: tuple[float, ...] | None = None
    attributes: tuple[float, ...] | None = None
    relations: tuple[float, ...] | None = None


@dataclass(frozen=True)
class SegmentDescription:
    """A segment's sentence.

    Attributes:
        start: When the segment starts; 0 for a photo.
        end: When it ends; 0 for a photo.
        sentence: The sentence, written out.
        words: Its tokens.
        groundings: Its object words' boxes, in the order of the words.
        references: What people wrote of the segment, where that is known.
        times: The times of the frames that the model saw.
        selection: (s_r, s_sg) for each word: how much it drew on the regions, and how much on the scene graph.
            None if the model makes no such choice.
        graphs: One for each of `times`, or none.
        absent: The object words whose objects are not found, in order. They are not among `groundings`.
        draft: The writer's text that the editor made the sentence from. It is empty where no editor checked it.
        removed: What the editor took out of the draft, in order.

    Example:
        >>> from rgl.inference import SegmentDescription
        >>> SegmentDescription(0, 4, "A dog runs.").to_dict()
        {'start': 0.0, 'end': 4.0, 'sentence': 'A dog runs.', 'groundings': [], 'absent': []}
    """

    start: float
    end: float
    sentence: str
    words: tuple[str, ...] = ()
    groundings: tuple[Grounding, ...] = ()
    references: tuple[str, ...] = ()
    times: tuple[float, ...] = ()
    selection: tuple[tuple[float, float], ...] | None = None
    graphs: tuple[WeightedGraph, ...] = ()
    absent: tuple[Absence, ...] = ()
    draft: str = ""
    removed: tuple[Removal, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Convert the segment to JSON values.

        Returns:
            Its `start`, `end`, `sentence`, `groundings` and `absent`; after editing, also `draft` and `removed`.
        """
        edited = {"draft": self.draft, "removed": [removal.to_dict() for removal in self.removed]}
        return {
            "start": round(float(self.start), 3),
            "end": round(float(self.end), 3),
            "sentence": self.sentence,
            "groundings": [grounding.to_dict() for grounding in self.groundings],
            "absent": [absence.to_dict() for absence in self.absent],
            **(edited if self.draft else {}),
        }


@dataclass(frozen=True)
class Description:
    """A video's or a photo's description.

    Attributes:
        file: The file's path, or the video's id where only its features are at hand. A source with no name is
            `<image>`, `<frames>` or `<file>`.
        width: The width of the frame that the boxes are in: the file's, as displayed.
        height: Its height.
        segments: In order of time. A photo has one.
        writer: The name of what wrote the sentences; empty where they were given.
        media: The frames of a source that was no path, kept so that reports can draw on them.
        graph: With tracking, the video's scene graph, whose nodes the groundings' ids refer to. Otherwise None.

    Example:
        >>> from rgl.inference import Description, SegmentDescription
        >>> segments = (SegmentDescription(0, 4, "A dog runs."), SegmentDescription(4, 9, "It jumps."))
        >>> Description("clip.mp4", 640, 360, segments).paragraph
        'A dog runs. It jumps.'
    """

    file: str
    width: int
    height: int
    segments: tuple[SegmentDescription, ...]
    writer: str = field(default="", compare=False)
    media: Media | None = field(default=None, compare=False, repr=False)
    graph: VideoGraph | None = field(default=None, repr=False)

    @property
    def paragraph(self) -> str:
        """The segments' sentences, in order."""
        return " ".join(segment.sentence for segment in self.segments if segment.sentence)

    def to_dict(self) -> dict[str, Any]:
        """Convert the description to JSON values, as `rgl describe --json` prints them.

        Returns:
            Its `file`, `width`, `height`, `writer`, `paragraph` and `segments`; with tracking, also its `graph`.
        """
        return {
            "file": str(self.file),
            "width": int(self.width),
            "height": int(self.height),
            **({"writer": self.writer} if self.writer else {}),
            "paragraph": self.paragraph,
            "segments": [segment.to_dict() for segment in self.segments],
            **({} if self.graph is None else {"graph": self.graph.to_dict()}),
        }
