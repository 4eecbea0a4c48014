"""Fitting one relation head."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from graph_builders.frames.head import HeadSpec, RelationHead
from graph_builders.frames.motifs import pick
from rgl.core.config import Settings
from rgl.core.devices import seeded
from rgl.core.loop import TOTAL, Task, fit
from rgl.core.schedule import Schedule
from rgl.models.relations.targets import FrameTargets, TargetBatch, collate

_EPOCHS_WITH_FEATURES, _EPOCHS_WITHOUT = 5, 8
_LEAST_STEPS = 80
_PRIOR_WEIGHT = 5.0
_FREQUENCY_WEIGHT = 0.1
_FRAMES_FOR_STATISTICS = 500


class RelationsConfig(Settings):
    """The settings of the relations stage.

    Attributes:
        epochs: Passes over the frames. By default 5 with features and 8 without, or enough for 80 steps.
        batch_size: Frames a step.
        lr: The peak learning rate of AdamW.
        weight_decay: Of the weight matrices.
        dropout: Its rate.
        dim: The size of the hidden states.
        negatives: The most unrelated pairs that are used for each related one.
        candidates: The most regions of a frame that the head reads.
        features: Whether to use region features. By default, if they are our detector's and fit in memory.
        min_count: How often a name, predicate or attribute must occur. By default 1 in 250 frames, and at most 20.
        folds: The number of heads that give training videos their graphs, each fitted without its own; 0 for none.
        seed: Of the weights, the folds and the order of frames.
    """

    epochs: int | None = Field(default=None, gt=0)
    batch_size: int = Field(default=32, gt=0)
    lr: float = Field(default=5e-3, gt=0)
    weight_decay: float = Field(default=0.1, ge=0)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    dim: int = Field(default=128, gt=0, le=4096, multiple_of=2)
    negatives: float = Field(default=2.0, gt=0)
    candidates: int = Field(default=36, gt=0)
    features: bool | None = None
    min_count: int | None = Field(default=None, gt=0)
    folds: int = Field(default=3, ge=0)
    seed: int = Field(default=0, ge=0, lt=2**32)


def prior_head(frames: Sequence[FrameTargets], spec: HeadSpec) -> RelationHead:
    """An untrained head, which predicts the label-only frequency priors of `frames`."""
    cells, counts = [], []
    for batch in batches(frames, spec, torch.device("cpu")):
        frame, subject, target = batch.pairs.unbind(dim=1)
        shares = _shares(batch.predicates)
        row, predicate = shares.nonzero(as_tuple=True)
        cells.append(torch.stack([batch.names[frame, subject][row], batch.names[frame, target][row], predicate], dim=1))
        counts.append(shares[row, predicate])
    head = RelationHead(spec, torch.cat(cells), torch.cat(counts))
    with torch.no_grad():
        if spec.attributes:
            head.network.attribute_bias.weight.copy_(_attribute_prior(frames, spec))
        if spec.features:
            head.network.name_bias.weight.copy_(_name_prior(frames, spec))
            sample = frames[:: math.ceil(len(frames) / _FRAMES_FOR_STATISTICS)]
            features = torch.cat([torch.as_tensor(frame.proposals.features) for frame in sample]).float()
            head.network.feature_mean.copy_(features.mean(dim=0))
            # One scale for all dimensions: one that is constant in training would otherwise blow up later.
            head.network.feature_scale.fill_(1 / max(float(features.var(dim=0, correction=0).mean().sqrt()), 1e-6))
    return head.eval()


def _attribute_prior(frames: Sequence[FrameTargets], spec: HeadSpec) -> Tensor:
    """The logit of P(attribute | name)."""
    having, seen = np.zeros((len(spec.names) + 1, len(spec.attributes))), np.zeros((len(spec.names) + 1, 1))
    for frame in frames:
        np.add.at(seen, frame.names, 1)
        np.add.at(having, (frame.names[frame.attributes[:, 0]], frame.attributes[:, 1]), 1)
    overall = (having.sum(axis=0) + 0.5) / (seen.sum() + 1)
    return torch.from_numpy((having + _PRIOR_WEIGHT * overall) / (seen + _PRIOR_WEIGHT)).logit()


def _name_prior(frames: Sequence[FrameTargets], spec: HeadSpec) -> Tensor:
    """log P(name | the detector's label), which leans to the label itself."""
    counts = np.zeros((len(spec.labels) + 1, len(spec.names) + 1))
    name_of = {name: place for place, name in enumerate(spec.names, 1)}
    for place, label in enumerate(spec.labels, 1):
        if label in name_of:
            counts[place, name_of[label]] = _PRIOR_WEIGHT
    for frame in frames:
        entity, name, count = frame.naming.T
        np.add.at(counts, (frame.proposals.labels[frame.regions[entity, 0]], name), count)
    counts += _PRIOR_WEIGHT * (counts.sum(axis=0) + 1) / (counts.sum() + counts.shape[1])
    return torch.from_numpy(counts / counts.sum(axis=1, keepdims=True)).log()


def batches(frames: Sequence[FrameTargets], spec: HeadSpec, device: torch.device) -> Iterator[TargetBatch]:
    """The frames in order, each entity with its best region."""
    for start in range(0, len(frames), 64):
        yield collate(frames[start : start + 64], spec, device)


def fit_head(
    frames: Sequence[FrameTargets], spec: HeadSpec, config: RelationsConfig, device: torch.device, title: str
) -> RelationHead:
    """A head fitted to `frames` on `device`. It is returned on the CPU."""
    with seeded(config.seed):
        task = RelationTask(frames, spec, config).to(device)
    usual = _EPOCHS_WITH_FEATURES if spec.features else _EPOCHS_WITHOUT
    epochs = config.epochs or max(usual, math.ceil(_LEAST_STEPS / task.steps_an_epoch))
    fit(task, _optimiser(task.head, config), Schedule(epochs, warmup=epochs / 20), seed=config.seed, title=title)
    return task.head.cpu()


class RelationTask(Task):
    """A head that starts as the frequency priors learns what is said of annotated objects."""

    def __init__(self, frames: Sequence[FrameTargets], spec: HeadSpec, config: RelationsConfig) -> None:
        super().__init__()
        self.head, self.steps_an_epoch = prior_head(frames, spec), math.ceil(len(frames) / config.batch_size)
        # At full weight the bias is too sure of rare pairs, and the network spends itself on undoing that.
        nn.init.constant_(self.head.frequency.weight, _FREQUENCY_WEIGHT)
        self._frames, self._random = frames, np.random.default_rng(config.seed)
        self._sizes = sizes = np.array([len(frame.names) for frame in frames])
        related = sum(len(frame.triplets) for frame in frames)
        self._kept = min(config.negatives * max(related, 1) / max((sizes * (sizes - 1)).sum() - related, 1), 1.0)

    def batches(self, epoch: int) -> list[np.ndarray]:
        """The places of each batch's frames. They are of about one size, which spares most of the padding."""
        order = np.argsort(self._sizes * self._random.uniform(1, 1.5, len(self._sizes)))
        parts = np.array_split(order, self.steps_an_epoch)
        return [parts[place] for place in self._random.permutation(len(parts))]

    def forward(self, places: np.ndarray) -> dict[str, Tensor]:
        """The loss of a batch."""
        frames, device = [self._frames[place] for place in places], self.head.frequency.counts.device
        return {TOTAL: _loss(self.head, collate(frames, self.head.spec, device, self._random), self._kept)}


def _optimiser(head: RelationHead, config: RelationsConfig) -> torch.optim.Optimizer:
    """Biases, which hold the priors of names and attributes, do not decay."""
    weights = [value for name, value in head.named_parameters() if "bias" not in name]
    biases = [value for name, value in head.named_parameters() if "bias" in name]
    groups = [{"params": weights, "weight_decay": config.weight_decay}, {"params": biases, "weight_decay": 0.0}]
    return torch.optim.AdamW(groups, lr=config.lr, fused=True)


def _shares(counts: Tensor) -> Tensor:
    return counts / counts.sum(dim=-1, keepdim=True).clamp(min=1)


def _frame_counts(batch: TargetBatch, shares: Tensor, labels: int) -> Tensor:
    """For each pair, what its frame's pairs of the same two labels have added to the frequency bias."""
    frame, subject, target = batch.pairs.unbind(dim=1)
    keys = (frame * labels + batch.names[frame, subject]) * labels + batch.names[frame, target]
    alike = keys.unique(return_inverse=True)[1]
    return torch.zeros_like(shares).index_add_(0, alike, shares)[alike]


def _loss(head: RelationHead, batch: TargetBatch, kept: float) -> Tensor:
    """The negative log likelihood, for each entity, of all that is said and left unsaid.

    Only the share `kept` of the unrelated pairs is used. Lowering their logit to match keeps the head calibrated.
    """
    context = head.network.read_regions(batch.regions)
    wanted = _shares(batch.predicates)
    used = (wanted[:, 0] == 0) | (torch.rand(len(wanted), device=wanted.device) < kept)
    left_out = _frame_counts(batch, wanted, head.frequency.labels)[used]
    attributes, predicates = head.relate(batch.regions, context, batch.chosen, batch.names, batch.pairs[used], left_out)
    predicates[:, 0] += math.log(kept)
    entities, real = batch.annotated, batch.regions.mask
    loss = -(wanted[used] * predicates.log_softmax(dim=1)).sum()
    loss += functional.binary_cross_entropy_with_logits(
        attributes[entities], batch.attributes[entities], reduction="sum"
    )
    if head.uses_features:
        labels = pick(batch.regions.labels, batch.chosen)[entities]
        names = head.network.name_logits(pick(context, batch.chosen)[entities], labels)
        loss -= (_shares(batch.naming[entities]) * names.log_softmax(dim=1)).sum()
        salience = head.network.salience(context)[..., 0][real]
        loss += functional.binary_cross_entropy_with_logits(salience, batch.salient[real].float(), reduction="sum")
    return loss / entities.sum()
