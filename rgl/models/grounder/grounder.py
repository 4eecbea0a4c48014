"""The grounder: its network and the detector under it, from a text's graph and frames to boxes and probabilities."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from graph_builders.checksums import checksum
from graph_builders.frames import DetectorSettings
from graph_builders.language.lemmas import noun_lemma
from graph_builders.language.noun_classes import is_a
from graph_builders.scene_graph import Box
from rgl.core.errors import InputError
from rgl.core.weights import read_tensors, write_tensors
from rgl.models.grounder.assignment import assign, members, voted_boxes
from rgl.models.grounder.colours import box_colours
from rgl.models.grounder.network import EncodedFrame, EncodedQueries, GrounderNetwork, Logits, NetworkConfig, propagate
from rgl.models.grounder.query import Node, Query
from rgl.models.grounder.tensors import Frame, Queries, to_queries

GROUNDER_FILE = "grounder.safetensors"
PRETRAINED = Path(__file__).parent / "pretrained"
FORMAT_VERSION = 1
_MOST_MEMBERS = 8
_ANIMAL = Node(("animal",), animate=True)
_TOGETHER = 0.25  # How much the rest of the text weighs when an object and its parts choose their frame.


class OpenDetector(Protocol):
    """What the grounder needs of a detector. `OwlVitDetector` documents it."""

    def patches(self, images: Sequence[Image.Image]) -> list[tuple[Tensor, Tensor]]: ...
    def text_space(self, features: Tensor) -> tuple[Tensor, Tensor]: ...
    def embed(self, words: Sequence[str]) -> Tensor: ...


class Located(NamedTuple):
    """A node's frame, its box in 0-1, the separate objects of a plural, and the probability that it is there."""

    frame: int
    box: Box
    members: tuple[Box, ...]
    probability: float


class Answers(NamedTuple):
    """A query's nodes; and given that they are there, the probability of each attribute and each relation."""

    nodes: list[Located]
    attributes: list[float]
    relations: list[float]


