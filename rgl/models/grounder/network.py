"""The grounder's equations: a learnt correction to the detector's scores, by the graph of the text.

With d(t, r) the detector's logit for text t at region r, h_r the region's embedding, and u_i the embedding that the
role-aware GCN gives node i:

    shortlist   s_i(r) = d(noun_i, r) + h_r · W u_i + ...                      over all regions; the best K go on
    nodes       θ_i(k) = s_i(k) + MLP(MFB(h_k, u_i), ...) + Σ_a γ log σ(fit_a(k))     a: the attributes of node i
    pairs       ψ_ij(k, l) = MLP(geometry of boxes k and l) · w(u_i, u_j, their relations)

Belief propagation turns these into a belief q_i over each node's K regions. The claims are then verified under the
beliefs, so that an attribute is tested on its own object's region, and a relation on its own pair of boxes.
"""

from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from rgl.core.config import Settings
from rgl.graphs import MFB, RoleGCN
from rgl.models.grounder.colours import COLOUR_FEATURES
from rgl.models.grounder.geometry import BOX_FEATURES, PAIR_FEATURES, box_features, moved, pair_features
from rgl.models.grounder.query import QueryReading
from rgl.models.grounder.tensors import Frame, Labels, Queries

_CUES = 6  # The values that `_cues` gives.
_LOOKS = 64  # The size of the space in which a region's look meets an attribute.
_ROUNDS = 2


class NetworkConfig(Settings):
    """The network's sizes, and how much of a text it reads."""

    reading: QueryReading = "graph"
    dim: int = Field(default=128, gt=0)
    fused: int = Field(default=48, gt=0)
    shortlist: int = Field(default=16, gt=0)
    dropout: float = Field(default=0.2, ge=0, lt=1)


class EncodedFrame(NamedTuple):
    """A frame with its regions' embeddings [N, dim] and their looks [N, _LOOKS], which serve every text.

    `picture` is SigLIP's unit vector of the whole frame, where it has looked. The network does not read it.
    """

    frame: Frame
    regions: Tensor
    looks: Tensor
    picture: Tensor | None = None


class EncodedQueries(NamedTuple):
    """Each node's noun and its embedding in the graph [O, dim], the attributes [A, dim], and the relations [R, dim]."""

    nouns: Tensor
    nodes: Tensor
    attributes: Tensor
    relations: Tensor


class Match(NamedTuple):
    """Queries against one frame.

    Attributes:
        scores: [O, N], s_i.
        regions: [O, K], each node's shortlist.
        boxes: [O, K, 4], their boxes, fitted to the node.
        unary: [O, K], θ_i.
        pairwise: [P, K, K], ψ_ij.
        presence: [O, K], the logit that a region is the noun.
        fits: [A, K], the logit that a region of the owner has the attribute.
    """

    scores: Tensor
    regions: Tensor
    boxes: Tensor
    unary: Tensor
    pairwise: Tensor
    presence: Tensor
    fits: Tensor


class Logits(NamedTuple):
    """That each node is there [O]; and given its nodes, that each attribute [A] and each relation [R] holds."""

    objects: Tensor
    attributes: Tensor
    relations: Tensor


class Scorer(nn.Module):
    """Values for a region and a label, from their MFB and from cues that do not depend on knowing the label."""

    def __init__(self, region_dim: int, cues: int, outputs: int, config: NetworkConfig) -> None:
        super().__init__()
        self.fusion = MFB(region_dim, config.dim, config.fused, factors=3)
        self.layers = nn.Sequential(nn.Linear(config.fused + cues, 64), nn.GELU(), nn.Linear(64, outputs))

    def forward(self, regions: Tensor, labels: Tensor, cues: Tensor) -> Tensor:
        fused = self.fusion(regions, labels) * self.fusion.out_dim**0.5 / 2
        return self.layers(torch.cat([fused, cues], dim=-1))


