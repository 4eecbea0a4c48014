"""What training minimises. An objective gives each loss as a sum, so that shares of a batch can be added up."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from rgl.core import processes
from rgl.core.batch import COUNTS, END, Batch, to_device
from rgl.core.errors import InputError
from rgl.core.loop import TOTAL
from rgl.data.batch.collator import arrange, arrange_words
from rgl.data.mixture import TrainingSplit
from rgl.data.text import words_of
from rgl.graphs import SceneGraphEncoder
from rgl.inference.captioner import Captioner
from rgl.metrics import CiderD
from rgl.models.captioner.model import Encoded, Model
from rgl.models.captioner.search import Rules
from rgl.training.captioner.config import Config, TrainConfig
from rgl.training.captioner.forward_pass import ForwardPass, Samples
from rgl.training.captioner.losses import Loss, loss_table


@dataclass(frozen=True)
class BatchPiece:
    """The videos of one forward pass, and how many there are of each thing in `COUNTS` in their whole batch."""

    batch: Batch
    totals: Mapping[str, int]

    @classmethod
    def of(cls, batches: Sequence[Batch]) -> list[Self]:
        """This process's pieces of a batch. Every process must call it."""
        totals = processes.total({name: sum(batch.counts.get(name, 0) for batch in batches) for name in COUNTS})
        return [cls(batch, totals) for batch in batches]


class Likelihood(nn.Module):
    """The weighted total of the losses on the reference sentences, each a mean over its terms.

    Args:
        sources: The training data, for `loss.balance`.
        custom: Losses from outside the library.
    """

    class_weights: Tensor | None
    _self_critical = False

    def __init__(
        self,
        captioner: Captioner,
        config: Config,
        sources: Sequence[TrainingSplit] = (),
        custom: Mapping[str, Loss] | None = None,
    ) -> None:
        super().__init__()
        classes, power = captioner.recipe.classes, config.loss.balance
        balanced = _class_weights(sources, classes, power) if sources and power else None
        self.register_buffer("class_weights", balanced)
        self.model, self.config = captioner.model, config
        self.max_words = None if self._self_critical else config.text.max_words
        self.losses = loss_table(config, custom or {}, self_critical=self._self_critical)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The sum over the batch of each loss that applies to it."""
        encoded, trace = self.model(batch)
        samples = self._sample(encoded, batch)
        forward = ForwardPass(self.model, batch, encoded, trace, self.config.loss, self.class_weights, samples)
        sums = {name: value for name, loss in self.losses.items() if (value := loss.function(forward)) is not None}
        for name, value in sums.items():
            if not isinstance(value, Tensor) or value.dim():
                raise InputError(f"the loss {name} did not return a scalar tensor; return the sum of its terms")
        return sums

    def means(self, piece: BatchPiece) -> dict[str, Tensor]:
        """A piece's part in each loss's mean over the whole batch, and in their weighted total."""
        sums = self(to_device(piece.batch, self.model.decoder.output.weight.device))
        real = float(bool(piece.batch.counts))  # A process with no video repeats another's, which must count for 0.
        means = {name: real * value / max(piece.totals[self.losses[name].per], 1) for name, value in sums.items()}
        return means | {TOTAL: torch.stack([self.losses[name].weight * value for name, value in means.items()]).sum()}

    def _sample(self, encoded: Encoded, batch: Batch) -> Samples | None:
        return None


class SelfCritical(Likelihood):
    """The policy gradient of CIDEr-D (Rennie et al. 2017), beside the references' grounding and mapping losses.

    END counts as a word in the reward, so that a sentence is paid for ending as the references do, and not in "with a".
    """

    _self_critical = True

    def __init__(
        self,
        captioner: Captioner,
        config: Config,
        sources: Sequence[TrainingSplit],
        custom: Mapping[str, Loss] | None = None,
    ) -> None:
        super().__init__(captioner, config, sources, custom)
        self._dangling, encode = captioner.dangling, captioner.vocabulary.encode
        self._cider = CiderD(
            [[*encode(words_of(sentence.tokens).values()), END] for sentence in segment.sentences]
            for source in sources
            for video in source.store.videos(source.split)
            for segment in video.segments
            if segment.sentences
        )

    def train(self, mode: bool = True) -> Self:
        """Without dropout, so that the model that is scored is the one that drew the sentences."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.Dropout | SceneGraphEncoder):
                module.eval()
        return self

    def _sample(self, encoded: Encoded, batch: Batch) -> Samples:
        assert batch.words is not None
        device, chained, count = batch.words.ids.device, self.config.model.context, self.config.self_critical.samples
        references: dict[tuple[int, int], list[list[int]]] = {}
        for key, ids in zip(batch.order.keys, batch.words.ids.tolist(), strict=True):
            references.setdefault(key[:2], []).append(_through_end(ids))
        keys = [(*segment, sample) for segment in references for sample in range(count)]

        order = to_device(arrange(batch.sizes, dict.fromkeys(keys, 0), chained), device)
        rules = Rules(self.config.search.model_copy(update={"block_repeats": 0}), self._dangling.to(device))
        temperature = self.config.self_critical.temperature
        drawn = self.model.write(encoded, order, rules.config, rules.dangling, temperature=temperature)
        samples = dict(zip(order.keys, map(_through_end, drawn.ids.tolist()), strict=True))
        rewards = self._cider.score(
            [samples[key] for key in keys], [(batch.references or references)[key[:2]] for key in keys]
        )
        rewards = np.reshape(rewards, (-1, count))
        advantages = dict(
            zip(keys, ((rewards - rewards.mean(1, keepdims=True)) * count / (count - 1)).flat, strict=True)
        )

        order, words = arrange_words(batch.sizes, samples, chained)
        order, words = to_device(order, device), to_device(words, device)
        trace = self.model.read(encoded, replace(batch, order=order, words=words))
        losses = self.model.word_losses(trace, words.steps, rules=rules, temperature=temperature).sum(1)
        # Weighted as if there were one sample for each reference, since the references' words are what is counted.
        weights = [advantages[key] * len(references[key[:2]]) / count for key in order.keys]
        return Samples(losses, losses.new_tensor(weights), losses.new_tensor(rewards.mean(1)))


def make_optimizer(model: Model, config: TrainConfig, lr: float, *, transferred: bool) -> torch.optim.Optimizer:
    """Adam. The region classifier learns more slowly if it was `transferred` from the detector."""
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, weight in model.named_parameters():
        slow = transferred and name.startswith("region_encoder.classifier.")
        decay = config.weight_decay if weight.dim() > 1 and not slow else 0.0
        share = config.context_lr if name.startswith("context.lstm.") else 1.0
        if weight.requires_grad:
            groups.setdefault((lr * (config.transferred_lr if slow else share), decay), []).append(weight)
    settings = [{"params": weights, "lr": peak, "weight_decay": decay} for (peak, decay), weights in groups.items()]
    return torch.optim.AdamW(settings, fused=True)


def _class_weights(sources: Sequence[TrainingSplit], classes: Sequence[str], power: float) -> Tensor:
    """Each class's frequency ** -power, scaled so that the mean over the boxed words of training is 1."""
    sentences = (sentence for source in sources for sentence in source.sentences())
    boxed = Counter(mention.label for sentence in sentences for mention in sentence.mentions if mention.boxes)
    counts = torch.tensor([max(boxed[name], 1) for name in classes], dtype=torch.float32)
    weights = counts**-power
    return weights * counts.sum() / (weights * counts).sum()


def _through_end(ids: list[int]) -> list[int]:
    return ids[: ids.index(END) + 1]
