"""Pooling a graph's nodes into one vector."""

import torch
from torch import Tensor, nn


class AttentionPooling(nn.Module):
    r"""A learned weighted mean of each graph's nodes.

    .. math::
        \bar u_g = \sum_{i \in g} \alpha_i u_i, \qquad \alpha = \mathrm{softmax}_{i \in g}(w^\top u_i)

    A graph with no node gets a learned null vector. The weights :math:`\alpha` say which concepts count: they are
    RGL's filter of "unconcerned concepts".

    Args:
        dim: The size of each node.

    Example:
        >>> import torch
        >>> from rgl.graphs import AttentionPooling
        >>> pooled, weights, present = AttentionPooling(8)(torch.randn(3, 8), torch.tensor([0, 0, 2]), num_graphs=3)
        >>> pooled.shape, present.tolist()
        (torch.Size([3, 8]), [True, False, True])
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.score = nn.Linear(dim, 1, bias=False)
        self.null = nn.Parameter(torch.empty(dim))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new weights."""
        self.score.reset_parameters()
        nn.init.normal_(self.null, std=0.1)

    def forward(self, nodes: Tensor, graph: Tensor, num_graphs: int) -> tuple[Tensor, Tensor, Tensor]:
        """Pool each graph's nodes.

        Args:
            nodes: [N, dim].
            graph: [N], each node's graph, in any order: a PyG `batch` vector.
            num_graphs: The number of graphs, including those with no node.

        Returns:
            The pooled vectors [num_graphs, dim] and the weights [N], in single precision at least, and whether each
            graph has a node [num_graphs].
        """
        wide = torch.promote_types(nodes.dtype, torch.float32)
        scores = self.score(nodes).squeeze(1).to(wide)
        highest = scores.new_full((num_graphs,), -torch.inf).scatter_reduce_(0, graph, scores.detach(), "amax")
        shares = (scores - highest.index_select(0, graph)).exp()
        totals = shares.new_zeros(num_graphs).index_add_(0, graph, shares)
        weights = shares / totals.index_select(0, graph)
        sums = weights.new_zeros(num_graphs, nodes.size(1)).index_add_(0, graph, weights.unsqueeze(1) * nodes)
        present = totals != 0  # True for NaN too, which the null vector must not hide.
        return torch.where(present.unsqueeze(1), sums, self.null), weights, present
