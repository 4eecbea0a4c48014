"""The generator's head: MOTIFS (Zellers et al. 2018) with text vectors for labels, so that it takes any words.

With c the BiLSTM context of an object's region, name and box, u the pooled regions inside two objects' union, g their
geometry, f the frame's vector, and t a word's text vector:

    attribute   logit = MLP(c, region) · W t + MLP(cues) + prior
    predicate   logit = MLP(c_s ∘ c_o + c_s + c_o + u + g + f) · W t + MLP(cues) + prior

The prior and the cues take the place of MOTIFS's frequency bias. They come from the captions' counts and votes.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graph_builders.frames.generator.evidence import RARE
from graph_builders.frames.generator.scene import ATTRIBUTE_CUES, PREDICATE_CUES, Scene
from graph_builders.frames.motifs import BOX_FEATURES, PAIR_FEATURES, Context, box_features, pair_features

_DIM, _CUE_DIM, _DROPOUT = 96, 32, 0.3


class WordScorer(nn.Module):
    """The logits of a shortlist of words, from a state, the words' text vectors and their cues."""

    def __init__(self, text_dim: int, cues: int) -> None:
        super().__init__()
        self.from_text = nn.Linear(text_dim, _DIM)
        self.from_cues, self.from_state = nn.Linear(cues, _CUE_DIM), nn.Linear(_DIM, _CUE_DIM)
        self.judge = nn.Sequential(nn.GELU(), nn.Linear(_CUE_DIM, 1))

    def forward(self, states: Tensor, vectors: Tensor, shortlist: Tensor, cues: Tensor) -> Tensor:
        """[..., dim], [words, Dt], [..., S] and [..., S, cues] -> [..., S]."""
        fits = (states @ self.from_text(_scaled(vectors)).T).gather(-1, shortlist) / _DIM**0.5
        # The first two cues are halves of logarithms. With them the untrained head predicts what captions say.
        prior = 2 * (cues[..., 0] + cues[..., 1]) + math.log(RARE)
        judged = self.judge(self.from_cues(cues) + self.from_state(states)[..., None, :])[..., 0]
        return prior + fits + judged


class OpenMotifs(nn.Module):
    """See the module. `region_dim` is the size of a region's feature, and `text_dim` that of SigLIP's vectors."""

    def __init__(self, region_dim: int, text_dim: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(_DROPOUT)
        self.from_name, self.from_frame = nn.Linear(text_dim, _DIM), nn.Linear(text_dim, _DIM)
        self.from_region, self.from_place = nn.Linear(region_dim, 2 * _DIM), nn.Linear(BOX_FEATURES + 2, _DIM)
        self.context = Context(_DIM)
        self.roles, self.from_union = nn.Linear(_DIM, 2 * _DIM), nn.Linear(_DIM, _DIM)
        self.geometry = nn.Sequential(nn.Linear(PAIR_FEATURES, _DIM), nn.GELU(), nn.Linear(_DIM, _DIM))
        self.looks = nn.Sequential(nn.GELU(), nn.Linear(_DIM, _DIM))
        self.pair = nn.Sequential(nn.GELU(), nn.Linear(_DIM, _DIM))
        self.attribute, self.predicate = WordScorer(text_dim, ATTRIBUTE_CUES), WordScorer(text_dim, PREDICATE_CUES)

    def forward(self, scenes: Any, attributes: Tensor, predicates: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of the shortlists of a batch, [B, K, A] and [B, K, K, P], given the words' text vectors."""
        appearance, looks = self._read(self.from_region, scenes.features).chunk(2, dim=-1)
        place = self.from_place(torch.cat([box_features(scenes.boxes), 2 * scenes.traits], dim=-1))
        objects = functional.gelu(self._read(self.from_name, scenes.names) + appearance + place)
        context = self.context(objects, scenes.boxes, scenes.traits[..., 0] > 0)
        described = self.attribute(self.looks(context + looks), attributes, scenes.attributes, scenes.attribute_cues)

        subject, target = self.roles(self.dropout(context)).chunk(2, dim=-1)
        subject, target = subject[:, :, None], target[:, None]
        first, second = torch.broadcast_tensors(scenes.boxes[:, :, None], scenes.boxes[:, None])
        regions = self._read(self.from_region, scenes.region_features)[..., :_DIM]
        union = self.from_union(_union_weights(first, second, scenes.region_boxes) @ regions[:, None])
        frame = self._read(self.from_frame, scenes.frame)[:, None, None]
        pairs = subject * target + subject + target + union + self.geometry(pair_features(first, second)) + frame
        return described, self.predicate(self.pair(pairs), predicates, scenes.predicates, scenes.predicate_cues)

    @torch.no_grad()
    def chances(self, scene: Scene, attributes: np.ndarray, predicates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities of one scene's attributes [K, all] and predicates [K, K, all]; 0 off the shortlists."""
        batch: Any = Scene._make(torch.from_numpy(field)[None] for field in scene)
        described, related = self(batch, torch.from_numpy(attributes), torch.from_numpy(predicates))
        return _unlisted(described, batch.attributes, attributes), _unlisted(related, batch.predicates, predicates)

    def _read(self, layer: nn.Linear, vectors: Tensor) -> Tensor:
        """In training, whole vectors are dropped too, so that the cues alone must serve for things unlike any seen."""
        return layer(self.dropout(_scaled(vectors)) * self.dropout(torch.ones_like(vectors[..., :1])))


def _scaled(vectors: Tensor) -> Tensor:
    return vectors * vectors.size(-1) ** 0.5 / 2


def _union_weights(first: Tensor, second: Tensor, regions: Tensor) -> Tensor:
    """[B, K, K, M], each region's weight in the box around two objects [B, K, K, 4]: its share that lies there."""
    low, high = torch.minimum(first, second)[..., None, :2], torch.maximum(first, second)[..., None, 2:]
    regions = regions[:, None, None]
    shared = (torch.minimum(high, regions[..., 2:]) - torch.maximum(low, regions[..., :2])).clamp(min=0).prod(dim=-1)
    inside = shared / (regions[..., 2:] - regions[..., :2]).prod(dim=-1).clamp(min=1e-6)
    return inside / inside.sum(dim=-1, keepdim=True).clamp(min=1)


def _unlisted(logits: Tensor, shortlist: Tensor, vectors: np.ndarray) -> np.ndarray:
    return torch.zeros(*logits.shape[:-1], len(vectors)).scatter(-1, shortlist, logits.sigmoid())[0].numpy()
