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
_FREE_DRIFT = 0.12
_WARMUP_STEPS = 20
_CAPTIONS_A_STEP = 4


class EncoderSettings(Settings):
    """The settings of `rgl train-graph-encoder`. The defaults made the pretrained encoder.

    Attributes:
        binding_dim: The entries of a graph's vector that hold its structure, after those of a label embedding.
        node_dim: The size of the nodes in the graph convolution.
        correction_dim: The width of the perceptrons that correct the label embeddings.
        steps: The number of updates.
        pictures: The pictures in a step, each with up to four of its captions.
        captions: The most captions that are read of each picture.
        triples: The triples of a graph, a rewording and a swapped or negated copy in a step.
        lr: The peak learning rate.
        temperature: That of the contrastive loss between captions.
        swap_weight: The weight of the loss on triples.
        swap_margin: By how much a rewording's cosine should beat that copy's.
        seed: Decides the starting weights and the samples.
    """

    binding_dim: int = Field(default=128, ge=1)
    node_dim: int = Field(default=128, ge=1)
    correction_dim: int = Field(default=384, ge=1)
    steps: int = Field(default=1700, ge=1)
    pictures: int = Field(default=96, ge=2)
    captions: int = Field(default=5, ge=2)
    triples: int = Field(default=48, ge=1)
    lr: float = Field(default=4e-3, gt=0)
    temperature: float = Field(default=0.05, gt=0)
    swap_weight: float = Field(default=1.0, ge=0)
    swap_margin: float = Field(default=0.1, ge=0)
    seed: int = Field(default=0, ge=0)


def fit_encoder(
    sources: Sequence[Sequence[Picture]], embedder: LabelEmbedder, settings: EncoderSettings, device: torch.device
) -> SceneGraphEncoder:
    """A new encoder, trained on the pictures of several data sets. The caller's random numbers are left alone."""
    with seeded(settings.seed):
        task = EncoderTask(sources, embedder, settings).to(device)
    optimizer = torch.optim.Adam(task.parameters(), settings.lr, fused=True)
    schedule = Schedule(epochs=1, warmup=_WARMUP_STEPS / settings.steps)
    fit(task, optimizer, schedule, seed=settings.seed, title="Training the encoder")
    return task.encoder


class EncoderTask(Task):
    """A caption must find its picture's other captions, and prefer a rewording to a swapped or negated copy."""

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
            embedder,
            embedder.dim + binding,
            label_dim=nodes,
            node_dim=nodes,
            binding_dim=binding,
            correction_dim=settings.correction_dim,
        )

    def batches(self, epoch: int) -> list[list[Picture]]:
        """Each step's data set. It has only one, so that style gives no clue. Small ones get more than their share."""
        shares = [sum(map(len, pictures)) ** 0.5 for pictures in self._paired]
        return self._random.choices(self._paired, shares, k=self._settings.steps)

    def forward(self, source: list[Picture]) -> dict[str, Tensor]:
        """The losses on some of a data set's pictures, and on some triples of any."""
        settings = self._settings
        pictures = self._random.sample(source, min(settings.pictures, len(source)))
        drawn = [self._random.sample(picture, min(_CAPTIONS_A_STEP, len(picture))) for picture in pictures]
        graphs = [graph for picture in drawn for graph in picture]
        triples = [graph for _ in range(settings.triples) for graph in self._contrasts.draw()]
        vectors = self.encoder(to_batch(graphs + triples, self._embedder).to(next(self.parameters()).device)).vectors
        owners = torch.tensor([number for number, picture in enumerate(drawn) for _ in picture], device=vectors.device)
        captions = _caption_loss(vectors[: len(graphs)], owners, settings.temperature)
        swaps = _swap_loss(vectors[len(graphs) :], settings.swap_margin)
        return {TOTAL: captions + settings.swap_weight * swaps}


def _caption_loss(vectors: Tensor, owners: Tensor, temperature: float) -> Tensor:
    """InfoNCE: for each row, every other caption of its picture must beat all the captions of the other pictures."""
    scores, same = vectors @ vectors.t() / temperature, owners[:, None] == owners
    rivals = scores.masked_fill(same, -torch.inf).logsumexp(dim=1, keepdim=True)
    return nn.functional.softplus((rivals - scores)[same.clone().fill_diagonal_(False)]).mean()


def _swap_loss(triples: Tensor, margin: float) -> Tensor:
    """A soft hinge: in each three rows, the first must be closer to the second than to the third.

    The copies of two graphs must also stay about as far apart as those graphs. Without that, the encoder gives every
    negated graph the same vector.
    """
    graphs, rewordings, swapped = triples.unflatten(0, (-1, 3)).unbind(dim=1)
    lead = (graphs * (rewordings - swapped)).sum(dim=1)
    drift = (swapped @ swapped.t() - graphs @ graphs.t()).abs()
    hinge = nn.functional.softplus((margin - lead) / _SWAP_TEMPERATURE)
    return (hinge + (drift - _FREE_DRIFT).relu().sum(dim=1)).mean()
