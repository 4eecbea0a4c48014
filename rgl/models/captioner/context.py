"""The context generator (RGL §3.3.2)."""

import torch
from torch import Tensor, nn

from rgl.models.captioner.config import ModelConfig
from rgl.models.captioner.regions import normalize

ContextState = tuple[Tensor, Tensor]
"""The context LSTM's hidden and cell state, a row a paragraph."""


class ContextGenerator(nn.Module):
    """x₀ = INI([LSTM_c(h², h_c), ũ]) (Eq. 8). With neither a context LSTM nor a graph, x₀ stays zero.

    The context is normalised, as ũ is: an LSTM's output starts so small that the decoder would long overlook it.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.lstm = nn.LSTMCell(config.hidden, config.hidden) if config.context else None
        self.from_context = nn.Linear(config.hidden, config.word_dim, bias=False) if config.context else None
        has_graph = config.graph.kind != "none"
        self.from_graph = nn.Linear(3 * config.graph.dim, config.word_dim, bias=False) if has_graph else None
        self.bias = nn.Parameter(torch.zeros(config.word_dim))

    def advance(self, last_h2: Tensor, context: ContextState | None) -> ContextState:
        """Read the sentences just written."""
        assert self.lstm is not None
        return self.lstm(last_h2, context)

    def forward(self, sentences: int, context: ContextState | None, pooled: Tensor | None) -> Tensor:
        """x₀ [sentences, word_dim], from the context (None stands for zero) and the graph vectors [sentences, 3, U]."""
        total = self.bias.expand(sentences, -1)
        if context is not None and self.from_context is not None:
            total = total + self.from_context(normalize(context[0]))
        if pooled is not None and self.from_graph is not None:
            total = total + self.from_graph(pooled.flatten(1))
        return total.relu()
