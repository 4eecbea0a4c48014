"""Training a grounder on photos and their foils, and then calibrates it on others."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from rgl.core.config import Settings
from rgl.core.devices import seeded
from rgl.core.loop import TOTAL, Progress, Task, fit
from rgl.core.progress import note
from rgl.core.schedule import Schedule
from rgl.models.grounder.network import EncodedFrame, GrounderNetwork, Logits, Match, NetworkConfig, propagate
from rgl.models.grounder.tensors import Frame, Labels, Queries, to_queries
from rgl.training.grounder.foils import Foil, FoilMaker
from rgl.training.grounder.losses import Balance, annotated_overlaps, claim_loss, claims_of, location_loss, look_loss
from rgl.training.grounder.photos import Photo

EmbedLabels = Callable[[Sequence[str]], Tensor]
_CLAIM_WEIGHTS = (1.0, 1.0, 0.3)
_USUAL_ATTRIBUTES = 64
_WARMUP = 0.05  # Of the whole training.


class GrounderSettings(Settings):
    """The settings of `rgl train-grounder`, which docs/grounding.md explains."""

    network: NetworkConfig = NetworkConfig()
    epochs: int = Field(default=4, gt=0)
    batch: int = Field(default=4, gt=0)
    lr: float = Field(default=2e-3, gt=0)
    weight_decay: float = Field(default=0.1, ge=0)
    min_count: int = Field(default=5, gt=0)
    label_dropout: float = Field(default=0.15, ge=0, le=1)
    balance: float = Field(default=0.5, ge=0, le=1)
    held_out: tuple[str, ...] = ()
    seed: int = 0


@dataclass(frozen=True)
class PhotoSplit:
    """Photos, and what gives the frame of each by its place."""

    photos: Sequence[Photo]
    frame: Callable[[int], Frame]


def label_counts(photos: Sequence[Photo]) -> Counter[str]:
    """In how many photos each label is used."""
    return Counter(
        label for photo in photos for label in sorted({word for c in photo.captions for word in c.query.labels()})
    )


def fit_grounder(
    train: PhotoSplit, val: PhotoSplit, embed: EmbedLabels, settings: GrounderSettings
) -> tuple[GrounderNetwork, frozenset[str]]:
    """A trained and calibrated network, and the labels that it knows."""
    first = train.frame(0)
    with seeded(settings.seed):
        network = GrounderNetwork(settings.network, first.features.size(1), first.weights.size(1))
    task = GrounderTask(network.to(first.features.device), train, embed, settings)
    optimizer = torch.optim.AdamW(network.parameters(), settings.lr, weight_decay=settings.weight_decay, fused=True)
    fit(task, optimizer, Schedule(settings.epochs, warmup=_WARMUP * settings.epochs), seed=settings.seed, clip=1.0)
    task.calibrate(val)
    return network, task.known


class GrounderTask(Task):
    """Puts true captions and foils to a network, with what the training photos say of their labels."""

    def __init__(
        self, network: GrounderNetwork, train: PhotoSplit, embed: EmbedLabels, settings: GrounderSettings
    ) -> None:
        super().__init__()
        self._network, self._train, self._embed, self._settings = network, train, embed, settings
        photos, self._epoch_loss = train.photos, 0.0
        self._counts, self._maker = label_counts(photos), FoilMaker(photos, embed)
        self._random = np.random.default_rng(settings.seed)
        self.known = frozenset(label for label, count in self._counts.items() if count >= settings.min_count)
        network.centre.copy_(embed(sorted(self._counts)).mean(0))
        said = Counter(label for photo in photos for c in photo.captions for _, label in c.query.attributes)
        usual = dict(said.most_common(_USUAL_ATTRIBUTES))
        vectors = embed(list(usual)) if usual else network.centre.new_zeros(0, len(network.centre))
        self._usual = Labels(vectors, vectors.new_ones(len(usual)))
        self._shares = vectors.new_tensor(list(usual.values())) / sum(usual.values())

    def foils(self, photo: Photo) -> list[Foil]:
        """The photo's true captions, and then a new foil of each."""
        return [*(Foil.of_true(caption.query) for caption in photo.captions), *self._maker.foils(photo, self._random)]

    def batches(self, epoch: int) -> list[np.ndarray]:
        """The photos' places. Each epoch has new foils."""
        self._foils = [self.foils(photo) for photo in self._train.photos]
        reading, count = self._network.config.reading, len(self._foils)
        self._balance = Balance((claims_of(foils, reading) for foils in self._foils), self._settings.balance)
        return np.array_split(self._random.permutation(count), math.ceil(count / self._settings.batch))

    def load(self, batches: Sequence[np.ndarray]) -> Generator[list[int], None, None]:
        """The network reads one photo at a time."""
        yield from (places.tolist() for places in batches)

    def forward(self, place: int) -> dict[str, Tensor]:
        """A label is sometimes treated as unknown, a rare one most often, so that the network can do without it."""
        frame, photo, foils = self._train.frame(place), self._train.photos[place], self._foils[place]
        labels = sorted({label for foil in foils for label in foil.query.labels()} & self.known)
        sure = (1 - self._settings.label_dropout) * np.array([1 - 2 / (self._counts[word] + 2) for word in labels])
        known = set(compress(labels, self._random.random(len(labels)) < sure))
        seen, queries, match, beliefs, logits = self._forward(frame, foils, known)
        nodes, iou, wanted = annotated_overlaps(frame.boxes, [box for c in photo.captions for box in c.boxes])
        loss = location_loss(match, beliefs, nodes, iou, wanted)
        owned = iou.new_zeros(match.scores.shape).index_copy(0, match.regions.new_tensor(nodes), iou)[queries.owners]
        said, usual = (self._network.affinities(seen.looks, words) for words in (queries.attributes, self._usual))
        loss = loss + look_loss(said, usual, self._shares, owned * queries.attributes.known[:, None])
        for kind, claims in enumerate(claims_of(foils, self._network.config.reading)):
            loss = loss + _CLAIM_WEIGHTS[kind] * claim_loss(logits[kind], claims, self._balance.weights(kind, claims))
        return {TOTAL: loss}

    def after_step(self, progress: Progress, losses: dict[str, float], epoch: float, rate: float) -> None:
        """Add up the epoch's loss."""
        self._epoch_loss += losses[TOTAL]

    def after_epoch(self, progress: Progress) -> None:
        """Tell the epoch's loss."""
        note(f"Epoch {progress.epoch}: loss {self._epoch_loss / len(self._foils):.2f} a photo")
        self._epoch_loss = 0.0

    def calibrate(self, split: PhotoSplit) -> None:
        """Platt scaling for each kind of claim, with true and false claims weighing the same."""
        foils = [self.foils(photo) for photo in split.photos]
        with torch.no_grad():
            logits = [self._forward(split.frame(place), some, self.known)[-1] for place, some in enumerate(foils)]
        by_photo = [claims_of(some, self._network.config.reading) for some in foils]
        balance = Balance(by_photo, strength=0)
        for kind in range(3):
            claims = [claim for by_kind in by_photo for claim in by_kind[kind]]
            if {True, False} <= {true for _, true in claims}:
                scores = torch.cat([by_kind[kind] for by_kind in logits])
                self._network.calibration[kind] = _platt(scores, claims, balance.weights(kind, claims))

    def _forward(
        self, frame: Frame, foils: Sequence[Foil], known: Collection[str]
    ) -> tuple[EncodedFrame, Queries, Match, Tensor, Logits]:
        network, reading = self._network, self._network.config.reading
        queries = to_queries([foil.query.read_as(reading) for foil in foils], self._embed, known, reading == "graph")
        seen, encoded = network.encode_frame(frame), network.encode_queries(queries)
        match = network.match(seen, queries, encoded)
        beliefs = propagate(match.unary, match.pairwise, queries.pairs)
        return seen, queries, match, beliefs, network.verify(seen, queries, encoded, match, beliefs.detach().exp())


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

    optimizer.step(loss)
    return line.detach()
