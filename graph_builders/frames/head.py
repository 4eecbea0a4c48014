"""The relation head: a MOTIFS network with its vocabularies, as it is saved and used."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from graph_builders.checksums import checksum
from graph_builders.errors import InputError
from graph_builders.files import write_bytes
from graph_builders.frames.frequency import FrequencyBias
from graph_builders.frames.motifs import Motifs, RegionBatch, ordered_pairs, padded, pick
from graph_builders.frames.regions import FrameProposals, FrameScores, Regions

FORMAT_VERSION = 1
_SPEC_FILE = "head.json"
_WEIGHTS_FILE = "head.safetensors"
_LEAST_DETECTOR_SCORE = 0.03
_BALANCE = 0.4

PairChooser = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class HeadSpec(BaseModel):
    """All of a head but its weights. In the network, label 0 and name 0 are unknown, and predicate 0 is no relation.

    Attributes:
        labels: The detector's labels.
        names: With features, what the head calls objects. Without, objects keep the detector's labels.
        predicates: The predicates.
        attributes: The attributes.
        features: The size of a region's feature, or 0.
        candidates: The most regions of a frame that it reads.
        dim: The size of its hidden states.
        dropout: Its rate in training.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    labels: tuple[str, ...]
    names: tuple[str, ...]
    predicates: tuple[str, ...]
    attributes: tuple[str, ...] = ()
    features: int = Field(default=0, ge=0)
    candidates: int = Field(default=36, gt=0)
    dim: int = Field(default=128, gt=0, le=4096, multiple_of=2)
    dropout: float = Field(default=0.0, ge=0, lt=1)


