"""The network of MOTIFS (Zellers et al. 2018), with an attribute classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graph_builders.frames.regions import FrameProposals

BOX_FEATURES = 10
PAIR_FEATURES = 2 * BOX_FEATURES + 15
_EPSILON = 1e-3


@dataclass(frozen=True)
class RegionBatch:
    """B frames' regions, padded to N: boxes [B, N, 4], labels, scores and mask [B, N], and features [B, N, D]."""

    boxes: Tensor
    labels: Tensor
    scores: Tensor
    features: Tensor | None
    mask: Tensor

    @classmethod
    def of(cls, frames: Sequence[FrameProposals], device: torch.device) -> Self:
        """Pad frames, of which one at least has a region."""

        def stacked(name: str, dtype: torch.dtype) -> Tensor:
            return padded([getattr(frame, name) for frame in frames]).to(dtype).to(device)

        return cls(
            stacked("boxes", torch.float32),
            stacked("labels", torch.int64),
            stacked("scores", torch.float32),
            None if frames[0].features is None else stacked("features", torch.float32),
            padded([np.ones(len(frame.boxes), dtype=bool) for frame in frames]).to(device),
        )


def padded(rows: Sequence[np.ndarray], fill: int = 0) -> Tensor:
    """Arrays that differ in their first dimension, as one tensor."""
    longest = max(rows, key=len)
    result = np.full((len(rows), *longest.shape), fill, dtype=longest.dtype)
    for place, row in enumerate(rows):
        result[place, : len(row)] = row
    return torch.from_numpy(result)


def pick(values: Tensor, places: Tensor) -> Tensor:
    """[B, N, ...] and [B, K] -> [B, K, ...]."""
    return values[torch.arange(len(values), device=values.device)[:, None], places]


def box_features(boxes: Tensor) -> Tensor:
    """[..., 4] -> the corners, the centre, the size and its logarithm."""
    centre, size = (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]).clamp(min=_EPSILON)
    return torch.cat([4 * boxes - 2, 4 * centre - 2, 4 * size - 1, size.log() + 1.5], dim=-1)


def pair_features(subject: Tensor, target: Tensor) -> Tensor:
    """Two [..., 4] -> each box's own features, and how the two lie to each other."""
    size, other = ((box[..., 2:] - box[..., :2]).clamp(min=_EPSILON) for box in (subject, target))
    low, high = torch.maximum(subject[..., :2], target[..., :2]), torch.minimum(subject[..., 2:], target[..., 2:])
    union = (torch.maximum(subject[..., 2:], target[..., 2:]) - torch.minimum(subject[..., :2], target[..., :2])).clamp(
        min=_EPSILON
    )
    overlap = high - low
    shared, area, other_area = (sides.prod(dim=-1, keepdim=True) for sides in (overlap.clamp(min=0), size, other))
    edges = target - subject
    shift = (edges[..., :2] + edges[..., 2:]) / 2
    relative = [
        edges / union.tile(2),
        (shift / size).tanh(),
        (shift / other).tanh(),
        (size / other).log() / 3,
        overlap / union,
        shared / area,
        shared / other_area,
        shared / (area + other_area - shared),
    ]
    return torch.cat([box_features(subject), box_features(target), 3 * torch.cat(relative, dim=-1)], dim=-1)


