"""The tensors that a model reads. A batch holds whole videos: S segments, N regions and B sentences in all."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import torch
from torch import Tensor

from rgl.core.ragged import Ragged

if TYPE_CHECKING:
    from torch_geometric.data import Batch as GraphBatch

END, UNKNOWN = 0, 1
"""The ids of the two words that are not words. END also pads, and stands before a sentence's first word."""
PLACE_DIM = 5
"""A region's place is its box and its frame's position in the segment."""
POSITION_DIM = 4
"""A segment's position is its start and end as shares of the video, its rank, and the number of segments."""
MEDIA = 2
"""The styles 0 and 1 are those of photos and of videos. A model's named styles follow."""

COUNTS = ("words", "sentences", "segments", "node types", "boxed", "matches", "regions")
"""What losses are averaged over: words, sentences, segments with a sentence, node types of the language graphs, boxed
words that some proposal matches, such pairs of a word and a proposal, and positive regions."""

T = TypeVar("T")


@dataclass(frozen=True)
class FrameGraphs:
    """Each segment's frame graphs as one graph, with each object's region feature and place."""

    graphs: GraphBatch
    features: Tensor
    places: Tensor


@dataclass(frozen=True)
class Visual:
    """What is seen. Masked proposals are left out.

    Attributes:
        features: [N, D] region features.
        places: [N, 5].
        frames: [N], each region's frame.
        regions: The regions by segment.
        temporal: [rows, Dt] frame features.
        sequences: The rows by the sequences that the temporal encoder reads.
        span_rows: The rows of `temporal` that lie in each segment, one segment after another.
        spans: `span_rows` by segment.
        summary: [S, Dt], the mean of each segment's rows.
        position: [S, 4].
        graphs: The frame graphs, for a model that reads them.
    """

    features: Tensor
    places: Tensor
    frames: Tensor
    regions: Ragged
    temporal: Tensor
    sequences: Ragged
    span_rows: Tensor
    spans: Ragged
    summary: Tensor
    position: Tensor
    graphs: FrameGraphs | None


@dataclass(frozen=True)
class Order:
    """Which sentences are written, and in what order.

    Sentences come in rounds. With a context LSTM, round k holds the k-th sentence of every paragraph; without one, a
    single round holds them all. In a round the longest sentence comes first, so each step works on a prefix.

    Attributes:
        segments: [B], each sentence's segment.
        previous: [B], the place in the round before of the sentence that each follows (0 in the first round).
        rounds: The number of sentences in each round.
        keys: Each sentence's video in the batch, segment in the video, and place among the segment's sentences.
    """

    segments: Tensor
    previous: Tensor
    rounds: tuple[int, ...]
    keys: tuple[tuple[int, int, int], ...]


@dataclass(frozen=True)
class WordIds:
    """Sentences to feed to the decoder: `ids` [B, T] is what to predict at each of a sentence's `steps`."""

    ids: Tensor
    steps: tuple[int, ...]


@dataclass(frozen=True)
class GroundingTargets:
    """The grounding supervision: W annotated words that some proposal matches, and P matching regions.

    Attributes:
        sentences: [W], each word's sentence.
        steps: [W], the step that predicts it.
        classes: [W].
        positive: [W, R], γ: which of the segment's regions overlap one of its boxes by more than 0.5.
        candidates: [W, R], which lie on a frame where it is annotated.
        regions: [P], the regions, among all N, that match any annotated box.
        region_classes: [P], the class of each one's best match.
    """

    sentences: Tensor
    steps: Tensor
    classes: Tensor
    positive: Tensor
    candidates: Tensor
    regions: Tensor
    region_classes: Tensor


@dataclass(frozen=True)
class Batch:
    """Videos for one pass of a model. For writing sentences it has no `words`, `targets` or `language`.

    Attributes:
        ids: The videos' ids.
        sizes: The number of segments of each.
        language: A language graph a sentence: for training, and for the oracle.
        voted: For text with no picture, the graph a sentence that stands in for frame graphs.
        styles: [S], each segment's style.
        counts: How many there are of each thing in `COUNTS`, for the losses' means.
        references: Where `words` has only some of them, all sentences of each (video, segment), as word ids.
    """

    ids: tuple[str, ...]
    sizes: tuple[int, ...]
    order: Order
    visual: Visual | None
    words: WordIds | None = None
    targets: GroundingTargets | None = None
    language: GraphBatch | None = None
    counts: dict[str, int] = field(default_factory=dict)
    references: dict[tuple[int, int], list[list[int]]] | None = None
    voted: GraphBatch | None = None
    styles: Tensor | None = None


def to_device(value: T, device: torch.device) -> T:
    """A batch, or any part of one, on `device`."""
    item: Any = value
    if is_dataclass(value):
        return replace(item, **{part.name: to_device(getattr(item, part.name), device) for part in fields(item)})
    return item.to(device) if hasattr(item, "to") else value
