"""Additive attention's scores, `vector · tanh(key + query)`, for keys that meet many queries.

tanh(x) is 2σ(2x) − 1, and on a CPU the sigmoid is several times as quick. There σ(2k + 2q) is quicker still as
1 / (1 + exp(−2k) exp(−2q)), since the keys' powers serve every word.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

_CACHED_VALUES = 1 << 20
_LARGEST_KEY = 30
"""Where a query's power overflows or vanishes, no key below this can bring tanh back from ±1."""


def _moderate(keys: Tensor) -> bool:
    return all(bound.abs() < _LARGEST_KEY for bound in keys.aminmax())


class Keys:
    """Keys [groups, R, A], for queries [n, Q, A] to the first n groups."""

    def __init__(self, keys: Tensor) -> None:
        self._on_cpu = keys.device.type == "cpu"
        plain = self._on_cpu and keys.dtype == torch.float32 and not torch.is_grad_enabled()
        self._as_powers = plain and _moderate(keys)
        self._keys = ((-2 * keys).exp_() if self._as_powers else keys).unsqueeze(1)

    def scores(self, queries: Tensor, vector: Tensor) -> Tensor:
        """[n, Q, R]."""
        doubled = (2 * vector).expand(len(queries), 1, -1)
        sums = [torch.bmm(doubled[groups], own.flatten(1, 2).mT) for groups, own in self._sigmoids(queries)]
        return torch.cat(sums).view(*queries.shape[:2], -1) - vector.sum().to(queries.dtype)

    def backward(self, queries: Tensor, vector: Tensor, grad: Tensor, key_grad: Tensor) -> tuple[Tensor, Tensor]:
        """The gradients of the queries and of the vector. That of the first n groups' keys is added to `key_grad`."""
        query_grads, weighted, scale = [], [], 4 * vector
        for groups, sigmoids in self._sigmoids(queries):
            weighted.append(grad[groups, :, None] @ sigmoids)
            slopes = sigmoids.addcmul_(sigmoids, sigmoids, value=-1).mul_(scale)
            query_grads.append(grad[groups, :, None] @ slopes)
            for own, own_grad in zip(slopes.unbind(1), grad[groups].unbind(1), strict=True):
                key_grad[groups].addcmul_(own, own_grad[..., None])
        return torch.cat(query_grads).squeeze(2), 2 * torch.cat(weighted).sum((0, 1, 2)) - grad.sum()

    def _sigmoids(self, queries: Tensor) -> Iterator[tuple[slice, Tensor]]:
        """σ(2 key + 2 query), [groups, Q, R, A]. A CPU takes as many groups at a time as fit in its cache."""
        count, width = queries.shape[:2]
        step = max(_CACHED_VALUES // (width * self._keys.shape[1:].numel()), 1) if self._on_cpu else count
        terms = ((-2 * queries).exp_() if self._as_powers else 2 * queries).unsqueeze(2)
        for first in range(0, count, step):
            groups = slice(first, min(first + step, count))
            if self._as_powers:
                yield groups, torch.addcmul(terms.new_ones(()), self._keys[groups], terms[groups]).reciprocal_()
            else:
                yield groups, torch.add(terms[groups], self._keys[groups], alpha=2).sigmoid_()
