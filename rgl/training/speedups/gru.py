"""A Bi-GRU for CPUs, where PyTorch's own builds a full-size gradient of the weights and the inputs at every step."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence

from rgl.training.speedups.operand import SharedMatrices


def run_gru(gru: nn.GRU, packed: PackedSequence) -> tuple[PackedSequence, None]:
    """The bidirectional `gru`'s outputs, without its final state. Both directions take a step in one product."""
    rows, sizes = packed.data, packed.batch_sizes
    live = torch.arange(int(sizes[0])) < sizes[:, None]
    step, sequence = live.nonzero().T
    reverse = (sizes.cumsum(0) - sizes)[live.sum(0)[sequence] - 1 - step] + sequence
    for layer in range(gru.num_layers):
        input_weights, input_biases, weights, biases = (
            [getattr(gru, f"{kind}_l{layer}{way}") for way in ("", "_reverse")]
            for kind in ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
        )
        inputs = torch.stack(list(map(functional.linear, (rows, rows[reverse]), input_weights, input_biases)))
        onward, back = _recur(inputs.float() if inputs.itemsize < 4 else inputs, weights, biases, sizes.tolist())
        rows = torch.cat([onward, back[reverse]], dim=1)
    return packed._replace(data=rows), None


def _recur(inputs: Tensor, weights: list[Tensor], biases: list[Tensor], sizes: list[int]) -> Tensor:
    """From the inputs' part of the gates [2, N, 3H] to the states [2, N, H]. Step t has the next `sizes[t]` rows."""
    product, bias, dim = SharedMatrices(torch.stack(weights).mT), torch.stack(biases)[:, None], weights[0].shape[1]
    state, states = inputs.new_zeros(2, sizes[0], dim), []
    for own in inputs.split(sizes, dim=1):
        if own.shape[1] < state.shape[1]:
            state = state[:, : own.shape[1]]
        gates, new = own.split(2 * dim, dim=-1)
        recalled_gates, recalled = (product(state) + bias).split(2 * dim, dim=-1)
        reset, update = (gates + recalled_gates).sigmoid().chunk(2, dim=-1)
        states.append(state := torch.lerp(torch.addcmul(new, reset, recalled).tanh(), state, update))
    return torch.cat(states, dim=1)
