"""One vector for a whole graph, in which it matters who does what, and what has which attribute."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import OptTensor

from rgl.graphs.pooling import RowSum

_HIDDEN = 128
_BARE_WEIGHT = 0.1  # How much an object with no attribute counts in the mean object, beside one attribute.


class BindingReadout(MessagePassing):
    r"""Joins a graph's content, which is a correction to the mean of its label embeddings :math:`e`, to its structure.

    .. math::
        c &= W \sum_i \big( w(e_i) \, e_i + d(e_i) \big) + V \bar u \\
        s_r &= \sum_{(i, r, j)} \mathrm{unit}(A(e_{o_i}) - A(e_{o_j})) \odot f(e_r) \\
        s_a &= \sum_{a \text{ of } i} (B(e_{o_i}) - \bar B) \odot g(e_a)

    The result is :math:`[c, \, \alpha s_r + \beta s_a]`, with each of the three scaled to about length 1, and then
    normalised. :math:`\bar u` is the pooled output of the graph convolution, and :math:`\bar B` is the mean of
    :math:`B` over the graph's objects, weighted by how many attributes they have. :math:`w, d, A, B, f, g` are small
    perceptrons. At first :math:`W` is the identity, :math:`V` and :math:`d` are zero, all :math:`w` are equal and
    :math:`f` is 1.

    Swapping a subject with its object, or the attributes of two objects, flips the sign of a term in :math:`s`,
    whatever the words are. That is why it works on words that training never saw. Training turns :math:`f` negative for
    a converse such as "under", and towards zero for a symmetric predicate such as "next to".

    Args:
        label_dim: The size of the label embeddings.
        node_dim: The size of the pooled vectors.
        dim: The size of the result.
        binding_dim: The size of the structure, which is the last part of the result.
        correction_dim: The width of the perceptrons. With it, :math:`w` may be negative, as "not wear" needs. Without
            it, the width is 128, :math:`w` lies in 0-1, and there is no :math:`d`.
    """

    def __init__(self, label_dim: int, node_dim: int, dim: int, binding_dim: int, correction_dim: int | None) -> None:
        super().__init__(aggr=RowSum())
        self.scale = label_dim**0.5
        self.objects = _LabelHead(label_dim, 2 * binding_dim, correction_dim)
        self.attributes = _LabelHead(label_dim, binding_dim, correction_dim)
        self.predicates = _LabelHead(label_dim, 1 + binding_dim, correction_dim)
        self.from_labels = nn.Linear(label_dim, dim - binding_dim)
        self.from_pooled = nn.Linear(3 * node_dim, dim - binding_dim, bias=False)
        self.gains = nn.Parameter(torch.full((2,), 0.8))
        nn.init.eye_(self.from_labels.weight)
        nn.init.zeros_(self.from_labels.bias)
        nn.init.zeros_(self.from_pooled.weight)
        nn.init.zeros_(self.predicates.linear.weight)  # At first, all predicates point the same way.
        nn.init.zeros_(self.predicates.linear.bias)

    def forward(self, inputs: Mapping[str, Tensor], pooled: Tensor) -> Tensor:
        """Unit vectors [graphs, dim], from the encoder's `inputs` and `pooled`. Scores multiply their nodes' terms."""

        def by_graph(rows: Tensor) -> Tensor:
            return self.aggr_module(rows, graph, dim_size=pooled.size(0))

        def by_object(rows: Tensor) -> Tensor:
            return self.aggr_module(rows, owners, dim_size=graph.size(0))

        def read(head: nn.Module, labels: Tensor) -> tuple[Tensor, Tensor]:
            terms, factors = head(labels.to(dtype) * self.scale)
            return terms.to(pooled.dtype) / self.scale, factors.to(pooled.dtype)  # Sums take single precision at least.

        graph, owners, dtype = inputs["batch"], inputs["attribute_owner"], self.gains.dtype
        scores = inputs.get("score", torch.ones_like(graph)).to(pooled.dtype).unsqueeze(1)
        names, object_factors = read(self.objects, inputs["x"])
        attributes, attribute_factors = read(self.attributes, inputs["attribute_label"])
        predicates, turns = read(self.predicates, inputs["edge_attr"])
        in_roles, as_owners = object_factors.chunk(2, dim=1)

        # propagate_type: (in_roles: Tensor, predicates: Tensor, turns: Tensor, scores: OptTensor)
        heard = self.propagate(
            inputs["edge_index"], in_roles=in_roles, predicates=predicates, turns=turns, scores=inputs.get("edge_score")
        )
        relations, roles = by_graph(heard).split([predicates.size(1), in_roles.size(1)], dim=1)
        mean = nn.functional.normalize(by_graph(scores * (names + by_object(attributes))) + relations)
        content = self.from_labels(mean.to(dtype)) + self.from_pooled(pooled.flatten(1).to(dtype) / pooled.size(2))

        shares = scores * (_BARE_WEIGHT + by_object(torch.ones_like(attributes[:, :1])))
        centres = by_graph(shares * as_owners) / by_graph(shares).clamp(min=1e-6)
        described = by_graph(scores * (as_owners - centres.index_select(0, graph)) * by_object(attribute_factors))

        structure = self.gains[0] * _limited(roles) + self.gains[1] * _limited(described)
        return nn.functional.normalize(torch.cat([nn.functional.normalize(content.to(pooled.dtype)), structure], dim=1))

    def message(
        self, in_roles_j: Tensor, in_roles_i: Tensor, predicates: Tensor, turns: Tensor, scores: OptTensor
    ) -> Tensor:
        """A relation's terms in the content and in the structure, side by side."""
        directions = (1 + turns[:, :1]) + 0.25 * turns[:, 1:]  # One entry turns them all, so it learns fast.
        roles = _limited(in_roles_j - in_roles_i) * directions * directions.size(1) ** 0.5
        terms = torch.cat([predicates, roles], dim=1)
        return terms if scores is None else terms * scores.to(terms.dtype).unsqueeze(1)


class _LabelHead(nn.Module):
    """A label's term in the content, and its factor in the structure: a linear map with a small correction."""

    def __init__(self, label_dim: int, out_dim: int, correction_dim: int | None) -> None:
        super().__init__()
        self.linear = nn.Linear(label_dim, out_dim)
        self.hidden = nn.Linear(label_dim, correction_dim or _HIDDEN)
        self.correction = nn.Linear(correction_dim or _HIDDEN, 1 + out_dim, bias=False)
        self.content = None
        if correction_dim:
            self.content = nn.Linear(correction_dim, 1 + label_dim, bias=False)
            nn.init.zeros_(self.content.weight)
        nn.init.orthogonal_(self.linear.weight)
        nn.init.zeros_(self.correction.weight)

    def forward(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(labels).relu()
        correction = self.correction(hidden)
        terms = correction[:, :1].sigmoid() * labels
        if self.content is not None:
            change = self.content(hidden)
            terms = terms + change[:, :1] * labels + change[:, 1:]
        return terms, self.linear(labels) + correction[:, 1:]


def _limited(rows: Tensor) -> Tensor:
    """Long rows get length 1. Short ones stay short, so that a symmetric predicate can have no direction."""
    return rows * (rows.square().sum(dim=1, keepdim=True) + 0.05 * rows.size(1)).rsqrt()
