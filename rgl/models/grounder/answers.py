"""From a query and encoded frames to boxes and probabilities."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from graph_builders.scene_graph import Box
from rgl.core.weights import read_tensors
from rgl.models.grounder import positions
from rgl.models.grounder.assignment import assign, members, voted_boxes
from rgl.models.grounder.geometry import overlaps
from rgl.models.grounder.grounder import PRETRAINED, TrainedGrounder
from rgl.models.grounder.instances import Instances, InstanceScorer
from rgl.models.grounder.network import EncodedFrame, EncodedQueries, Match
from rgl.models.grounder.query import Count, Query
from rgl.models.grounder.rivals import RivalNames, RivalScorer
from rgl.models.grounder.tensors import Queries, to_queries

SCORERS = PRETRAINED / "scorers.safetensors"
_MOST_MEMBERS = 8
_TOGETHER = 0.25  # How much the rest of the text weighs when an object and its parts choose their frame.
_OUT_OF_PLACE = 1e-4  # The least weight of a region, so that a false position leaves an object where it is.


class Scorers(nn.Module):
    """Two small models that read no word, and so serve any grounder. `python -m tools.checker` fits them."""

    def __init__(self) -> None:
        super().__init__()
        self.instances, self.rivals = InstanceScorer(), RivalScorer()

    @classmethod
    def load(cls, path: Path = SCORERS) -> Self:
        """The bundled ones."""
        with torch.random.fork_rng(devices=[]):
            scorers = cls()
        scorers.load_state_dict(read_tensors(path, "install RGL again")[0])
        return scorers.eval()


class Located(NamedTuple):
    """A node's frame, its box in 0-1, the separate objects of a plural, and the probability that it is there."""

    frame: int
    box: Box
    members: tuple[Box, ...]
    probability: float


class Answers(NamedTuple):
    """A query's nodes; and given that they are there, the probabilities of what is said of them.

    A count's `members` are the objects that were counted.
    """

    nodes: list[Located]
    attributes: list[float]
    relations: list[float]
    places: list[float]
    counts: list[Located]


class FrameAnswers(NamedTuple):
    """A query in one frame: each node's box and members, the objects of the names that need them, and logits."""

    boxes: list[tuple[Box, tuple[Box, ...]]]
    instances: dict[int, Instances]
    objects: Tensor
    attributes: Tensor
    relations: Tensor
    places: Tensor


@dataclass(frozen=True)
class Answerer:
    """A grounder at work.

    Attributes:
        trained: Its weights.
        embed: The detector's text vectors.
        rivals: The names that each name has to beat.
        scorers: For those rivals, and for counts and positions.
    """

    trained: TrainedGrounder
    embed: Callable[[Sequence[str]], Tensor]
    rivals: RivalNames
    scorers: Scorers

    @torch.no_grad()
    def answer(self, frames: Sequence[EncodedFrame], query: Query) -> Answers:
        """Find a query's nodes in a photo's frame or a video's frames, and verify what is said of them.

        An object and the parts that it wears or has are taken from one frame. The odds that an object is in a video
        are the mean of its odds in the frames, so that more frames do not make a false claim likelier.
        """
        if not query.nodes:
            return Answers([], [], [], [], [])
        reading = self.trained.network.config.reading
        queries = to_queries([query.read_as(reading)], self.embed, self.trained.known, reading == "graph")
        encoded = self.trained.network.encode_queries(queries)
        found = [self._answer_frame(frame, query, queries, encoded) for frame in frames]
        objects, attributes, relations, places = (
            torch.stack([getattr(frame, kind) for frame in found]).cpu().double()
            for kind in ("objects", "attributes", "relations", "places")
        )
        owners, chosen = query.owners(), _choose_frames(query, objects, torch.cat([attributes, places, relations], 1))
        present, chances = (objects.logsumexp(0) - math.log(len(frames))).sigmoid().tolist(), objects.sigmoid()
        nodes = []
        for node, frame in enumerate(chosen):
            there = present[node] if owners[node] == node else min(present[node], float(chances[frame, node]))
            nodes.append(Located(frame, *found[frame].boxes[node], there))
        # A relation is judged in the frames that show both of its objects.
        shown = [chances[:, [subject, target]].log().sum(1).softmax(0) for subject, _, target in query.relations]
        return Answers(
            nodes,
            [float(attributes[chosen[node], row].sigmoid()) for row, (node, _) in enumerate(query.attributes)],
            [float(weights @ relations[:, row].sigmoid()) for row, weights in enumerate(shown)],
            [float(places[chosen[node], row].sigmoid()) for row, (node, _) in enumerate(query.places)],
            [_counted(found, chances[:, count.node], count) for count in query.counts],
        )

    def _answer_frame(
        self, seen: EncodedFrame, query: Query, queries: Queries, encoded: EncodedQueries
    ) -> FrameAnswers:
        network, whole = self.trained.network, self.trained.network.config.reading == "graph"
        ends = [(query.relations[row][0], position, query.relations[row][2]) for row, position in query.layouts]
        singled_out = {node for node, _ in query.places} | {count.node for count in query.counts}
        singled_out |= {node for subject, _, target in ends for node in (subject, target)}
        instances = {
            node: self.scorers.instances.instances(seen.frame, self.embed([query.nodes[node].name])[0])
            for node in singled_out
        }
        match = _with_positions(network.match(seen, queries, encoded), query, queries, instances, whole)
        assignment = assign(query, queries, match, exclusive=whole)
        beliefs, voted = assignment.beliefs, voted_boxes(match.boxes, assignment)
        objects, attributes, relations = network.verify(seen, queries, encoded, match, beliefs)
        if not whole:  # What was not read is as likely true as false.
            attributes, relations = objects.new_zeros(len(query.attributes)), objects.new_zeros(len(query.relations))
        for (row, _), (subject, position, target) in zip(query.layouts, ends, strict=True):
            relations[row] = positions.between(position, voted[subject], voted[target])
        places = [positions.in_frame(position, voted[node, None], instances[node]) for node, position in query.places]
        numbers, boxes = {count.node: count.number for count in query.counts if count.bound == "exactly"}, []
        for node, box in enumerate(voted.tolist()):
            plural, most = query.nodes[node].plural, numbers.get(node, _MOST_MEMBERS)
            several = members(match.boxes[node], beliefs[node], most) if plural else []
            boxes.append((tuple(box), tuple(map(tuple, match.boxes[node, several].tolist())) if several[1:] else ()))
        cues = self.rivals.cues(seen.frame, seen.picture, query.nodes, queries.nodes, objects)
        objects = self.scorers.rivals(query.nodes, cues)
        return FrameAnswers(boxes, instances, objects, attributes, relations, torch.cat([objects[:0], *places]))


