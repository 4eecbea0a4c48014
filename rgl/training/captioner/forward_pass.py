"""What a loss is computed from."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from rgl.core.batch import Batch, WordIds, to_device
from rgl.core.ragged import Ragged
from rgl.models.captioner.config import LossConfig
from rgl.models.captioner.model import Encoded, Model
from rgl.models.captioner.search import Trace


@dataclass(frozen=True)
class Samples:
    """The n sentences that self-critical training drew for a batch's S segments.

    Attributes:
        losses: [n], each sentence's −log p under the distribution that it was drawn from.
        advantages: [n], the weight of each in the policy gradient.
        rewards: [S], the mean reward of each segment's sentences.
    """

    losses: Tensor
    advantages: Tensor
    rewards: Tensor


@dataclass(frozen=True)
class ForwardPass:
    """What the model computed when it read B reference sentences of up to T steps, over up to R regions each.

    Training makes one for each batch, and passes it to the function of every `Loss`. The properties are the public
    interface. The fields hold the library's own types, which may change.

    Example:
        >>> from rgl.training import ForwardPass
        >>> def activation_penalty(forward: ForwardPass):
        ...     return forward.hidden[forward.mask].square().mean(-1).sum()
    """

    model: Model
    batch: Batch
    encoded: Encoded
    trace: Trace
    config: LossConfig
    class_weights: Tensor | None = None
    samples: Samples | None = None

    @property
    def words(self) -> Tensor:
        """[B, T], the id of the word to predict at each step. A sentence's last step predicts its end, 0."""
        return self.trace.ids

    @property
    def mask(self) -> Tensor:
        """[B, T], true for the steps that a sentence has. The other steps hold no meaningful values."""
        return self._steps.mask

    @property
    def hidden(self) -> Tensor:
        """[B, T, hidden], the second LSTM's state h²."""
        return self.model.decoder.h2(self.trace.outputs)

    @cached_property
    def logits(self) -> Tensor:
        """[B, T, words], Eq. 7 before its softmax."""
        return self._steps.pad(self._word_logits)

    @property
    def attention(self) -> Tensor:
        """[B, T, R], the region scores before their softmax. Padding has a score that the softmax turns into 0."""
        return self.trace.attention

    @cached_property
    def class_logits(self) -> Tensor:
        """[B, R, K], the class logits of the regions that each sentence attends to; 0 for padding."""
        if self.batch.visual is None or self.encoded.class_logits is None:
            return torch.zeros(len(self.words), 0, 0, device=self.words.device)
        return self.batch.visual.regions.pad(self.encoded.class_logits).index_select(0, self.batch.order.segments)

    @cached_property
    def _steps(self) -> Ragged:
        assert isinstance(self.batch.words, WordIds)
        return to_device(Ragged.of(self.batch.words.steps), self.words.device)

    @cached_property
    def _word_logits(self) -> Tensor:
        """`logits[mask]`. The output layer runs once, and on no padding."""
        return self.model.decoder.logits(self._steps.unpad(self.trace.outputs)).float()
