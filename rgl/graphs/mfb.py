"""Multi-modal factorised bilinear pooling."""

import torch
from torch import Tensor, nn

_EPSILON = 1e-4  # The square root's slope is infinite at zero; this holds it to 100.


class MFB(nn.Module):
    r"""The fusion of "Multi-modal Factorized Bilinear Pooling with Co-Attention Learning for Visual Question
    Answering" (Yu et al. 2017), with which RGL joins a region's features to its label.

    .. math::
        z_i = \sum_{f=1}^{k} (U_{if} x + b_{if}) (V_{if} y + c_{if}), \qquad
        z \leftarrow \mathrm{sign}(z) |z|^{1/2}, \qquad z \leftarrow z / \lVert z \rVert

    Args:
        x_dim: The size of the first input.
        y_dim: The size of the second input.
        out_dim: The size of the output.
        factors: :math:`k`, the rank of each output's bilinear form.
        dropout: The share of the products that is dropped in training.

    Example:
        >>> import torch
        >>> from rgl.graphs import MFB
        >>> MFB(x_dim=768, y_dim=32, out_dim=64)(torch.randn(5, 768), torch.randn(5, 32)).shape
        torch.Size([5, 64])
    """

    def __init__(self, x_dim: int, y_dim: int, out_dim: int, factors: int = 5, dropout: float = 0.0) -> None:
        super().__init__()
        self.out_dim, self.factors = out_dim, factors
        self.from_x = nn.Linear(x_dim, factors * out_dim)
        self.from_y = nn.Linear(y_dim, factors * out_dim)
        self.dropout = nn.Dropout(dropout)

    def reset_parameters(self) -> None:
        """Draw new weights."""
        self.from_x.reset_parameters()
        self.from_y.reset_parameters()

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """Fuse two inputs.

        Args:
            x: [..., x_dim].
            y: [..., y_dim].

        Returns:
            [..., out_dim], of length 1, in single precision at least.
        """
        left, right = self.from_x(x), self.from_y(y)
        wide = torch.promote_types(left.dtype, torch.float32)  # The products overflow half precision.
        products = self.dropout(left.to(wide) * right.to(wide))
        z = products.unflatten(-1, (self.factors, self.out_dim)).sum(dim=-2)
        return nn.functional.normalize(z * (z.abs() + _EPSILON).rsqrt(), dim=-1)
