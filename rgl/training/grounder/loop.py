"""The loop that trains a grounder on photos and their foils, and then calibrates it on others."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from rgl.core.config import Settings
from rgl.core.devices import seed_device
from rgl.core.errors import TrainingError
from rgl.core.progress import note, track
from rgl.grounder.network import GrounderNetwork, Logits, NetworkConfig, propagate
from rgl.grounder.tensors import Frame, to_queries
from rgl.training.grounder.foils import Foil, FoilMaker
from rgl.training.grounder.losses import Balance, Claims, claim_loss, claims_of, location_loss
from rgl.training.grounder.photos import Photo

Embed = Callable[[Sequence[str]], Tensor]
_CLAIM_WEIGHTS = (1.0, 1.0, 0.3)


class GrounderSettings(Settings):
    """The settings of `rgl train-grounder`, which docs/grounding.md explains."""

    network: NetworkConfig = NetworkConfig()
    epochs: int = Field(default=4, gt=0)
    batch: int = Field(default=4, gt=0)
    lr: float = Field(default=2e-3, gt=0)
    weight_decay: float = Field(default=0.1, ge=0)
    min_count: int = Field(default=5, gt=0)
    label_dropout: float = Field(default=0.15, ge=0, le=1)
    balance: float = Field(default=1.0, ge=0, le=1)
    held_out: tuple[str, ...] = ()
    seed: int = 0


@dataclass(frozen=True)
class Split:
    """Photos, and what gives the frame of each by its place."""

    photos: Sequence[Photo]
    frame: Callable[[int], Frame]


def label_counts(photos: Sequence[Photo]) -> Counter[str]:
    """In how many photos each label is used."""
    return Counter(
        label for photo in photos for label in sorted({own for c in photo.captions for own in c.query.labels()})
    )


def fit(train: Split, val: Split, embed: Embed, settings: GrounderSettings) -> tuple[GrounderNetwork, frozenset[str]]:
    """A trained and calibrated network, and the labels that it knows."""
    random, first, reading = np.random.default_rng(settings.seed), train.frame(0), settings.network.reading
    counts, maker, device = label_counts(train.photos), FoilMaker(train.photos, embed), first.features.device
    known = frozenset(label for label, count in counts.items() if count >= settings.min_count)
    with torch.random.fork_rng([device] if device.type != "cpu" else [], device_type=device.type):
        seed_device(settings.seed, device)
        network = GrounderNetwork(settings.network, first.features.size(1), first.weights.size(1)).to(device)
        network.centre.copy_(embed(sorted(counts)).mean(0))
        steps = math.ceil(len(train.photos) / settings.batch)
        optimizer = torch.optim.AdamW(network.parameters(), settings.lr, weight_decay=settings.weight_decay, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: _rate(step / (settings.epochs * steps)))
        for epoch in range(1, settings.epochs + 1):
            foils = [_with_foils(photo, maker, random) for photo in train.photos]
            balance, total = Balance((claims_of(own, reading) for own in foils), settings.balance), 0.0
            batches = np.array_split(random.permutation(len(foils)), steps)
            for batch in track(batches, f"Epoch {epoch} of {settings.epochs}", steps):
                for place in batch.tolist():
                    # A label is sometimes treated as unknown, a rare one most often, to learn how to do without it.
                    labels = sorted({label for foil in foils[place] for label in foil.query.labels()} & known)
                    sure = (1 - settings.label_dropout) * np.array([1 - 2 / (counts[own] + 2) for own in labels])
                    kept = {
                        label for label, keep in zip(labels, random.random(len(labels)) < sure, strict=True) if keep
                    }
                    loss, logits, claims = _forward(network, train, place, foils[place], embed, kept)
                    for kind, weight in enumerate(_CLAIM_WEIGHTS):
                        loss = loss + weight * claim_loss(
                            logits[kind], claims[kind], balance.weights(kind, claims[kind])
                        )
                    loss.backward()
                    total += loss.item()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimizer.step(), schedule.step(), optimizer.zero_grad()
            if not math.isfinite(total):
                raise TrainingError(f"the loss is not finite in epoch {epoch}; lower lr")
            note(f"Epoch {epoch}: loss {total / len(foils):.2f} a photo")
    _calibrate(network.eval(), val, maker, embed, known, random)
    return network, known


def _rate(done: float) -> float:
    """A short linear warm-up, and then a linear decay."""
    return min(20 * done + 0.01, 1.05 * (1 - done), 1)


def _with_foils(photo: Photo, maker: FoilMaker, random: np.random.Generator) -> list[Foil]:
    return [*(Foil.of_true(caption.query) for caption in photo.captions), *maker.foils(photo, random)]


def _forward(
    network: GrounderNetwork, split: Split, place: int, foils: Sequence[Foil], embed: Embed, known: Collection[str]
) -> tuple[Tensor, Logits, Claims]:
    """A photo's location loss, and its claims with their logits. The true captions come first in `foils`."""
    frame, reading = split.frame(place), network.config.reading
    queries = to_queries([foil.query.read_as(reading) for foil in foils], embed, known, reading == "graph")
    regions, encoded = network.encode_frame(frame), network.encode_queries(queries)
    match = network.match(frame, regions, queries, encoded)
    beliefs = propagate(match.unary, match.pairwise, queries.pairs)
    boxes = [own for caption in split.photos[place].captions for own in caption.boxes]
    logits = network.verify(frame, regions, queries, encoded, match, beliefs.detach().exp())
    return location_loss(match, beliefs, frame.boxes, boxes), logits, claims_of(foils, reading)


def _calibrate(
    network: GrounderNetwork,
    split: Split,
    maker: FoilMaker,
    embed: Embed,
    known: Collection[str],
    random: np.random.Generator,
) -> None:
    """Platt scaling for each kind of claim, with true and false claims weighing the same."""
    with torch.no_grad():
        passes = [
            _forward(network, split, place, _with_foils(photo, maker, random), embed, known)[1:]
            for place, photo in enumerate(split.photos)
        ]
    balance = Balance((claims for _, claims in passes), strength=0)
    for kind in range(3):
        logits = torch.cat([own[kind] for own, _ in passes])
        claims = [claim for _, own in passes for claim in own[kind]]
        if {True, False} <= {true for _, true in claims}:
            network.calibration[kind] = _platt(logits, claims, balance.weights(kind, claims))


def _platt(logits: Tensor, claims: Sequence[tuple[str, bool | None]], weights: Sequence[float]) -> Tensor:
    """A slope and an offset. They are held near 1 and 0, which matters only where there are few claims."""
    start = logits.new_tensor([1.0, 0.0])
    line = start.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([line], max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        value = claim_loss(line[0] * logits + line[1], claims, weights) + (line - start).square().sum()
        (value := value / len(claims)).backward()
        return value

    optimizer.step(loss)  # type: ignore[no-untyped-call]
    return line.detach()
