"""The frequency bias of MOTIFS: how often each predicate joins two labels."""

import torch
from torch import Tensor, nn

_BACKOFF_WEIGHT = 4.0


class FrequencyBias(nn.Module):
    """log P(predicate | subject's label, object's label), with predicate 0 for no relation, times a learned weight.

    Only the pairs of labels that were seen are kept: a full table for 1,600 labels would take gigabytes. A rare pair
    backs off to what each of its labels does alone.

    Args:
        labels: The number of labels.
        predicates: The number of predicates, no relation included.
        cells: [M, 3]: subject, object and predicate. Rows may repeat.
        counts: [M].
    """

    cells: Tensor
    counts: Tensor
    pairs: Tensor
    table: Tensor
    as_subject: Tensor
    as_object: Tensor

    def __init__(self, labels: int, predicates: int, cells: Tensor, counts: Tensor) -> None:
        super().__init__()
        self.labels = labels
        self.weight = nn.Parameter(torch.ones(()))
        keys, rows = ((cells[:, 0] * labels + cells[:, 1]) * predicates + cells[:, 2]).unique(return_inverse=True)
        counts = torch.zeros(len(keys)).index_add_(0, rows, counts)
        pair, predicate = keys // predicates, keys % predicates
        self.register_buffer("cells", torch.stack([pair // labels, pair % labels, predicate], dim=1))
        self.register_buffer("counts", counts)

        def summed(size: int, row: Tensor) -> Tensor:
            return torch.zeros(size, predicates).index_put_((row, predicate), counts, accumulate=True)

        # The last pair is past all real ones and has no counts, so that a search always lands on a row.
        pairs, rows = torch.cat([pair, torch.tensor([labels**2])]).unique(return_inverse=True)
        self.register_buffer("pairs", pairs, persistent=False)
        self.register_buffer("table", summed(len(pairs), rows[:-1]), persistent=False)
        self.register_buffer("as_subject", summed(labels, pair // labels), persistent=False)
        self.register_buffer("as_object", summed(labels, pair % labels), persistent=False)

    def forward(self, subjects: Tensor, objects: Tensor, left_out: Tensor | None = None) -> Tensor:
        """[pairs] labels -> [pairs, predicates].

        In training, `left_out` holds the counts that each pair's frame gave it. They are taken off, or the bias would
        give away the answer for rare labels, and the network would learn to trust it too far.
        """
        keys = subjects * self.labels + objects
        rows = torch.searchsorted(self.pairs, keys)
        seen = self.table[rows] * (self.pairs[rows] == keys)[:, None]
        overall = self.as_subject.sum(dim=0) + 1
        overall = overall / overall.sum()

        def smoothed(counts: Tensor, backoff: Tensor) -> Tensor:
            counts = (counts if left_out is None else (counts - left_out).clamp(min=0)) + _BACKOFF_WEIGHT * backoff
            return counts / counts.sum(dim=1, keepdim=True)

        alone = smoothed(self.as_subject[subjects], overall) * smoothed(self.as_object[objects], overall) / overall
        return self.weight * smoothed(seen, alone / alone.sum(dim=1, keepdim=True)).log()