class GrounderNetwork(nn.Module):
    """See the module. `region_dim` and `text_dim` are the detector's."""

    centre: Tensor
    calibration: Tensor

    def __init__(self, config: NetworkConfig, region_dim: int, text_dim: int) -> None:
        super().__init__()
        self.config, dim = config, config.dim
        self.register_buffer("centre", torch.zeros(text_dim))  # The mean text vector.
        self.register_buffer("calibration", torch.tensor([[1.0, 0.0]] * 3))  # A slope and an offset a kind of claim.
        self.dropout = nn.Dropout(config.dropout)
        self.from_features = nn.Linear(region_dim, dim + _LOOKS)
        self.from_colours = nn.Linear(COLOUR_FEATURES, dim + _LOOKS)
        self.look_layers = nn.Sequential(nn.Linear(dim + _LOOKS, 2 * _LOOKS), nn.GELU(), nn.Linear(2 * _LOOKS, _LOOKS))
        self.to_look = nn.Linear(dim, _LOOKS, bias=False)
        self.from_box = nn.Linear(BOX_FEATURES + 2, dim)
        self.region_layers = nn.Sequential(nn.GELU(), nn.Linear(dim, dim))
        self.from_text, self.from_traits = nn.Linear(text_dim, dim, bias=False), nn.Linear(2, dim)
        self.gcn = RoleGCN(dim)
        self.from_graph = nn.Linear(2 * dim, dim)
        self.shortlist = nn.Linear(dim, dim + _CUES)
        nn.init.zeros_(self.shortlist.weight), nn.init.zeros_(self.shortlist.bias)  # It starts as the bare detector.
        self.node_scorer = Scorer(dim, _CUES + 1, 5, config)
        self.noun_scorer = Scorer(dim, _CUES + 2, 1, config)
        self.attribute_scorer = Scorer(dim, 2 * _CUES + 2, 1, config)
        self.relation_scorer = Scorer(2 * dim, PAIR_FEATURES + 32 + 2 * _CUES, 1, config)
        self.from_owner, self.attribute_weight = nn.Linear(dim, dim), nn.Linear(dim, 1)
        self.geometry = nn.Sequential(nn.Linear(PAIR_FEATURES + 1, 32), nn.ReLU())
        self.from_pair = nn.Sequential(nn.Linear(2 * dim + 1, dim), nn.GELU(), nn.Linear(dim, 32))
        self.from_relation = nn.Linear(dim, 3 * 32)

    def encode_frame(self, frame: Frame) -> EncodedFrame:
        """What does not depend on the text."""
        features = self.from_features(functional.layer_norm(frame.features, frame.features.shape[1:]))
        seen = self.dropout(features) + self.from_colours(8 * frame.colours - 0.5)
        place = torch.cat([box_features(frame.boxes), torch.stack([frame.rivals, frame.biases], dim=1) / 4 + 1], dim=1)
        hidden = seen[:, : self.config.dim] + self.from_box(place)
        regions = functional.layer_norm(hidden + self.region_layers(hidden), hidden.shape[1:])
        return EncodedFrame(frame, regions, self.look_layers(seen))

    def affinities(self, looks: Tensor, attributes: Labels) -> Tensor:
        """[attributes, regions]: the log of how much more often an attribute is said of such a region than of any."""
        return self.to_look(self._embed(attributes)) @ looks.T / _LOOKS**0.5

    def encode_queries(self, queries: Queries) -> EncodedQueries:
        """A label that is not known gets no embedding of its own, so only the detector's scores speak for it."""
        nouns, attributes, predicates = map(self._embed, (queries.nodes, queries.attributes, queries.predicates))
        nouns = nouns + self.from_traits(queries.traits)
        roles, described, relations = self.gcn(nouns, attributes, predicates, queries.edges, queries.owners)
        nodes = nouns + self.from_graph(self.dropout(torch.cat([roles, described], dim=1)))
        return EncodedQueries(nouns, nodes, attributes + self.from_owner(nouns[queries.owners]), relations)

    def match(self, seen: EncodedFrame, queries: Queries, encoded: EncodedQueries) -> Match:
        """The potentials of queries on a frame."""
        frame, regions, looks, _ = seen
        detected, owners = frame.logits(queries.nodes.vectors), queries.owners
        cues = _cues(detected, frame)
        towards, weights = self.shortlist(encoded.nodes).split([self.config.dim, _CUES], dim=1)
        scores = detected + towards @ regions.T / self.config.dim**0.5 + (cues * weights[:, None]).sum(-1) / 4
        best, rows = scores.topk(min(self.config.shortlist, len(regions)))
        chosen, cues = regions[rows], _take(cues, rows)

        attribute_cues = _take(_cues(frame.logits(queries.attributes.vectors), frame), rows[owners])
        affinities = self.affinities(looks, queries.attributes).gather(1, rows[owners])
        known = queries.attributes.known[:, None].expand_as(affinities)
        both = torch.cat([attribute_cues, cues[owners], torch.stack([affinities, known], dim=-1)], dim=-1)
        fits = affinities + self.attribute_scorer(chosen[owners], encoded.attributes[:, None], both)[..., 0]
        bound = functional.softplus(self.attribute_weight(encoded.attributes)) * functional.logsigmoid(fits)

        ranked = torch.cat([cues, (best - best[:, :1]).detach()[..., None] / 2], dim=-1)
        correction, shifts = self.node_scorer(chosen, encoded.nodes[:, None], ranked).split([1, 4], dim=-1)
        unary = (best + correction[..., 0]).index_add(0, owners, bound)
        traits = queries.traits[:, None].expand(-1, rows.size(1), -1)
        presence = self.noun_scorer(chosen, encoded.nouns[:, None], torch.cat([cues, traits], dim=-1))[..., 0]
        pairwise = self._pairwise(frame, rows, queries, encoded)
        return Match(scores, rows, moved(frame.boxes[rows], shifts / 5), unary, pairwise, presence, fits)

    def verify(
        self, seen: EncodedFrame, queries: Queries, encoded: EncodedQueries, match: Match, beliefs: Tensor
    ) -> Logits:
        """The claims' logits, where each node is at its shortlist's regions with the probabilities `beliefs` [O, K]."""
        frame, regions = seen.frame, seen.regions
        rows = match.regions.gather(1, beliefs.argmax(1, keepdim=True))[:, 0]
        subjects, targets = rows[queries.edges]
        geometry = self._geometry(frame, subjects, targets)
        expected = self.from_relation(encoded.relations)[:, 64:] * self.geometry(geometry)
        cues = _take(_cues(frame.logits(queries.predicates.vectors), frame), torch.stack([subjects, targets], dim=1))
        ends = torch.cat([regions[subjects], regions[targets]], dim=1)
        evidence = torch.cat([geometry[:, :PAIR_FEATURES], expected, cues.flatten(1)], dim=1)
        relations = self.relation_scorer(ends, encoded.relations, evidence)[:, 0]
        logits = (_expected(match.presence, beliefs), _expected(match.fits, beliefs[queries.owners]), relations)
        return Logits(
            *(slope * logit + offset for logit, (slope, offset) in zip(logits, self.calibration, strict=True))
        )

    def _embed(self, labels: Labels) -> Tensor:
        spread = functional.normalize(labels.vectors - self.centre) * self.centre.size(0) ** 0.5
        return self.from_text(self.dropout(spread)) * labels.known[:, None]

    def _pairwise(self, frame: Frame, rows: Tensor, queries: Queries, encoded: EncodedQueries) -> Tensor:
        first, second = queries.pairs
        alike = (queries.nodes.vectors[first] * queries.nodes.vectors[second]).sum(1, keepdim=True)
        weights = self.from_pair(torch.cat([encoded.nodes[first], encoded.nodes[second], 10 * alike - 7], dim=1))
        forward, backward, _ = self.from_relation(encoded.relations).chunk(3, dim=1)
        in_order = (queries.edges[0] < queries.edges[1])[:, None]
        weights = weights.index_add(0, queries.edge_pairs, torch.where(in_order, forward, backward))
        used, places = rows.unique(return_inverse=True)  # Many pairs of nodes share their pairs of regions.
        table = self._geometry(frame, used[:, None], used[None])
        geometry = self.geometry(table[places[first][:, :, None], places[second][:, None]])
        return torch.einsum("pklg,pg->pkl", geometry, weights)

    def _geometry(self, frame: Frame, first: Tensor, second: Tensor) -> Tensor:
        """The features of pairs of regions, the last of which says whether the two are one region."""
        same = 2 * (first == second)[..., None].to(frame.boxes.dtype)
        return torch.cat([pair_features(frame.boxes[first], frame.boxes[second]), same], dim=-1)


