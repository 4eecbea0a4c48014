"""Pooling a graph's nodes into one vector."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import Aggregation
from torch_geometric.utils import degree, softmax


class RowSum(Aggregation):
    """Sums rows [N, dim] by `index`. It uses `index_add`, which on the CPU is quicker than PyG's `scatter_add`."""

    def forward(self, x: Tensor, index: Tensor, ptr: Tensor | None = None, dim_size: int = 0, dim: int = -2) -> Tensor:
        return x.new_zeros(dim_size, x.size(1)).index_add_(0, index, x)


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
        self.sum = RowSum()
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new weights."""
        self.score.reset_parameters()
        nn.init.normal_(self.null, std=0.1)

    def forward(
        self, nodes: Tensor, graph: Tensor, num_graphs: int, confidence: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Pool each graph's nodes.

        Args:
            nodes: [N, dim].
            graph: [N], each node's graph, in any order: a PyG `batch` vector.
            num_graphs: The number of graphs, including those with no node.
            confidence: [N], in 0-1. It multiplies each node's weight, before the weights are made to add up to 1.

        Returns:
            The pooled vectors [num_graphs, dim] and the weights [N], in single precision at least, and whether each
            graph has a node [num_graphs].
        """
        logits = self.score(nodes).squeeze(1).to(torch.promote_types(nodes.dtype, torch.float32))
        if confidence is not None:
            logits = logits + confidence.to(logits.dtype).clamp(min=1e-12).log()
        weights = softmax(logits, graph, num_nodes=num_graphs)
        sums = self.sum(weights.unsqueeze(1) * nodes, graph, dim_size=num_graphs)
        present = degree(graph, num_graphs) > 0
        return torch.where(present.unsqueeze(1), sums, self.null), weights, present
