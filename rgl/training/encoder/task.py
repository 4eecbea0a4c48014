"""The settings, the two losses and the batches."""

import random
from collections.abc import Sequence

import torch
from pydantic import Field
from torch import Tensor, nn

from rgl.core.config import Settings
from rgl.core.devices import seeded
from rgl.core.errors import InputError
from rgl.core.loop import TOTAL, Task, fit
from rgl.core.schedule import Schedule
from rgl.graphs import LabelEmbedder, SceneGraphEncoder, to_batch
from rgl.training.encoder.contrasts import Contrasts, Picture

_SWAP_TEMPERATURE = 0.05
_WARMUP_STEPS = 20


class EncoderSettings(Settings):
    """The settings of `rgl train-graph-encoder`. The defaults made the pretrained encoder.

    Attributes:
        binding_dim: The entries of a graph's vector that hold its structure, after those of a label embedding.
        node_dim: The size of the nodes in the graph convolution.
        steps: The number of updates.
        pictures: The pictures in a step, each with two of its captions.
        triples: The triples of a graph, a rewording and a swapped copy in a step.
        lr: The peak learning rate.
        temperature: That of the contrastive loss between captions.
        swap_weight: The weight of the loss on triples.
        swap_margin: By how much a rewording's cosine should beat a swapped copy's.
        seed: Decides the starting weights and the samples.
    """

    binding_dim: int = Field(default=128, ge=1)
    node_dim: int = Field(default=128, ge=1)
    steps: int = Field(default=800, ge=1)
    pictures: int = Field(default=144, ge=2)
    triples: int = Field(default=72, ge=1)
    lr: float = Field(default=2e-3, gt=0)
    temperature: float = Field(default=0.07, gt=0)
    swap_weight: float = Field(default=2.0, ge=0)
    swap_margin: float = Field(default=0.15, ge=0)
    seed: int = Field(default=0, ge=0)


def fit_encoder(
    sources: Sequence[Sequence[Picture]], embedder: LabelEmbedder, settings: EncoderSettings, device: torch.device
) -> SceneGraphEncoder:
    """A new encoder, trained on the pictures of several data sets. The caller's random numbers are left alone."""
    with seeded(settings.seed):
        task = EncoderTask(sources, embedder, settings).to(device)
    optimizer = torch.optim.Adam(task.parameters(), settings.lr)
    schedule = Schedule(epochs=1, warmup=_WARMUP_STEPS / settings.steps)
    fit(task, optimizer, schedule, seed=settings.seed, title="Training the encoder")
    return task.encoder


class EncoderTask(Task):
    """A caption must find its picture's other caption, and prefer a rewording to a copy with swapped parts."""

    def __init__(
        self, sources: Sequence[Sequence[Picture]], embedder: LabelEmbedder, settings: EncoderSettings
    ) -> None:
        super().__init__()
        self._embedder, self._settings, self._random = embedder, settings, random.Random(settings.seed)
        paired = [[picture for picture in source if len(picture) > 1] for source in sources]
        self._paired = [pictures for pictures in paired if len(pictures) > 1]
        if not self._paired:
            raise InputError("no source has two pictures with two captions each; add a data set with several a picture")
        self._contrasts = Contrasts([picture for source in sources for picture in source], embedder, self._random)
        if not self._contrasts:
            raise InputError("no caption has a relation or two attributes to swap; give captions in full sentences")
        nodes, binding = settings.node_dim, settings.binding_dim
        self.encoder = SceneGraphEncoder(
            embedder, embedder.dim + binding, label_dim=nodes, node_dim=nodes, binding_dim=binding
        )

    def batches(self, epoch: int) -> list[list[Picture]]:
        """Each step's data set. It has only one, so that style gives no clue. Small ones get more than their share."""
        shares = [sum(map(len, pictures)) ** 0.5 for pictures in self._paired]
        return self._random.choices(self._paired, shares, k=self._settings.steps)

    def forward(self, source: list[Picture]) -> dict[str, Tensor]:
        """The losses on some of a data set's pictures, and on some triples of any."""
        settings = self._settings
        pictures = self._random.sample(source, min(settings.pictures, len(source)))
        pairs = [graph for picture in pictures for graph in self._random.sample(picture, 2)]
        triples = [graph for _ in range(settings.triples) for graph in self._contrasts.draw()]
        vectors = self.encoder(to_batch(pairs + triples, self._embedder).to(next(self.parameters()).device)).vectors
        captions = _caption_loss(vectors[: len(pairs)], settings.temperature)
        swaps = _swap_loss(vectors[len(pairs) :], settings.swap_margin)
        return {TOTAL: captions + settings.swap_weight * swaps}


def _caption_loss(pairs: Tensor, temperature: float) -> Tensor:
    """InfoNCE: among all the other rows, each row must find its picture's other caption, which is next to it."""
    scores = (pairs @ pairs.t() / temperature).fill_diagonal_(-torch.inf)
    return nn.functional.cross_entropy(scores, torch.arange(len(pairs), device=pairs.device) ^ 1)


def _swap_loss(triples: Tensor, margin: float) -> Tensor:
    """A soft hinge: in each three rows, the first must be closer to the second than to the third."""
    graphs, rewordings, swapped = triples.unflatten(0, (-1, 3)).unbind(dim=1)
    lead = (graphs * (rewordings - swapped)).sum(dim=1)
    return nn.functional.softplus((margin - lead) / _SWAP_TEMPERATURE).mean()