def propagate(unary: Tensor, pairwise: Tensor, pairs: Tensor) -> Tensor:
    """[O, K] log-beliefs, by sum-product belief propagation."""
    (first, second), beliefs = pairs, unary
    to_first = to_second = pairwise.new_zeros(pairwise.shape[:2])
    for _ in range(_ROUNDS):
        from_first, from_second = beliefs[first] - to_first, beliefs[second] - to_second
        to_second = (pairwise + from_first.log_softmax(1)[:, :, None]).logsumexp(1)
        to_first = (pairwise + from_second.log_softmax(1)[:, None]).logsumexp(2)
        beliefs = unary.index_add(0, first, to_first).index_add(0, second, to_second)
    return beliefs.log_softmax(1)


def _cues(logits: Tensor, frame: Frame) -> Tensor:
    """[texts, N, _CUES]: a text's logit; against the region's other names; and against the text's other regions."""
    best, margin = logits.amax(1, keepdim=True), logits - frame.rivals
    spread = 4 * (logits.logsumexp(1, keepdim=True) - best) - 6
    cues = (logits + 5, margin + 6, logits - best + 2, best + 3, logits.mean(1, keepdim=True) + 9, spread)
    return torch.stack(torch.broadcast_tensors(*cues), dim=-1) / 2


def _take(values: Tensor, rows: Tensor) -> Tensor:
    """[texts, N, C] at each text's own rows [texts, K]."""
    return values.take_along_dim(rows[..., None], dim=1)


def _expected(logits: Tensor, beliefs: Tensor) -> Tensor:
    """The logit of the mean probability under the beliefs."""
    weights = beliefs.clamp(min=1e-12).log()
    return (weights + functional.logsigmoid(logits)).logsumexp(1) - (
        weights + functional.logsigmoid(-logits)
    ).logsumexp(1)
