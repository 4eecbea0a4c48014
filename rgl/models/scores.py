"""Additive attention's scores, `vector · tanh(key + query)`, for keys that meet many queries.

tanh(x) is 2σ(2x) − 1, and on a CPU the sigmoid is several times as quick. There σ(2k + 2q) is quicker still as
1 / (1 + exp(−2k) exp(−2q)), since the keys' powers serve every word.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

LEAST_AS_POWERS = 50_000
_CACHED_VALUES = 1 << 20
_LARGEST_KEY = 30
"""Where a query's power overflows or vanishes, no key below this can bring tanh back from ±1."""


class Keys:
    """Keys [groups, R, A], for queries [n, Q, A] to the first n groups."""

    def __init__(self, keys: Tensor) -> None:
        suits = keys.device.type == "cpu" and keys.dtype == torch.float32 and keys.numel() >= LEAST_AS_POWERS
        self._as_powers = suits and not torch.is_grad_enabled() and max(map(abs, keys.aminmax())) < _LARGEST_KEY
        self._keys = ((-2 * keys).exp_() if self._as_powers else keys).unsqueeze(1)

    def scores(self, queries: Tensor, vector: Tensor) -> Tensor:
        """[n, Q, R]."""
        if not self._as_powers:
            ((_, sigmoids),) = self._sigmoids(queries)
            return sigmoids @ (2 * vector) - vector.sum().to(queries.dtype)
        doubled = (2 * vector).expand(len(queries), 1, -1)
        sums = [torch.bmm(doubled[groups], own.flatten(1, 2).mT) for groups, own in self._sigmoids(queries)]
        return torch.cat(sums).view(*queries.shape[:2], -1) - vector.sum()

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
        """σ(2 key + 2 query), [groups, Q, R, A]. Powers are taken as many groups at a time as fit in the cache."""
        count, width = queries.shape[:2]
        keys = self._keys if count == len(self._keys) else self._keys[:count]
        if not self._as_powers:
            yield slice(None), torch.add(2 * queries.unsqueeze(2), keys, alpha=2).sigmoid_()
            return
        powers, step = (-2 * queries).exp_().unsqueeze(2), max(_CACHED_VALUES // (width * keys[0].numel()), 1)
        for first in range(0, count, step):
            groups = slice(first, first + step)
            yield groups, torch.addcmul(powers.new_ones(()), keys[groups], powers[groups]).reciprocal_()
