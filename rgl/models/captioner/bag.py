"""The control for a graph's structure, which neither paper has: the same concepts, with nothing to tie them."""

from typing import Any

from torch import Tensor, nn

from rgl.graphs import GraphEncoding, GraphVocabulary, SceneGraphEncoder
from rgl.graphs.embedding import Labelled, expand
from rgl.graphs.inputs import Inputs


class BagEncoder(SceneGraphEncoder):
    """A `SceneGraphEncoder` in which a perceptron on each node alone takes the place of the GCN.

    It pools the same objects, attributes and predicates, and cannot tell which belong together.
    """

    def __init__(self, vocabulary: GraphVocabulary, dim: int, **options: Any) -> None:
        super().__init__(vocabulary, dim, **options)
        self.layers = nn.ModuleList(nn.Sequential(nn.Linear(dim, dim), nn.ReLU()) for _ in self.poolings)

    def _encode(self, inputs: Inputs) -> GraphEncoding:
        """An object's attributes are not joined into one node, since that would say that they share an owner."""
        return super()._encode(inputs | {"attribute_object": inputs["attribute_owner"]})

    def _convolve(self, inputs: Inputs, objects: Labelled, attributes: Labelled, relations: Labelled) -> list[Tensor]:
        nodes = map(expand, (objects, attributes, relations))
        pairs = zip(self.layers, nodes, strict=True)
        return [self.dropout(layer(rows)) + (rows if self.residual else 0) for layer, rows in pairs]
