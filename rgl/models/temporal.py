"""The frame features' encoders: the Bi-GRU of GVD §4.2, and the global feature of RGL Eq. 5."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from rgl.core.batch import POSITION_DIM
from rgl.core.ragged import Ragged
from rgl.models.config import ModelConfig
from rgl.models.regions import Standardizer, embedding, normalize
from rgl.models.reuse import reused

_POSITION_EMBEDDING = 50


class GlobalEncoder(nn.Module):
    """v̄ᵍ: the segment's mean frame feature and its position in the video."""

    def __init__(self, config: ModelConfig, feature_dim: int) -> None:
        super().__init__()
        self.standardize = Standardizer(feature_dim)
        self.position = embedding(POSITION_DIM, _POSITION_EMBEDDING, 0.0)
        self.project = embedding(feature_dim + _POSITION_EMBEDDING, config.hidden, config.dropout)

    def forward(self, summary: Tensor, position: Tensor) -> Tensor:
        """[S, Dt] and [S, 4] to [S, hidden]."""
        return self.project(torch.cat([normalize(self.standardize(summary)), self.position(position)], dim=-1))


class TemporalEncoder(nn.Module):
    """Embeds the frame features, and runs a Bi-GRU over each sequence. A photo's grid cells are only embedded."""

    def __init__(self, config: ModelConfig, feature_dim: int, recurrent: bool) -> None:
        super().__init__()
        self.embed = embedding(feature_dim, config.hidden, config.dropout)
        layers = config.temporal.layers
        self.gru = nn.GRU(config.hidden, config.hidden // 2, layers, bidirectional=True) if recurrent else None

    def forward(self, rows: Tensor, sequences: Ragged) -> Tensor:
        """[rows, Dt] to [rows, hidden]."""
        rows = self.embed(normalize(rows))
        if self.gru is None:
            return rows
        packed = pack_padded_sequence(sequences.pad(rows), list(sequences.sizes), True, enforce_sorted=False)
        if rows.device.type == "cpu":
            packed = packed._replace(data=_run_gru(self.gru, packed.data, packed.batch_sizes.tolist()))
        else:
            packed = self.gru(packed)[0]
        return sequences.unpad(pad_packed_sequence(packed, batch_first=True)[0])


def _run_gru(gru: nn.GRU, rows: Tensor, sizes: list[int]) -> Tensor:
    """`gru` on packed rows. PyTorch's CPU code builds a full-size gradient of the weights and inputs at every step."""
    for layer in range(gru.num_layers):
        rows = torch.cat([_run_direction(gru, f"l{layer}{way}", rows, sizes) for way in ("", "_reverse")], dim=-1)
    return rows


def _run_direction(gru: nn.GRU, name: str, rows: Tensor, sizes: list[int]) -> Tensor:
    input_weight, input_bias, weight, bias = (
        getattr(gru, f"{kind}_{name}") for kind in ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
    )
    recur, dim = reused(weight).linear, gru.hidden_size
    way = -1 if name.endswith("reverse") else 1
    hidden, outputs = rows.new_zeros(0, dim), []
    for inputs in nn.functional.linear(rows, input_weight, input_bias).split(sizes)[::way]:
        if len(inputs) != len(hidden):  # Sequences end going forwards, and begin going backwards.
            hidden = nn.functional.pad(hidden, (0, 0, 0, len(inputs) - len(hidden)))
        input_gates, input_new = inputs.split(2 * dim, dim=-1)
        hidden_gates, hidden_new = (recur(hidden) + bias).split(2 * dim, dim=-1)
        reset, update = (input_gates + hidden_gates).sigmoid().chunk(2, dim=-1)
        new = torch.addcmul(input_new, reset, hidden_new).tanh()
        hidden = torch.addcmul(new, update, hidden - new)
        outputs.append(hidden)
    return torch.cat(outputs[::way])
