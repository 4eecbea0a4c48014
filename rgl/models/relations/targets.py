"""Examples as numbers: a head's vocabularies, each frame's targets, and batches of them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from graph_builders.frames import FrameProposals
from graph_builders.frames.head import HeadSpec
from graph_builders.frames.motifs import RegionBatch, ordered_pairs, padded
from rgl.models.relations.examples import AnnotatedFrame

PARSED, ANNOTATED = (1000, 200, 200), (2000, 500, 700)
"""The most names, predicates and attributes of a head that learns from parsed captions, or from annotated graphs."""
_BYSTANDERS = 6


def vocabularies(
    examples: Sequence[AnnotatedFrame], labels: Sequence[str], min_count: int, most: tuple[int, int, int]
) -> HeadSpec:
    """The spec of a head that knows every word said of `min_count` objects or pairs."""
    most_names, most_predicates, most_attributes = most
    entities = [entity for example in examples for entity in example.entities]
    predicates = frequent_words((p for example in examples for _, p, _ in example.triplets), min_count, most_predicates)
    attributes = frequent_words((word for entity in entities for word in entity.attributes), min_count, most_attributes)
    spec = HeadSpec(labels=tuple(labels), names=tuple(labels), predicates=predicates, attributes=attributes)
    if (features := examples[0].proposals.features) is None:
        return spec
    said = [name for entity in entities for name in entity.names]
    whole = set(frequent_words(said, min_count, most_names))
    names = frequent_words((name if name in whole else _last_word(name) for name in said), min_count, most_names)
    # A label that never matched a boxed word has taught the head no better name for itself.
    matched = {int(e.proposals.labels[region]) for e in examples for entity in e.entities for region in entity.regions}
    unmatched = [label for place, label in enumerate(labels) if place not in matched]
    names = tuple(dict.fromkeys([*names, *unmatched])) or spec.labels
    return spec.model_copy(update={"names": names, "features": features.shape[1]})


def frequent_words(words: Iterable[str], min_count: int, most: int) -> tuple[str, ...]:
    ranked = sorted(Counter(words).items(), key=lambda item: (-item[1], item[0]))
    return tuple(word for word, count in ranked[:most] if count >= min_count)


def _last_word(name: str) -> str:
    return name.rpartition(" ")[2]


@dataclass(frozen=True)
class FrameTargets:
    """An example with E entities, in a head's numbering.

    Attributes:
        video: The id of the video that it is from.
        proposals: Its N regions.
        regions: [E, most], the regions that show each entity, with `shown` [E] of them real.
        salient: [N], whether a region shows an entity.
        names: [E], each entity's commonest name; without features, the label of its best region.
        naming: [rows, 3]: an entity, a name, and how often it is called so.
        attributes: [rows, 2]: an entity and an attribute.
        triplets: [rows, 4]: subject, object, predicate and count. Predicate 0 is one outside the vocabulary.
    """

    video: str
    proposals: FrameProposals
    regions: np.ndarray
    shown: np.ndarray
    salient: np.ndarray
    names: np.ndarray
    naming: np.ndarray
    attributes: np.ndarray
    triplets: np.ndarray


def encode(examples: Sequence[AnnotatedFrame], spec: HeadSpec) -> list[FrameTargets]:
    """The targets of examples whose labels are the spec's."""
    name_of = {word: place for place, word in enumerate(spec.names, 1)}
    predicate_of = {word: place for place, word in enumerate(spec.predicates, 1)}
    attribute_of = {word: place for place, word in enumerate(spec.attributes)}
    encoded = []
    for example in examples:
        entities, proposals = example.entities, replace(example.proposals, labels=example.proposals.labels + 1)
        regions = padded([np.array(entity.regions) for entity in entities]).numpy()
        salient = np.isin(np.arange(len(proposals.boxes)), [r for entity in entities for r in entity.regions])
        names, naming = proposals.labels[regions[:, 0]].astype(np.int64), []
        for place, entity in enumerate(entities if spec.features else ()):
            said = [(name_of.get(w) or name_of.get(_last_word(w)), count) for w, count in entity.names.most_common()]
            known = [(place, name, count) for name, count in said if name]
            names[place] = known[0][1] if known else 0
            naming += known
        attributes = [(e, attribute_of[a]) for e, x in enumerate(entities) for a in x.attributes if a in attribute_of]
        triplets = [(s, o, predicate_of.get(p, 0), count) for (s, p, o), count in example.triplets.items()]
        shown = np.array([len(entity.regions) for entity in entities])
        tables = (_table(naming, 3), _table(attributes, 2), _table(triplets, 4))
        encoded.append(FrameTargets(example.video, proposals, regions, shown, salient, names, *tables))
    return encoded


