"""The visual-language mapping and its loss: Eq. 4."""

from typing import Literal

import torch
from torch import Tensor, nn

from rgl.core.errors import InputError


class VisualLanguageMapping(nn.Module):
    r"""The perceptron that takes a frame graph's nodes into the space of language graphs (Zhang et al. 2020,
    section 3.2.3). `mapping_loss` trains it.

    .. math::
        \tilde u = W_2 \, \mathrm{ReLU}(W_1 u + b_1) + b_2

    Args:
        dim: The size of each node.
        hidden_dim: The size of the hidden layer; `dim` if none is given.

    Example:
        >>> import torch
        >>> from rgl.graphs import VisualLanguageMapping
        >>> VisualLanguageMapping(8)(torch.randn(3, 8)).shape
        torch.Size([3, 8])
    """

    def __init__(self, dim: int, hidden_dim: int | None = None) -> None:
        super().__init__()
        self.hidden = nn.Linear(dim, hidden_dim or dim)
        self.output = nn.Linear(hidden_dim or dim, dim)

    def reset_parameters(self) -> None:
        """Draw new weights."""
        self.hidden.reset_parameters()
        self.output.reset_parameters()

    def forward(self, nodes: Tensor) -> Tensor:
        """Map nodes into the space of language graphs.

        Args:
            nodes: [..., dim].

        Returns:
            [..., dim].
        """
        return self.output(self.hidden(nodes).relu())


def mapping_loss(
    mapped: Tensor, language: Tensor, present: Tensor, reduction: Literal["mean", "none"] = "mean"
) -> Tensor:
    r"""Eq. 4, :math:`L(M) = \mathrm{MSE}(\tilde u^F, u^L)`, over the node types that each sentence has.

    A frame graph and a sentence's graph have different nodes, so the error is taken between their pooled vectors.

    Args:
        mapped: [graphs, 3, dim], `pooled` of the frame graphs.
        language: [graphs, 3, dim], `pooled` of the language graphs. It is the target, and gets no gradient.
        present: [graphs, 3], `present` of the language graphs.
        reduction: "mean" or "none".

    Returns:
        With "mean", the mean over the present vectors, or 0 if there is none. With "none", each vector's error
        [graphs, 3], which is 0 where it is absent.

    Example:
        >>> import torch
        >>> from rgl.graphs import mapping_loss
        >>> mapping_loss(torch.zeros(1, 3, 8), torch.full((1, 3, 8), 2.0), torch.tensor([[True, False, True]]))
        tensor(4.)
    """
    if reduction not in ("mean", "none"):
        raise InputError(f"reduction is {reduction!r}; give 'mean' or 'none'")
    if mapped.shape != language.shape or mapped.shape[:-1] != present.shape:
        shapes = ", ".join(str(list(tensor.shape)) for tensor in (mapped, language, present))
        raise InputError(f"the shapes are {shapes}; give [graphs, 3, dim] twice, then [graphs, 3]")
    wide = torch.promote_types(mapped.dtype, torch.float32)
    errors = torch.where(present.unsqueeze(-1), mapped.to(wide) - language.detach(), 0.0).square().mean(dim=-1)
    return errors if reduction == "none" else errors.sum() / present.sum().clamp(min=1)
