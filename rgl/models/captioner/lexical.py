"""Ways to tie what is seen to the words, which neither paper has. With few photos, they teach the decoder more."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rgl.core.batch import END, UNKNOWN

_COMMON = 0.011
_MOST_AXES = 256


class ConceptHead(nn.Module):
    """Names a segment's words, in no order, from its global feature. It serves only as a loss."""

    counted: Tensor

    def __init__(self, hidden: int, words: int) -> None:
        super().__init__()
        self.output = nn.Linear(hidden, words)
        self.register_buffer("counted", torch.ones(words))

    @torch.no_grad()
    def fit(self, shares: Tensor) -> None:
        """Start from each word's share of the training text. The commonest words are left out of the loss."""
        self.output.bias.copy_(shares.log())
        self.counted.copy_(shares <= shares.quantile(0.99).clamp(min=_COMMON))  # In a small vocabulary, all are common.
        self.counted[[END, UNKNOWN]] = 0

    def forward(self, summary: Tensor, segments: Tensor, ids: Tensor) -> Tensor:
        """−Σ log p(word | v̄ᵍ), for `summary` [S, hidden], and sentences `ids` [B, T] of these `segments` [B]."""
        log_shares = self.output(summary).float().log_softmax(-1).index_select(0, segments)
        return -(log_shares.gather(1, ids) * self.counted[ids]).sum()


class DetectorWords(nn.Module):
    """Adds to each word's logit how well the detector finds that word to fit the attended regions.

    An open-vocabulary detector embeds regions and words in one space, and so knows words that few captions have.
    """

    vectors: Tensor
    centre: Tensor

    def __init__(self, hidden: int, words: int, dim: int) -> None:
        super().__init__()
        self.gate = nn.Linear(hidden, 1)
        self.trust = nn.Parameter(torch.ones(words))
        self.register_buffer("vectors", torch.zeros(words, dim))
        self.register_buffer("centre", torch.zeros(dim))

    def fit(self, words: Tensor, regions: Tensor) -> None:
        """Take the detector's embeddings of all `words` and of some `regions`, so that their products vary by 1."""
        words = words - words.mean(0)
        words[[END, UNKNOWN]] = 0
        self.centre.copy_(regions.mean(0))
        self.vectors.copy_(words / ((regions - self.centre) @ words.T).std().clamp(min=1e-6))

    def extend(self, earlier: "DetectorWords", known: slice, words: Tensor) -> None:
        """Take an earlier vocabulary's vectors, and add new words on their scale.

        `words` has the detector's embeddings of the `known` words of that vocabulary, and then of all new words.
        """
        theirs, count = earlier.vectors[known], len(earlier.vectors)
        old, new = words[: len(theirs)], words[len(theirs) :]
        scale = (theirs - theirs.mean(0)).norm() / (old - old.mean(0)).norm().clamp(min=1e-6)
        self.vectors[:count], self.vectors[count:] = earlier.vectors, (new - old.mean(0)) * scale + theirs.mean(0)

    def forward(self, h2: Tensor, attended: Tensor) -> Tensor:
        """[rows, words], from the attention's mean of the regions' embeddings, [rows, dim]."""
        return functional.linear((attended - self.centre) * self.gate(h2).sigmoid(), self.vectors) * self.trust


class FrameWords(DetectorWords):
    """The same for the attended frames, with a frame encoder that embeds frames and words in one space.

    It keeps only the axes along which the words differ most, which makes the product a third as costly for SigLIP.
    """

    axes: Tensor

    def __init__(self, hidden: int, words: int, dim: int) -> None:
        super().__init__(hidden, words, min(dim, _MOST_AXES))
        self.register_buffer("axes", torch.zeros(dim, len(self.centre)))

    def embed(self, frames: Tensor) -> Tensor:
        """Frame features [rows, Dt], in any precision, on the axes."""
        return functional.normalize(frames.to(self.axes.dtype), dim=-1) @ self.axes

    def fit(self, words: Tensor, regions: Tensor) -> None:
        """Take the encoder's embeddings of all `words`, and in place of `regions` the features of some frames."""
        self.axes.copy_(torch.linalg.eigh(words.T.cov()).eigenvectors[:, -len(self.centre) :])
        super().fit(words @ self.axes, self.embed(regions))

    def extend(self, earlier: DetectorWords, known: slice, words: Tensor) -> None:
        """As for `DetectorWords`, on the earlier model's axes."""
        super().extend(earlier, known, words @ earlier.get_buffer("axes"))