class Context(nn.Module):
    """A bidirectional LSTM over a frame's boxes from left to right, added to its input.

    It is two LSTMs, each with the padding last, which is as exact as a packed sequence and much faster on a CPU.
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.directions = nn.ModuleList(nn.LSTM(dim, dim // 2, batch_first=True) for _ in range(2))

    def forward(self, states: Tensor, boxes: Tensor, mask: Tensor) -> Tensor:
        """[B, N, dim] -> [B, N, dim]."""
        across = boxes[..., 0] + boxes[..., 2]
        halves = []
        for lstm, key in zip(self.directions, (across, -across), strict=True):
            order = key.masked_fill(~mask, torch.inf).argsort(dim=1, stable=True)[..., None]
            read = lstm(states.gather(1, order.expand_as(states)))[0]
            halves.append(read.gather(1, order.argsort(dim=1).expand_as(read)))
        return states + torch.cat(halves, dim=-1)


class Motifs(nn.Module):
    """Object context over all regions; then, for the chosen ones, labels, attributes, edge context and predicates.

    Args:
        labels: The number of the detector's labels.
        names: The number of the labels that objects have in a graph.
        predicates: The number of predicates, no relation included.
        attributes: The number of attributes.
        features: The size of a region's feature, or 0 to work from labels and boxes alone.
        dim: The size of every hidden state.
        dropout: Its rate, in training.
    """

    feature_mean: Tensor
    feature_scale: Tensor

    def __init__(
        self, labels: int, names: int, predicates: int, attributes: int, features: int, dim: int, dropout: float
    ) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.label_embedding = nn.Embedding(labels, dim)
        self.name_embedding = nn.Embedding(names, dim)
        self.place = nn.Linear(BOX_FEATURES, dim)
        self.object_context = Context(dim)
        self.edge_context = Context(dim)
        self.attribute = nn.Linear(dim, max(attributes, 1))
        self.attribute_bias = nn.Embedding(names, max(attributes, 1))
        self.role_embedding = nn.Embedding(names, 2 * dim)
        self.roles = nn.Linear(dim, 2 * dim)
        self.geometry = nn.Linear(PAIR_FEATURES, dim)
        self.pair = nn.Sequential(nn.GELU(), self.dropout, nn.Linear(dim, dim), nn.GELU())
        self.predicate = nn.Linear(dim, predicates)
        for embedding in (self.label_embedding, self.name_embedding, self.role_embedding):
            nn.init.normal_(embedding.weight, std=0.1)
        outputs = [self.attribute, self.predicate]
        if features:
            self.register_buffer("feature_mean", torch.zeros(features))
            self.register_buffer("feature_scale", torch.ones(features))
            self.appearance = nn.Linear(features, dim)
            self.confidence = nn.Linear(2, dim)
            self.looks = nn.Linear(features, dim)
            self.salience = nn.Linear(dim, 1)
            self.name = nn.Linear(dim, names)
            self.name_bias = nn.Embedding(labels, names)
            outputs.append(self.name)
        # Each classifier starts as its frequency prior, so that a head trained on little data is no worse than that.
        for layer in outputs:
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def read_regions(self, batch: RegionBatch) -> Tensor:
        """The object context, [B, N, dim]."""
        states = self.label_embedding(batch.labels) + self.place(box_features(batch.boxes))
        if batch.features is not None:
            scores = torch.stack([4 * batch.scores, batch.scores.clamp(min=_EPSILON).log() / 2], dim=-1)
            states = states + self.appearance(self._standard(batch.features)) + self.confidence(scores)
        return self.object_context(self.dropout(functional.gelu(states)), batch.boxes, batch.mask)

    def name_logits(self, context: Tensor, labels: Tensor) -> Tensor:
        """The object decoder: what a caption would call each region, [..., names]."""
        return self.name(context) + self.name_bias(labels)

    def attribute_logits(self, context: Tensor, names: Tensor, features: Tensor | None) -> Tensor:
        """[..., attributes]. Features come in again, since the context has no need to keep a colour."""
        states = context + self.name_embedding(names)
        if features is not None:
            states = states + self.looks(self._standard(features))
        return self.attribute(self.dropout(functional.gelu(states))) + self.attribute_bias(names)

    def predicate_logits(self, context: Tensor, names: Tensor, boxes: Tensor, mask: Tensor, pairs: Tensor) -> Tensor:
        """[pairs, predicates], before the frequency bias, for `pairs` [pairs, 3] of frame, subject and object."""
        edges = self.edge_context(context + self.name_embedding(names), boxes, mask)
        as_subject, as_object = (
            (self.roles(self.dropout(edges)) + self.role_embedding(names)).flatten(0, 1).chunk(2, dim=-1)
        )
        subject, target = (pairs[:, 0] * names.shape[1] + pairs[:, role] for role in (1, 2))
        first, second = as_subject.index_select(0, subject), as_object.index_select(0, target)
        layout = self.geometry(pair_features(boxes.flatten(0, 1)[subject], boxes.flatten(0, 1)[target]))
        return self.predicate(self.pair(first * second + first + second + layout))

    def _standard(self, features: Tensor) -> Tensor:
        return (features - self.feature_mean) * self.feature_scale


def ordered_pairs(mask: Tensor) -> Tensor:
    """[B, K] -> [pairs, 3]: the frame, subject and object of every two different objects."""
    different = ~torch.eye(mask.shape[1], dtype=torch.bool, device=mask.device)
    return (mask[:, :, None] & mask[:, None, :] & different).nonzero()