def _with_positions(
    match: Match, query: Query, queries: Queries, instances: dict[int, Instances], paired: bool
) -> Match:
    """Let the query's positions choose among the objects of a name. They draw no belief to a region that is none."""

    def real(node: int) -> Tensor:
        if not (credible := instances[node].credible).any():  # The only one stays where the grounder sees it.
            return (overlaps(match.boxes[node], match.boxes[node, match.unary[node].argmax()])[0] > 0.5).to(credible)
        return ((overlaps(match.boxes[node, :, None], instances[node].boxes)[0] > 0.5) * credible).amax(1)

    unary, pairwise = match.unary.clone(), match.pairwise.clone()
    for node, position in query.places:
        weights = real(node) * positions.preference(position, match.boxes[node], instances[node]).exp()
        unary[node] += (weights + _OUT_OF_PLACE).log()
    for row, position in query.layouts if paired else ():
        subject, _, target = query.relations[row]
        fits = positions.between(position, match.boxes[subject, :, None], match.boxes[target]).sigmoid()
        weights = (real(subject)[:, None] * real(target) * fits + _OUT_OF_PLACE).log()
        pairwise[queries.edge_pairs[row]] += weights if subject < target else weights.T
    return match._replace(unary=unary, pairwise=pairwise)


def _counted(found: Sequence[FrameAnswers], chances: Tensor, count: Count) -> Located:
    """A count holds of a video if it holds of a frame that shows the objects about as surely as any."""
    probabilities = chances / chances.max().clamp(min=1e-30)
    probabilities *= chances.new_tensor([frame.instances[count.node].probability(count) for frame in found])
    boxes = found[frame := int(probabilities.argmax())].instances[count.node].likely()
    around = torch.cat([boxes[:, :2].amin(0), boxes[:, 2:].amax(0)])
    return Located(frame, tuple(around.tolist()), tuple(map(tuple, boxes.tolist())), float(probabilities[frame]))


def _choose_frames(query: Query, objects: Tensor, said: Tensor) -> list[int]:
    """For each node, the frame in which all that is said of its owner and of the owner's parts is likeliest.

    `said` [frames, claims] has the logits of the attributes, the places and the relations.
    """
    owners = torch.tensor(query.owners())
    about = [node for node, _ in (*query.attributes, *query.places)] + [node for node, _, _ in query.relations]
    by_owner = torch.zeros_like(objects).index_add(1, owners, functional.logsigmoid(objects))
    by_owner.index_add_(1, owners[about], functional.logsigmoid(said))
    whole = by_owner.sum(1, keepdim=True) / len(owners.unique())
    return (by_owner + _TOGETHER * whole).argmax(0)[owners].tolist()