def _table(rows: Sequence[tuple[int, ...]], width: int) -> np.ndarray:
    return np.array(rows, dtype=np.int64).reshape(-1, width)


@dataclass(frozen=True)
class TargetBatch:
    """B frames with at most K entities.

    Attributes:
        regions: The frames' proposals.
        salient: [B, N].
        chosen: [B, K], a region for each entity, and then for any bystanders; -1 pads.
        annotated: [B, K], true for entities.
        names: [B, K].
        naming: [B, K, names], counts.
        attributes: [B, K, attributes], 0 or 1.
        pairs: [pairs, 3]: the frame, subject and object of every two entities.
        predicates: [pairs, 1 + predicates], counts. Column 0 is 1 for a pair of which nothing is said.
    """

    regions: RegionBatch
    salient: Tensor
    chosen: Tensor
    annotated: Tensor
    names: Tensor
    naming: Tensor
    attributes: Tensor
    pairs: Tensor
    predicates: Tensor


def collate(
    frames: Sequence[FrameTargets], spec: HeadSpec, device: torch.device, random: np.random.Generator | None = None
) -> TargetBatch:
    """A batch. An entity is shown by its best region; in training, with `random`, by any of its regions."""
    picks = [_choose(frame, spec, random) for frame in frames]
    chosen, names = padded([regions for regions, _ in picks], -1), padded([names for _, names in picks])
    annotated = torch.arange(chosen.shape[1]) < torch.tensor([len(frame.names) for frame in frames])[:, None]

    def columns(name: str) -> tuple[Tensor, ...]:
        tables = [getattr(frame, name) for frame in frames]
        owner = np.repeat(np.arange(len(frames)), [len(table) for table in tables])
        return torch.from_numpy(np.column_stack([owner, np.concatenate(tables)])).unbind(dim=1)

    naming = torch.zeros(*chosen.shape, len(spec.names) + 1)
    frame, entity, name, count = columns("naming")
    naming.index_put_((frame, entity, name), count.float(), accumulate=True)
    attributes = torch.zeros(*chosen.shape, len(spec.attributes))
    attributes[columns("attributes")] = 1

    pairs = ordered_pairs(annotated)
    row_of = torch.zeros(*chosen.shape, chosen.shape[1], dtype=torch.int64)
    row_of[pairs.unbind(dim=1)] = torch.arange(len(pairs))
    frame, subject, target, predicate, count = columns("triplets")
    predicates = torch.zeros(len(pairs), len(spec.predicates) + 1)
    predicates.index_put_((row_of[frame, subject, target], predicate), count.float(), accumulate=True)
    predicates[:, 0] = predicates.sum(dim=1) == 0

    salient = padded([frame.salient for frame in frames])
    tensors = (salient, chosen, annotated, names, naming, attributes, pairs, predicates)
    regions = RegionBatch.of([frame.proposals for frame in frames], device)
    return TargetBatch(regions, *(tensor.to(device) for tensor in tensors))


def _choose(frame: FrameTargets, spec: HeadSpec, random: np.random.Generator | None) -> tuple[np.ndarray, np.ndarray]:
    if random is None:
        return frame.regions[:, 0], frame.names
    regions = frame.regions[np.arange(len(frame.names)), random.integers(frame.shown)]
    if spec.features:
        return regions, frame.names
    # Without features the detector chooses a graph's objects, so the edge context must get used to unnamed ones.
    others = np.flatnonzero(~frame.salient)[: random.integers(_BYSTANDERS + 1)]
    return np.concatenate([regions, others]), np.concatenate([frame.names, frame.proposals.labels[others]])
