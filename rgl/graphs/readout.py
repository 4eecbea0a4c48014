"""One vector for a whole graph, in which it matters who does what, and what has which attribute."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

if TYPE_CHECKING:
    from torch_geometric.data import Data

_HIDDEN = 128
_BARE_WEIGHT = 0.1  # How much an object with no attribute counts in the mean object, beside one attribute.


class BindingReadout(nn.Module):
    r"""Joins a graph's content, which is a correction to the mean of its label embeddings :math:`e`, to its structure.

    .. math::
        c &= W \sum_i w(e_i) \, e_i + V \bar u \\
        s_r &= \sum_{(i, r, j)} \mathrm{unit}(A(e_{o_i}) - A(e_{o_j})) \odot f(e_r) \\
        s_a &= \sum_{a \text{ of } i} (B(e_{o_i}) - \bar B) \odot g(e_a)

    The result is :math:`[c, \, \alpha s_r + \beta s_a]`, with each of the three scaled to about length 1, and then
    normalised. :math:`\bar u` is the pooled output of the graph convolution, and :math:`\bar B` is the mean of
    :math:`B` over the graph's objects, weighted by how many attributes they have. :math:`w, A, B, f, g` are small
    perceptrons. At first :math:`W` is the identity, :math:`V` is zero, all :math:`w` are equal and :math:`f` is 1.

    Swapping a subject with its object, or the attributes of two objects, flips the sign of a term in :math:`s`,
    whatever the words are. That is why it works on words that training never saw. Training turns :math:`f` negative for
    a converse such as "under", and towards zero for a symmetric predicate such as "next to".

    Args:
        label_dim: The size of the label embeddings.
        node_dim: The size of the pooled vectors.
        dim: The size of the result.
        binding_dim: The size of the structure, which is the last part of the result.

    Shapes:
        - input: a batch of label embeddings, graph [O] (each object's graph), pooled [graphs, 3, node_dim]
        - output: [graphs, dim], of length 1
    """

    def __init__(self, label_dim: int, node_dim: int, dim: int, binding_dim: int) -> None:
        super().__init__()
        self.scale = label_dim**0.5
        self.objects = _LabelHead(label_dim, 2 * binding_dim)
        self.attributes = _LabelHead(label_dim, binding_dim)
        self.predicates = _LabelHead(label_dim, 1 + binding_dim)
        self.from_labels = nn.Linear(label_dim, dim - binding_dim)
        self.from_pooled = nn.Linear(3 * node_dim, dim - binding_dim, bias=False)
        self.gains = nn.Parameter(torch.full((2,), 0.8))
        nn.init.eye_(self.from_labels.weight)
        nn.init.zeros_(self.from_labels.bias)
        nn.init.zeros_(self.from_pooled.weight)
        nn.init.zeros_(self.predicates.linear.weight)  # At first, all predicates point the same way.
        nn.init.zeros_(self.predicates.linear.bias)

    def forward(self, batch: Data, graph: Tensor, pooled: Tensor) -> Tensor:
        def total(rows: Tensor, graphs: Tensor) -> Tensor:
            return pooled.new_zeros(pooled.size(0), rows.size(1)).index_add_(0, graphs, rows.to(pooled.dtype))

        (subjects, targets), owners = batch.edge_index, batch.attribute_owner
        graphs = graph, graph[owners], graph[subjects]
        weighted, factors, dtype = [], [], self.gains.dtype  # Sums keep the precision of `pooled`: single at least.
        heads = self.objects, self.attributes, self.predicates
        for head, labels, of in zip(heads, (batch.x, batch.attribute_label, batch.edge_attr), graphs, strict=True):
            weights, factor = head(labels.to(dtype) * self.scale)
            weighted.append(total(weights * labels, of))
            factors.append(factor)
        mean = nn.functional.normalize(torch.stack(weighted).sum(dim=0))
        content = self.from_labels(mean.to(dtype)) + self.from_pooled(pooled.flatten(1).to(dtype) / pooled.size(2))

        in_roles, as_owners = factors[0].chunk(2, dim=1)
        differences = _limited(in_roles.index_select(0, subjects) - in_roles.index_select(0, targets))
        directions = (1 + factors[2][:, :1]) + 0.25 * factors[2][:, 1:]  # One entry turns them all, so it learns fast.
        roles = total(differences * directions, graphs[2]) * differences.size(1) ** 0.5

        shares = pooled.new_full((graph.size(0), 1), _BARE_WEIGHT)
        shares = shares.index_add(0, owners, shares.new_ones(owners.size(0), 1))
        centres = total(shares * as_owners, graph) / total(shares, graph).clamp(min=_BARE_WEIGHT)
        owned = total((as_owners.index_select(0, owners) - centres.index_select(0, graphs[1])) * factors[1], graphs[1])

        structure = self.gains[0] * _limited(roles) + self.gains[1] * _limited(owned)
        return nn.functional.normalize(torch.cat([nn.functional.normalize(content.to(pooled.dtype)), structure], dim=1))


class _LabelHead(nn.Module):
    """A label's weight in the content, and its factor in the structure: a linear map with a small correction."""

    def __init__(self, label_dim: int, out_dim: int) -> None:
        super().__init__()
        self.linear = nn.Linear(label_dim, out_dim)
        self.hidden = nn.Linear(label_dim, _HIDDEN)
        self.correction = nn.Linear(_HIDDEN, 1 + out_dim, bias=False)
        nn.init.orthogonal_(self.linear.weight)
        nn.init.zeros_(self.correction.weight)

    def forward(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        correction = self.correction(self.hidden(labels).relu())
        return correction[:, :1].sigmoid(), self.linear(labels) + correction[:, 1:]


def _limited(rows: Tensor) -> Tensor:
    """Long rows get length 1. Short ones stay short, so that a symmetric predicate can have no direction."""
    return rows * (rows.square().sum(dim=1, keepdim=True) + 0.05 * rows.size(1)).rsqrt()
