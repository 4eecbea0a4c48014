"""The frame features' encoders: the Bi-GRU of GVD §4.2, and the global feature of RGL Eq. 5."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from rgl.core.batch import POSITION_DIM
from rgl.core.ragged import Ragged
from rgl.models.captioner.config import ModelConfig
from rgl.models.captioner.regions import FeatureNoise, Standardizer, embedding, normalize

_POSITION_EMBEDDING = 50


class GlobalEncoder(nn.Module):
    """v̄ᵍ: the segment's mean frame feature and its position in the video."""

    def __init__(self, config: ModelConfig, feature_dim: int) -> None:
        super().__init__()
        self.standardize, self.noise = Standardizer(feature_dim), FeatureNoise(config.feature_noise)
        self.position = embedding(POSITION_DIM, _POSITION_EMBEDDING, 0.0)
        self.project = embedding(feature_dim + _POSITION_EMBEDDING, config.hidden, config.dropout)

    def forward(self, summary: Tensor, position: Tensor) -> Tensor:
        """[S, Dt] and [S, 4] to [S, hidden]."""
        summary = self.noise(normalize(self.standardize(summary)))
        return self.project(torch.cat([summary, self.position(position.to(summary.dtype))], dim=-1))


class TemporalEncoder(nn.Module):
    """Embeds the frame features, and runs a Bi-GRU over each sequence. A photo's grid cells are only embedded."""

    def __init__(self, config: ModelConfig, feature_dim: int, recurrent: bool) -> None:
        super().__init__()
        self.noise = FeatureNoise(config.feature_noise)
        self.embed = embedding(feature_dim, config.hidden, config.dropout)
        layers = config.temporal.layers
        self.gru = nn.GRU(config.hidden, config.hidden // 2, layers, bidirectional=True) if recurrent else None

    def forward(self, rows: Tensor, sequences: Ragged) -> Tensor:
        """[rows, Dt] to [rows, hidden]."""
        rows = self.embed(self.noise(normalize(rows)))
        if self.gru is None:
            return rows
        packed = pack_padded_sequence(sequences.pad(rows), list(sequences.sizes), True, enforce_sorted=False)
        return sequences.unpad(pad_packed_sequence(self.gru(packed)[0], batch_first=True)[0])
