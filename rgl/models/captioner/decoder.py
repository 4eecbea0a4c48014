"""The sentence generator: a two-layer LSTM with the selection mechanism (RGL §3.3.1)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from rgl.core.batch import MEDIA
from rgl.models.captioner.attention import Attention, Memory
from rgl.models.captioner.config import ModelConfig
from rgl.models.captioner.lexical import DetectorWords, FrameWords

REGIONS, FRAMES, GRAPH = "regions", "frames", "graph"


class State(NamedTuple):
    """Both LSTMs' hidden and cell states, [rows, hidden] each, and what v̄ᵍ and the style add to the first's gates."""

    h1: Tensor
    c1: Tensor
    h2: Tensor
    c2: Tensor
    summary: Tensor


class DecoderStep(NamedTuple):
    """One word's outcome.

    Attributes:
        output: What `Decoder.logits` reads: h², and after it the attended `Evidence.embeddings`, if there are any.
        attention: [rows, R], the region scores before their softmax.
        selection: [rows, 2], s_r and s_sg.
    """

    state: State
    output: Tensor
    attention: Tensor
    selection: Tensor


@dataclass(frozen=True)
class Evidence:
    """What a round's n sentences are written from.

    Attributes:
        start: [n, word_dim], x₀ of Eq. 8, which stands before the first word.
        summary: [n, hidden], v̄ᵍ; None with no visual input.
        memories: What each attention looks at.
        embeddings: [n, R, E], the regions in a text space, for `DetectorWords`; or the frames, for `FrameWords`.
        styles: [n], the style of each, for a model that has styles.
    """

    start: Tensor
    summary: Tensor | None
    memories: Mapping[str, Memory]
    embeddings: Tensor | None = None
    styles: Tensor | None = None


def lstm_update(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """An LSTM's new hidden and cell state, from its gates in PyTorch's order."""
    enter, forget, candidate, leave = gates.chunk(4, dim=-1)
    cell = forget.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
    return leave.sigmoid() * cell.tanh(), cell


class SourceSelection(nn.Module):
    """How much to take from the regions and from the graph: a softmax over a score for each attended vector."""

    def __init__(self, hidden: int, graph_dim: int, dim: int) -> None:
        super().__init__()
        self.query = nn.Linear(hidden, dim, bias=False)
        self.regions = nn.Linear(hidden, dim, bias=False)
        self.graph = nn.Linear(graph_dim, dim, bias=False)
        self.bias = nn.Parameter(torch.zeros(2, dim))
        self.vector = nn.Parameter(torch.empty(dim).uniform_(-(dim**-0.5), dim**-0.5))

    def forward(self, h1: Tensor, regions: Tensor, graph: Tensor) -> Tensor:
        """s_r and s_sg [rows, 2], from h¹ and the attended vectors r̂ and û."""
        candidates = torch.stack([self.regions(regions), self.graph(graph)], dim=1)
        return ((candidates + self.query(h1)[:, None] + self.bias).tanh() @ self.vector).softmax(-1)


class NodeReadout(nn.Module):
    """Adds the attended node to h², as far as a gate lets it.

    Labels and the output layer's rows start in one space, so a node favours its own word before any training.
    """

    def __init__(self, hidden: int, graph_dim: int) -> None:
        super().__init__()
        self.gate, self.project = nn.Linear(hidden, 1), nn.Linear(graph_dim, hidden, bias=False)
        nn.init.eye_(self.project.weight)

    def forward(self, h2: Tensor, node: Tensor) -> Tensor:
        """[rows, hidden] and [rows, graph_dim] to [rows, hidden]."""
        return h2 + self.gate(h2).sigmoid() * self.project(node)


class Decoder(nn.Module):
    """Eq. 5-7. A call is one step, which teacher forcing and every search share.

    An LSTM's matrix is kept as a block for each of its inputs. Blocks whose input is known beforehand are applied
    outside the word loop, and a decoder trained on text alone loads into one that sees.

    Args:
        sources: The size of each thing to attend to: REGIONS, FRAMES, GRAPH.
        text_dim: The size of the text embeddings, for `DetectorWords` or `FrameWords`; 0 for none.
    """

    def __init__(self, config: ModelConfig, words: int, sources: Mapping[str, int], text_dim: int = 0) -> None:
        super().__init__()
        hidden, gates = config.hidden, 4 * config.hidden
        self.embed = nn.Embedding(words, config.word_dim)
        self.first_word = nn.Linear(config.word_dim, gates)
        self.first_summary = nn.Linear(hidden, gates, bias=False) if REGIONS in sources else None
        self.first_states = nn.Linear(2 * hidden, gates, bias=False)
        self.attentions = nn.ModuleDict({k: Attention(dim, hidden, config.attention_dim) for k, dim in sources.items()})
        selects = REGIONS in sources and GRAPH in sources
        self.selection = SourceSelection(hidden, sources[GRAPH], config.attention_dim) if selects else None
        self.second_states = nn.Linear(2 * hidden, gates)
        self.second_sources = nn.ModuleDict({k: nn.Linear(dim, gates, bias=False) for k, dim in sources.items()})
        self.output = nn.Linear(hidden, words)
        self.detector_words = DetectorWords(hidden, words, text_dim) if text_dim and config.detector_words else None
        self.frame_words = FrameWords(hidden, words, text_dim) if text_dim and config.frame_words else None
        self.dropout = nn.Dropout(config.dropout)
        self.readout = NodeReadout(hidden, sources[GRAPH]) if config.text_first else None
        self.styles = nn.Embedding(MEDIA + len(config.styles), gates) if config.text_first else None
        self._text_first = config.text_first
        if config.text_first:  # What is seen starts as no change to what text has taught.
            seen = [layer for name, layer in self.second_sources.items() if name != GRAPH]
            for layer in filter(None, (self.styles, self.first_summary, *seen)):
                nn.init.zeros_(layer.get_parameter("weight"))
            if self.selection is not None:
                nn.init.zeros_(self.selection.vector)
        with torch.no_grad():  # Forget gates start open, so that x₀ reaches the end of a sentence.
            self.first_word.bias[hidden : 2 * hidden] = 1
            self.second_states.bias[hidden : 2 * hidden] = 1

    def attention(self, source: str) -> Attention:
        """The attention over one source."""
        attention = self.attentions[source]
        assert isinstance(attention, Attention)
        return attention

    def word_gates(self, inputs: Tensor) -> Tensor:
        """What word embeddings add to the first LSTM's gates."""
        return self.first_word(self.dropout(inputs))

    def begin(self, evidence: Evidence, width: int = 1) -> State:
        """The state before the first word, with `width` consecutive rows for each sentence."""
        zeros = self.output.weight.new_zeros(len(evidence.start), self.output.in_features)
        summary = zeros[:, :1]
        if self.first_summary is not None and evidence.summary is not None:
            summary = self.first_summary(evidence.summary)
        if self.styles is not None:
            summary = summary + self.styles(evidence.styles)
        return State(*(part.repeat_interleave(width, dim=0) for part in (zeros, zeros, zeros, zeros, summary)))

    def forward(self, word_gates: Tensor, state: State, evidence: Evidence, width: int = 1) -> DecoderStep:
        """Read a word. With fewer rows than the state has, the sentences at its end are over and are dropped."""
        rows = len(word_gates)
        h1, c1, h2, c2, summary = state if rows == len(state.h1) else (part[:rows] for part in state)
        h1, c1 = lstm_update(word_gates + self.first_states(torch.cat([h1, h2], dim=-1)) + summary, c1)  # Eq. 5

        attended, scores = {}, {}
        for name, memory in evidence.memories.items():
            vectors, logits = self.attention(name)(h1.unflatten(0, (-1, width)), memory)
            attended[name], scores[name] = vectors.flatten(0, 1), logits.flatten(0, 1)
        selection = h1.new_zeros(rows, 0)
        if self.selection is not None and REGIONS in attended:
            selection = self.selection(h1, attended[REGIONS], attended[GRAPH])
            # Text teaches the decoder a graph at full strength. If even shares halved it, the graph would take all.
            shares = 2 * selection if self._text_first else selection
            attended[REGIONS] = shares[:, :1] * attended[REGIONS]
            attended[GRAPH] = shares[:, 1:] * attended[GRAPH]

        gates = self.second_states(torch.cat([h1, h2], dim=-1))  # Eq. 6
        for name, vector in attended.items():
            gates = gates + self.second_sources[name](vector)
        h2, c2 = lstm_update(gates, c2)
        output = h2 if self.readout is None else self.readout(h2, attended[GRAPH])
        if evidence.embeddings is not None:
            weights = scores[REGIONS if self.frame_words is None else FRAMES].softmax(-1)
            embedded = weights.unflatten(0, (-1, width)) @ evidence.embeddings[: rows // width]
            output = torch.cat([output, embedded.flatten(0, 1).to(h2.dtype)], dim=-1)
        return DecoderStep(
            State(h1, c1, h2, c2, summary), output, scores.get(REGIONS, h1.new_zeros(rows, 0)), selection
        )

    def h2(self, outputs: Tensor) -> Tensor:
        """The second LSTM's part of steps' outputs."""
        return outputs[..., : self.output.in_features]

    def logits(self, outputs: Tensor) -> Tensor:
        """Eq. 7, before its softmax."""
        scorer = self.detector_words or self.frame_words
        if scorer is None or outputs.shape[-1] == self.output.in_features:  # Nothing was seen.
            return self.output(self.dropout(outputs))
        h2 = self.h2(outputs)
        return self.output(self.dropout(h2)) + scorer(h2, outputs[..., h2.shape[-1] :])