class RelationHead(nn.Module):
    """Predicts a frame's relations and attributes. Give it to `build_graphs`.

    `rgl.training.train_relations` makes one, and `load` opens the `relations` folder of a run or a store.

    Args:
        spec: Its vocabularies and sizes.
        cells: The triplets of the frequency bias.
        counts: How often each occurred in training.

    Example:
        >>> from importlib.resources import files
        >>> from graph_builders.frames import RelationHead
        >>> "wear" in RelationHead.load(files("rgl") / "bundled" / "relations").predicates
        True
    """

    def __init__(self, spec: HeadSpec, cells: Tensor, counts: Tensor) -> None:
        super().__init__()
        self.spec = spec
        labels, names, predicates = len(spec.labels) + 1, len(spec.names) + 1, len(spec.predicates) + 1
        self.network = Motifs(labels, names, predicates, len(spec.attributes), spec.features, spec.dim, spec.dropout)
        self.frequency = FrequencyBias(names, predicates, cells, counts)

    @property
    def predicates(self) -> tuple[str, ...]:
        """The predicates that it knows."""
        return self.spec.predicates

    @property
    def attributes(self) -> tuple[str, ...]:
        """The attributes that it knows."""
        return self.spec.attributes

    @property
    def uses_features(self) -> bool:
        """Whether it reads region features. If so it also names and scores the objects, in the detector's place."""
        return self.spec.features > 0

    @property
    def fingerprint(self) -> str:
        """A short hash of its vocabularies and weights."""
        return _fingerprint(self.spec, self._weights())

    def save(self, folder: Path | str) -> None:
        """Write `head.safetensors` and `head.json`.

        Args:
            folder: Where to write them. It is made if it does not exist.
        """
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        values = {"format_version": FORMAT_VERSION, "fingerprint": self.fingerprint, **self.spec.model_dump()}
        for name, data in ((_WEIGHTS_FILE, save(self._weights())), (_SPEC_FILE, json.dumps(values).encode() + b"\n")):
            write_bytes(folder / name, data)

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        """Open a head that `save` wrote.

        Args:
            folder: The folder with its two files.

        Returns:
            The head, on the CPU and in evaluation mode.
        """
        folder = Path(folder)
        spec, fingerprint = _read_spec(folder)
        path, advice = folder / _WEIGHTS_FILE, "copy the relation head again, or train it again"
        try:
            weights = load(path.read_bytes())
            if intact := _fingerprint(spec, weights) == fingerprint:
                with torch.random.fork_rng(devices=[]):  # Loading must not move a seeded caller's random numbers.
                    head = cls(spec, weights["frequency.cells"], weights["frequency.counts"])
                head.load_state_dict(weights)
        except (OSError, ValueError, TypeError, LookupError, RuntimeError, SafetensorError) as error:
            raise InputError(f"{path}: is damaged or missing; {advice}") from error
        if not intact:
            raise InputError(f"{path}: does not match the fingerprint in {_SPEC_FILE}, so one is damaged; {advice}")
        if not all(value.isfinite().all() for value in weights.values()):
            raise InputError(f"{path}: is damaged, as it has values that are not finite; train the head again")
        return head.eval()

    def _weights(self) -> dict[str, Tensor]:
        return {name: value.cpu().contiguous() for name, value in self.state_dict().items()}

    def relate(
        self,
        batch: RegionBatch,
        context: Tensor,
        chosen: Tensor,
        names: Tensor,
        pairs: Tensor,
        left_out: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """The attribute logits [B, K, A] of `chosen` [B, K] regions (-1 pads), and the predicate logits of `pairs`."""
        context, boxes = pick(context, chosen), pick(batch.boxes, chosen)
        features = None if batch.features is None else pick(batch.features, chosen)
        attributes = self.network.attribute_logits(context, names, features)[..., : len(self.attributes)]
        frame, subject, target = pairs.unbind(dim=1)
        bias = self.frequency(names[frame, subject], names[frame, target], left_out)
        return attributes, self.network.predicate_logits(context, names, boxes, chosen >= 0, pairs) + bias

    @torch.no_grad()
    def predict(
        self, frames: Sequence[FrameProposals | Regions], labels: Sequence[str], choose: PairChooser
    ) -> list[FrameScores]:
        """Scores for the objects that `choose(boxes, labels, scores)` picks in each frame."""
        renumbered = _numbered(labels, self.spec.labels)
        nothing = FrameScores(np.zeros(0, dtype=np.int64), (), np.zeros(0), np.zeros((0, 0)), np.zeros((0, 0, 0)))
        results = [nothing] * len(frames)
        filled = [place for place, frame in enumerate(frames) if len(frame.boxes)]
        if not filled:
            return results
        best = [
            np.argsort(-np.asarray(frames[place].scores), kind="stable")[: self.spec.candidates] for place in filled
        ]
        read = [self._candidates(frames[place], kept, renumbered) for place, kept in zip(filled, best, strict=True)]
        batch = RegionBatch.of(read, self.frequency.counts.device)
        context = self.network.read_regions(batch)
        names, scores = batch.labels, batch.scores
        if self.uses_features:
            sure, names = self.network.name_logits(context, batch.labels)[..., 1:].softmax(dim=-1).max(dim=-1)
            # The root, since synonyms share a name's probability: a plain boy is also a child and a kid.
            names, scores = names + 1, self.network.salience(context)[..., 0].sigmoid() * sure.sqrt()
            # Every training frame shows something, so the head would find a dog in a black one.
            scores = scores * (batch.scores >= _LEAST_DETECTOR_SCORE)

        words, picks, all_scores = [], [], scores.cpu().numpy()
        for row, (place, kept, named) in enumerate(zip(filled, best, names.tolist(), strict=True)):
            if self.uses_features:
                words.append(np.array([self.spec.names[name - 1] for name in named[: len(kept)]]))
            else:
                words.append(np.array([labels[frames[place].labels[region]] for region in kept]))
            picks.append(choose(read[row].boxes, words[row], all_scores[row, : len(kept)]))
        if not any(len(picked) for picked in picks):
            return results
        attributes, predicates = self._chances(batch, context, padded(picks, -1).to(context.device), names)
        for row, (place, picked) in enumerate(zip(filled, picks, strict=True)):
            count = len(picked)
            said = (attributes[row, :count], predicates[row, :count, :count])
            results[place] = FrameScores(best[row][picked], words[row][picked].tolist(), all_scores[row, picked], *said)
        return results

    @torch.no_grad()
    def predict_given(
        self, frame: FrameProposals, labels: Sequence[str], names: Sequence[str] | None = None
    ) -> FrameScores:
        """Scores for all of a frame's regions, which are known to be its objects, and may have known `names`."""
        every = np.arange(len(frame.boxes))
        read = self._candidates(frame, every, _numbered(labels, self.spec.labels))
        batch = RegionBatch.of([read], self.frequency.counts.device)
        context, scores = self.network.read_regions(batch), np.asarray(frame.scores)
        if names is not None:
            scores = np.ones(len(every))
        elif self.uses_features:
            sure, best = self.network.name_logits(context, batch.labels)[0, :, 1:].softmax(dim=-1).max(dim=-1)
            names, scores = [self.spec.names[name] for name in best.tolist()], sure.cpu().numpy()
        else:
            names = [labels[label] for label in frame.labels]
        chosen, named = (
            torch.tensor(row[None], device=context.device) for row in (every, _numbered(names, self.spec.names))
        )
        attributes, predicates = self._chances(batch, context, chosen, named)
        return FrameScores(every, names, scores, attributes[0], predicates[0])

    def balanced(self, scores: FrameScores) -> FrameScores:
        """Scores in which common predicates do not crowd out the rest: logit adjustment (Menon et al. 2021)."""
        counts = self.frequency.as_subject.sum(dim=0)[1:].clamp(min=1).cpu().numpy()
        weights = (counts.min() / counts) ** _BALANCE
        return replace(scores, predicates=scores.predicates * weights) if len(scores.regions) else scores

    def _candidates(self, frame: FrameProposals | Regions, kept: np.ndarray, renumbered: np.ndarray) -> FrameProposals:
        features = None
        if self.uses_features:
            size = 0 if frame.features is None else frame.features.shape[-1]
            if frame.features is None or size != self.spec.features:
                raise InputError(
                    f"the relation head needs region features of size {self.spec.features}, and these have {size}; "
                    "use the detector that it was trained with"
                )
            features = frame.features[kept]
        boxes, labels, scores = (np.asarray(values)[kept] for values in (frame.boxes, frame.labels, frame.scores))
        return FrameProposals(boxes, renumbered[labels], scores, features)

    def _chances(self, batch: RegionBatch, context: Tensor, chosen: Tensor, names: Tensor) -> tuple[np.ndarray, ...]:
        """The probabilities of attributes, [B, K, A], and of predicates, [B, K, K, P]."""
        pairs = ordered_pairs(chosen >= 0)
        attributes, logits = self.relate(batch, context, chosen, pick(names, chosen), pairs)
        predicates = logits.new_zeros((*chosen.shape, chosen.shape[1], len(self.predicates)))
        predicates[pairs.unbind(dim=1)] = logits.softmax(dim=1)[:, 1:]
        return attributes.sigmoid().cpu().numpy(), predicates.cpu().numpy()


def _numbered(words: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Words as the network numbers them: from 1, and 0 if unknown."""
    places = {word: place for place, word in enumerate(known, 1)}
    return np.array([places.get(word, 0) for word in words], dtype=np.int64)


def _fingerprint(spec: HeadSpec, weights: dict[str, Tensor]) -> str:
    arrays = (name.encode() + value.numpy().tobytes() for name, value in sorted(weights.items()))
    return checksum(json.dumps(spec.model_dump(), sort_keys=True).encode(), *arrays)


def _read_spec(folder: Path) -> tuple[HeadSpec, str]:
    """A saved head's spec, and the fingerprint that it and the weights must have."""
    path = folder / _SPEC_FILE
    try:
        values = dict(json.loads(path.read_bytes()))
        if (version := int(values.pop("format_version"))) <= FORMAT_VERSION:
            fingerprint = values.pop("fingerprint")
            return HeadSpec(**values), fingerprint
    except OSError as error:
        raise InputError(f"{folder}: has no {_SPEC_FILE}; give the `relations` folder of a run") from error
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{path}: is damaged; copy the relation head again, or train it again") from error
    raise InputError(f"{path}: has format version {version}, newer than this program's; upgrade it")