@dataclass(frozen=True)
class Grounder:
    """A trained grounder.

    Attributes:
        network: The correction to the detector.
        settings: The detector that it corrects.
        known: The labels that it has learnt something of.
        names: [names, E], the text vectors of the object names that a region's score is compared with.
    """

    network: GrounderNetwork
    settings: DetectorSettings
    known: frozenset[str]
    names: Tensor

    @classmethod
    def load(cls, folder: Path | None = None, device: torch.device | str = "cpu") -> Self:
        """The grounder in a folder; by default, the bundled one."""
        if not (path := (folder or PRETRAINED) / GROUNDER_FILE).is_file():
            raise InputError(f"{folder}: has no {GROUNDER_FILE}; give a folder that `rgl train-grounder` wrote")
        tensors, metadata = read_tensors(path)
        try:
            stated = json.loads(metadata["grounder"])
            if stated["version"] > FORMAT_VERSION:
                raise InputError(f"{path}: was written by a later version of RGL; upgrade RGL")
            names = tensors.pop("names").float()
            with torch.random.fork_rng(devices=[]):  # Loading must not move a seeded caller's random numbers.
                network = GrounderNetwork(NetworkConfig(**stated["network"]), stated["region_dim"], names.size(1))
            network.load_state_dict(tensors)
            settings, known = DetectorSettings(**stated["detector"]), frozenset(stated["known"])
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(f"{path}: holds no grounder; give a folder that `rgl train-grounder` wrote") from error
        return cls(network.to(device).eval(), settings, known, names.to(device))

    def save(self, folder: Path) -> None:
        """Write the grounder as one file, in half precision."""
        stated = {
            "version": FORMAT_VERSION,
            "network": self.network.config.model_dump(),
            "region_dim": self.network.from_features.in_features,
            "detector": self.settings.model_dump(),
            "known": sorted(self.known),
        }
        tensors = {name: value.half() for name, value in (self.network.state_dict() | {"names": self.names}).items()}
        write_tensors(folder / GROUNDER_FILE, tensors, grounder=json.dumps(stated))

    @property
    def fingerprint(self) -> str:
        """Tells its weights from others."""
        values = torch.cat([value.flatten() for value in self.network.state_dict().values()])
        return checksum(values.cpu().numpy())

    @torch.no_grad()
    def encode(self, detector: OpenDetector, features: Tensor, boxes: Tensor, colours: np.ndarray) -> EncodedFrame:
        """A frame, from the detector's patch states, their boxes, and the frame's `colour_map`."""
        return self.network.encode_frame(make_frame(detector, features, boxes, colours, self.names))

    @torch.no_grad()
    def answer(self, embed: Callable[[Sequence[str]], Tensor], frames: Sequence[EncodedFrame], query: Query) -> Answers:
        """Find a query's nodes in a photo's frame or a video's frames, and verify what is said of them.

        An object and the parts that it wears or has are taken from one frame. The odds that an object is in a video
        are the mean of its odds in the frames, so that more frames do not make a false claim likelier.
        """
        if not query.nodes:
            return Answers([], [], [])
        read, queries, encoded = self._read(embed, query)
        found, logits = zip(*(self._answer_frame(frame, read, queries, encoded) for frame in frames), strict=True)
        objects, attributes, relations = (torch.stack(own).cpu().double() for own in zip(*logits, strict=True))
        objects = objects + self._animal_priors(embed, frames, query)
        if read is not query:  # What was not read is as likely true as false.
            attributes, relations = (
                objects.new_zeros(len(frames), len(own)) for own in (query.attributes, query.relations)
            )
        owners = query.owners()
        chosen = _choose_frames(query, Logits(objects, attributes, relations))
        present = (objects.logsumexp(0) - math.log(len(frames))).sigmoid().tolist()
        nodes = []
        for node, frame in enumerate(chosen):
            there = present[node] if owners[node] == node else min(present[node], float(objects[frame, node].sigmoid()))
            box, several = found[frame][node]
            nodes.append(Located(frame, box, several, there))
        said = [float(attributes[chosen[node], place].sigmoid()) for place, (node, _) in enumerate(query.attributes)]
        ends = [[subject, target] for subject, _, target in query.relations]
        # A relation is judged in the frames that show both of its objects.
        shown = [functional.logsigmoid(objects[:, own]).sum(1).softmax(0) for own in ends]
        return Answers(nodes, said, [float(own @ relations[:, place].sigmoid()) for place, own in enumerate(shown)])

    @torch.no_grad()
    def region_scores(self, embed: Callable[[Sequence[str]], Tensor], frame: EncodedFrame, query: Query) -> Tensor:
        """[nodes, N] scores in 0-1: a node's best region has the probability that the node is in the frame."""
        _, queries, encoded = self._read(embed, query)
        match = self.network.match(frame, queries, encoded)
        beliefs = propagate(match.unary, match.pairwise, queries.pairs).exp()
        scores = match.presence.sigmoid() * beliefs / beliefs.amax(1, keepdim=True)
        return torch.zeros_like(match.scores).scatter(1, match.regions, scores)

    def _animal_priors(
        self, embed: Callable[[Sequence[str]], Tensor], frames: Sequence[EncodedFrame], query: Query
    ) -> Tensor:
        """[frames, nodes]. The odds of an animal that it never learnt are scaled by the probability of any animal."""
        names = [node.words[-1] for node in query.nodes]
        new = torch.tensor([name not in self.known and is_a(noun_lemma(name.split()[-1]), "animal") for name in names])
        if not new.any() or _ANIMAL.words[-1] not in self.known:
            return torch.zeros(len(frames), len(names))
        read = self._read(embed, Query((_ANIMAL,)))
        logits = torch.stack([self._answer_frame(frame, *read)[1].objects for frame in frames])
        return functional.logsigmoid(logits).cpu() * new

    def _read(self, embed: Callable[[Sequence[str]], Tensor], query: Query) -> tuple[Query, Queries, EncodedQueries]:
        reading = self.network.config.reading
        queries = to_queries([read := query.read_as(reading)], embed, self.known, reading == "graph")
        return read, queries, self.network.encode_queries(queries)

    def _answer_frame(
        self, frame: EncodedFrame, query: Query, queries: Queries, encoded: EncodedQueries
    ) -> tuple[list[tuple[Box, tuple[Box, ...]]], Logits]:
        match = self.network.match(frame, queries, encoded)
        assignment = assign(query, queries, match, exclusive=self.network.config.reading == "graph")
        beliefs, voted = assignment.beliefs, voted_boxes(match.boxes, assignment).tolist()
        counts = {node: int(label) for node, label in query.attributes if label.isdecimal()}
        found = []
        for node, boxes in enumerate(match.boxes.tolist()):
            most = counts.get(node, _MOST_MEMBERS)
            several = members(match.boxes[node], beliefs[node], most) if query.nodes[node].plural else []
            found.append((tuple(voted[node]), tuple(tuple(boxes[own]) for own in several) if several[1:] else ()))
        return found, self.network.verify(frame, queries, encoded, match, beliefs)


def make_frame(detector: OpenDetector, features: Tensor, boxes: Tensor, colours: np.ndarray, names: Tensor) -> Frame:
    """A frame's regions, with the detector's scores for them."""
    weights, biases = detector.text_space(features)
    return Frame(
        features, boxes, box_colours(colours, boxes), weights, biases, (weights @ names.T).logsumexp(1) + biases
    )


def _choose_frames(query: Query, logits: Logits) -> list[int]:
    """For each node, the frame in which all that is said of its owner and of the owner's parts is likeliest."""
    objects, attributes, relations = map(functional.logsigmoid, logits)
    owners = torch.tensor(query.owners())
    by_owner = torch.zeros_like(objects).index_add(1, owners, objects)
    by_owner.index_add_(1, owners[[node for node, _ in query.attributes]], attributes)
    by_owner.index_add_(1, owners[[subject for subject, _, _ in query.relations]], relations)
    whole = by_owner.sum(1, keepdim=True) / len(owners.unique())
    return (by_owner + _TOGETHER * whole).argmax(0)[owners].tolist()
