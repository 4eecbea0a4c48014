"""A name against its rivals for the same region: where a dog explains a region better than a wolf, there is no wolf."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from rgl.models.grounder.query import Node
from rgl.models.grounder.tensors import Frame

CUES = 12


@dataclass(frozen=True)
class RivalNames:
    """The names that a region could have.

    Attributes:
        words: The names.
        vectors: [names, E], their text vectors.
        alike: For any name, a mask [names] of those that could be said of the same thing, and so are no rivals.
    """

    words: Sequence[str]
    vectors: Tensor
    alike: Callable[[str], Tensor]

    def cues(self, frame: Frame, node: Node, vector: Tensor, regions: Tensor, known: bool) -> Tensor:
        """[K, CUES], for a node's text vector [E] and some of the frame's regions [K]."""
        weights, biases, alike = frame.weights[regions], frame.biases[regions], self.alike(node.name)
        named, logits = weights @ vector + biases, weights @ self.vectors.T + biases[:, None]
        rivals = logits.masked_fill(alike, -torch.inf)
        best, winners = rivals.max(1)
        kin = torch.cat([logits.masked_fill(~alike, -torch.inf), named[:, None]], dim=1).logsumexp(1)
        centre = self.vectors.mean(0)
        spread = functional.normalize(vector - centre, dim=0)
        cues = (
            named / 2 + 2,
            (named - best) / 2 + 1,
            (kin - rivals.logsumexp(1)) / 2 + 1,
            (kin - named) / 2,
            (rivals > named[:, None]).sum(1).log1p() / 2 - 1,
            4 * functional.normalize(self.vectors[winners] - centre) @ spread - 1,
            4 * functional.normalize(logits.softmax(1) @ self.vectors - centre) @ spread - 1,
            8 * (vector - centre).norm() - 3,  # General words lie near the centre, and never win a region.
            alike.sum().log1p() / 2,
            *named.new_tensor([known, node.plural, node.animate]),
        )
        return torch.stack(torch.broadcast_tensors(*cues), dim=1)


class RivalScorer(nn.Sequential):
    """From a node's cues, and the grounder's logit that it is there, to the logarithm of a factor on its odds."""

    def __init__(self) -> None:
        super().__init__(nn.Linear(CUES + 1, 24), nn.GELU(), nn.Linear(24, 1), nn.Flatten(-2))

    def corrected(self, cues: Tensor, logits: Tensor) -> Tensor:
        """[O], for cues [O, CUES] and the grounder's logits [O]."""
        return logits + self(torch.cat([cues, logits[:, None] / 3], dim=1))
