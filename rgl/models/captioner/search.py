"""Ways to run the decoder over a round of sentences: teacher forcing, greedy search, sampling and beam search.

No loop here waits for a GPU: lengths come from the host, and a search stops early only on the CPU.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from rgl.core.batch import END, UNKNOWN
from rgl.models.captioner.config import SearchConfig
from rgl.models.captioner.decoder import Decoder, Evidence, State

_BANNED = -1e9
_COMMON = 0.01  # Of the text. Commoner words are mostly its grammar, which favouring some of them would break.
_MANY_SCORES = 100_000  # On a CPU, a random number for each of so many costs more than the decoder's step.


@dataclass(frozen=True)
class Trace:
    """The course of n sentences over T steps. Steps after a sentence's END mean nothing.

    Attributes:
        ids: [n, T], the word of each step, padded with END.
        outputs: [n, T, any], each step's `DecoderStep.output`.
        attention: [n, T, R], the region scores before their softmax.
        selection: [n, T, 2], s_r and s_sg; [n, T, 0] for a model with no selection.
        last: [n, any], the output of each sentence's last step.
    """

    ids: Tensor
    outputs: Tensor
    attention: Tensor
    selection: Tensor
    last: Tensor


def force(decoder: Decoder, evidence: Evidence, ids: Tensor, steps: Sequence[int]) -> Trace:
    """Feed the decoder the sentences `ids` [n, T], longest first. A sentence costs only its own `steps`."""
    count = len(steps)
    live = torch.arange(steps[0])[:, None] < torch.tensor(steps)
    slots = live.flatten().nonzero()[:, 0].to(ids.device)
    words = decoder.embed(ids[:, : steps[0] - 1].T.flatten()[slots[count:] - count])
    inputs = decoder.word_gates(torch.cat([evidence.start.to(words.dtype), words]))

    state, outcomes = decoder.begin(evidence), []
    for gates in inputs.split(live.sum(1).tolist()):
        state, output, attention, selection = decoder(gates, state, evidence)
        outcomes.append((output, attention, selection))

    def unpack(parts: Sequence[Tensor]) -> Tensor:
        rows = torch.cat(list(parts))
        padded = rows.new_zeros(ids.shape[1] * count, rows.shape[1]).index_copy(0, slots, rows)
        return padded.view(ids.shape[1], count, rows.shape[1]).transpose(0, 1)

    outputs, attention, selection = (unpack(parts) for parts in zip(*outcomes, strict=True))
    return Trace(ids, outputs, attention, selection, _at(outputs, torch.tensor(steps, device=ids.device) - 1))


@dataclass(frozen=True)
class Rules:
    """What a search may not write, and what it prefers.

    Attributes:
        dangling: [words], true for a word such as "a" that cannot end a sentence.
        earlier: [n, any], the paragraph's words so far, for the blocking of repeats.
        bonus: [words], what is added to the decoder's logits: see `word_bonus`.
        doubts: [n, words], what each sentence's words lose because its frames do not show them.
    """

    config: SearchConfig
    dangling: Tensor
    earlier: Tensor | None = None
    bonus: Tensor | None = None
    doubts: Tensor | None = None

    def logits(self, decoder: Decoder, outputs: Tensor) -> Tensor:
        """The logits to search by, in float32."""
        logits = decoder.logits(outputs).float()
        return logits if self.bonus is None else logits + self.bonus

    def apply(self, scores: Tensor, written: Tensor) -> Tensor:
        """`scores` [rows, words] for the word after `written` [rows, t], with the forbidden ones far down."""
        if self.doubts is not None:
            scores = scores - self.doubts.repeat_interleave(len(written) // len(self.doubts), dim=0)
        if self.config.block_repeats and self.earlier is not None:
            history = torch.cat([self.earlier.repeat_interleave(len(written) // len(self.earlier), dim=0), written], 1)
            scores = scores.masked_fill(_repeats(history, self.config.block_repeats, scores.shape[1]), _BANNED)
        if self.config.specificity and self.bonus is not None:  # Or a favoured word stutters: "a rocket rocket".
            scores = scores.scatter(1, written, scores.gather(1, written).masked_fill(self.bonus[written] > 0, _BANNED))
        previous = functional.pad(written, (1, 0), value=END)[:, -1]
        return self.restrict(scores, previous, torch.full_like(previous, written.shape[1]))

    def restrict(self, scores: Tensor, previous: Tensor, lengths: Tensor) -> Tensor:
        """The same, but for repeats, after sentences of `lengths` [rows] words that end in `previous`, or in END."""
        unfinished = self.dangling[previous] | (previous == END)
        closed = scores.new_zeros(len(scores)).masked_fill(lengths == self.config.max_words, -torch.inf)
        allowed = scores + closed[:, None]  # Masks of the scores' size would cost more than the output layer.
        allowed[:, UNKNOWN], allowed[:, END] = closed + _BANNED, scores[:, END].masked_fill(unfinished, _BANNED)
        return allowed


def word_bonus(decoder: Decoder, specificity: float, avoided: Sequence[int]) -> Tensor:
    """[words], which favours rare words and rules out the `avoided` ones.

    The likeliest word is a safe one, as the chance of each exact word is small. The output layer's bias starts from
    the words' log frequencies and stays near them, so it tells how much rarer than a common word each one is.
    """
    bonus = specificity * (math.log(_COMMON) - decoder.output.bias.detach().float()).relu()
    bonus[list(avoided)] = _BANNED
    bonus[[END, UNKNOWN]] = 0
    return bonus


def _repeats(history: Tensor, length: int, words: int) -> Tensor:
    """[rows, words], true for a word that would complete a run of `length` words already in `history`."""
    hits = history.new_zeros(len(history), words)
    if history.shape[1] >= length:
        runs = history.unfold(1, length, 1)
        same = (runs[:, :, :-1] == history[:, None, history.shape[1] - length + 1 :]).all(-1)
        hits.scatter_add_(1, runs[:, :, -1], (same & (runs != END).all(-1)).long())
    return hits > 0


def greedy(decoder: Decoder, evidence: Evidence, rules: Rules, *, temperature: float = 0.0) -> Trace:
    """Take the likeliest word at each step, or draw one at a `temperature` above 0."""
    state, inputs, outcomes = decoder.begin(evidence), evidence.start, []
    written = torch.zeros(len(inputs), 0, dtype=torch.long, device=inputs.device)
    over = torch.zeros(len(inputs), dtype=torch.bool, device=inputs.device)
    for _ in range(rules.config.max_words + 1):
        state, output, attention, selection = decoder(decoder.word_gates(inputs), state, evidence)
        outcomes.append((output, attention, selection))
        scores = rules.apply(rules.logits(decoder, output), written)
        words = (_draw(scores, temperature) if temperature else scores.argmax(-1)).masked_fill(over, END)
        written, over = torch.cat([written, words[:, None]], dim=1), words == END
        if _all_on_cpu(over):
            break
        inputs = decoder.embed(words)
    outputs, attention, selection = (torch.stack(parts, dim=1) for parts in zip(*outcomes, strict=True))
    return Trace(written, outputs, attention, selection, _at(outputs, (written != END).sum(1)))


def beam(decoder: Decoder, evidence: Evidence, rules: Rules) -> Trace:
    """Keep the `beam` likeliest unfinished sentences at each step, and return the best that was finished."""
    config, count = rules.config, len(evidence.start)
    width, device = config.beam, evidence.start.device
    state, inputs = decoder.begin(evidence, width), evidence.start.repeat_interleave(width, dim=0)
    written = torch.zeros(count * width, 0, dtype=torch.long, device=device)
    totals = functional.pad(torch.zeros(count, 1, device=device), (0, width - 1), value=-torch.inf)
    first_rows = torch.arange(count, device=device) * width
    best = torch.full((count,), -torch.inf, device=device)
    best_ids = torch.full((count, config.max_words + 1), END, device=device)

    for length in range(1, config.max_words + 2):
        state, output, _, _ = decoder(decoder.word_gates(inputs), state, evidence, width)
        scores = rules.apply(rules.logits(decoder, output).log_softmax(-1), written)
        scores = scores.view(count, width, -1) + totals[..., None]

        ended, row = (scores[..., END] / length**config.length_penalty).max(1)
        ids = functional.pad(written[first_rows + row], (0, config.max_words + 2 - length), value=END)
        best_ids, best = torch.where((ended > best)[:, None], ids, best_ids), torch.maximum(ended, best)

        scores[..., END] = -torch.inf
        totals, choices = scores.flatten(1).topk(width)
        if _all_on_cpu(totals[:, 0] / (config.max_words + 1) ** config.length_penalty <= best):
            break
        rows, words = (first_rows[:, None] + choices // scores.shape[2]).flatten(), choices.flatten() % scores.shape[2]
        state, inputs = State(*(part[rows] for part in state)), decoder.embed(words)
        written = torch.cat([written[rows], words[:, None]], dim=1)

    trace = force(decoder, evidence, best_ids[:, :length], [length] * count)
    last = _at(trace.outputs, (trace.ids != END).sum(1))
    return Trace(trace.ids, trace.outputs, trace.attention, trace.selection, last)


def _draw(scores: Tensor, temperature: float) -> Tensor:
    """A word for each row. Unlike `multinomial`, it checks nothing on the host."""
    if scores.device.type != "cpu" or scores.numel() < _MANY_SCORES:  # The Gumbel trick.
        return (scores - temperature * torch.empty_like(scores).exponential_().log()).argmax(-1)
    totals = (scores / temperature).softmax(-1).cumsum(-1)
    return torch.searchsorted(totals, (1 - torch.rand_like(totals[:, -1:])) * totals[:, -1:])[:, 0]


def _at(outputs: Tensor, steps: Tensor) -> Tensor:
    return outputs[torch.arange(len(outputs), device=outputs.device), steps]


def _all_on_cpu(flags: Tensor) -> bool:
    return flags.device.type == "cpu" and bool(flags.all())
