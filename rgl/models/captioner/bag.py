"""The control for a graph's structure, which neither paper has: the same concepts, with nothing to tie them."""

from copy import copy
from typing import Any

from torch import Tensor, nn
from torch_geometric.data import Data

from rgl.graphs import GraphEncoding, GraphVocabulary, SceneGraphEncoder


class BagEncoder(SceneGraphEncoder):
    """A `SceneGraphEncoder` in which a perceptron on each node alone takes the place of the GCN.

    It pools the same objects, attributes and predicates, and cannot tell which belong together.
    """

    def __init__(self, vocabulary: GraphVocabulary, dim: int, **options: Any) -> None:
        super().__init__(vocabulary, dim, **options)
        self.layers = nn.ModuleList(nn.Sequential(nn.Linear(dim, dim), nn.ReLU()) for _ in self.poolings)

    def _encode(self, batch: Data, features: Tensor | None, positions: Tensor | None) -> GraphEncoding:
        """An object's attributes are not joined into one node, since that would say that they share an owner."""
        batch = copy(batch)
        batch.attribute_object = batch.attribute_owner
        return super()._encode(batch, features, positions)

    def _convolve(self, batch: Data, objects: Tensor, object_label: Tensor | None) -> list[Tensor]:
        attributes, predicates = self.attribute_labels(batch.attribute_label), self.predicate_labels(batch.edge_attr)
        tables = ((objects, object_label), attributes, predicates)
        nodes = (table if rows is None else table.index_select(0, rows) for table, rows in tables)
        return [self.dropout(layer(rows)) for layer, rows in zip(self.layers, nodes, strict=True)]
