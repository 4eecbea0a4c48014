"""The grounder's inputs: a frame's regions, and a batch of queries about that frame."""

from collections.abc import Callable, Collection, Sequence
from itertools import combinations
from typing import NamedTuple

import torch
from torch import Tensor

from rgl.models.grounder.query import Query

_NEAR = 3  # Two nodes that no relation joins bear on each other if they are at most this far apart in the text.


class Frame(NamedTuple):
    """A frame's N regions, as the detector gives them.

    Attributes:
        features: [N, D].
        boxes: [N, 4], in 0-1.
        colours: [N, COLOUR_FEATURES].
        weights: [N, E]. The detector's logit for a text vector t is `weights @ t + biases`.
        biases: [N].
        rivals: [N], the log-sum-exp of those logits over the names that the grounder was trained on.
    """

    features: Tensor
    boxes: Tensor
    colours: Tensor
    weights: Tensor
    biases: Tensor
    rivals: Tensor

    def logits(self, vectors: Tensor) -> Tensor:
        """[texts, N], the detector's own scores."""
        return vectors @ self.weights.T + self.biases


class Labels(NamedTuple):
    """Text vectors [L, E], and for each whether the network may use what it has learnt of that label [L]."""

    vectors: Tensor
    known: Tensor


class Queries(NamedTuple):
    """Queries as one graph of O nodes, A attributes, R relations, and P pairs of nodes that bear on each other.

    Attributes:
        nodes: O labels.
        traits: [O, 2], whether each is plural and whether it is animate.
        attributes: A labels.
        owners: [A], their nodes.
        predicates: R labels.
        edges: [2, R], the subjects and the objects.
        pairs: [2, P], the earlier node first.
        edge_pairs: [R], each relation's pair.
    """

    nodes: Labels
    traits: Tensor
    attributes: Labels
    owners: Tensor
    predicates: Labels
    edges: Tensor
    pairs: Tensor
    edge_pairs: Tensor


def to_queries(
    queries: Sequence[Query], embed: Callable[[Sequence[str]], Tensor], known: Collection[str], paired: bool = True
) -> Queries:
    """Join queries, of which at least one has a node. Without `paired`, each node stands alone."""
    labels = list(dict.fromkeys(label for query in queries for label in query.labels()))
    table, rows = embed(labels), {label: row for row, label in enumerate(labels)}

    def indices(values: Sequence[object]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=table.device)

    def embedded(bags: Sequence[Sequence[str]]) -> Labels:
        words = indices([rows[word] for bag in bags for word in bag])
        owners = indices([place for place, bag in enumerate(bags) for _ in bag])
        sums = table.new_zeros(len(bags), table.size(1)).index_add_(0, owners, table[words])
        return Labels(torch.nn.functional.normalize(sums), table.new_tensor([bag[-1] in known for bag in bags]))

    nodes = [node for query in queries for node in query.nodes]
    attributes: list[tuple[int, str]] = []
    relations: list[tuple[int, str, int]] = []
    near: list[tuple[int, int]] = []
    start = 0
    for query in queries:
        attributes += [(start + node, label) for node, label in query.attributes]
        relations += [(start + subject, label, start + target) for subject, label, target in query.relations]
        near += [pair for pair in combinations(range(start, start + len(query.nodes)), 2) if pair[1] - pair[0] <= _NEAR]
        start += len(query.nodes)
    joined = [(min(subject, target), max(subject, target)) for subject, _, target in relations]
    pairs = {pair: place for place, pair in enumerate(dict.fromkeys([*near, *joined] if paired else joined))}
    return Queries(
        embedded([node.words for node in nodes]),
        table.new_tensor([(node.plural, node.animate) for node in nodes]),
        embedded([[label] for _, label in attributes]),
        indices([node for node, _ in attributes]),
        embedded([[label] for _, label, _ in relations]),
        indices([(subject, target) for subject, _, target in relations]).view(-1, 2).T,
        indices(list(pairs)).view(-1, 2).T,
        indices([pairs[pair] for pair in joined]),
    )
