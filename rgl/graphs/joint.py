"""Photos' graphs and sentences' graphs in one space."""

import os
from collections.abc import Iterable

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from graph_builders.scene_graph import SceneGraph
from rgl.core.errors import InputError
from rgl.graphs.encoder import SceneGraphEncoder
from rgl.graphs.tensors import as_graph_list, image_sizes, to_batch

_BATCH_SIZE = 256
_MIDDLE = 0.5  # A frame encoder also reads a box's time, and a photo is the middle frame of a video of one.


class JointEncoder(nn.Module):
    """A captioner's two graph encoders, and the mapping (Eq. 4) that takes the one's output to the other's.

    Args:
        run: The folder of a run that has been through both stages, or the name of a bundled one.

    Attributes:
        language: The `SceneGraphEncoder` of sentences' graphs.
        frame: That of frame graphs, which holds the mapping. It knows the labels of `rgl.detect(photo, run)`.

    Example:
        >>> from graph_builders import SceneGraph, SceneObject
        >>> from rgl.graphs import JointEncoder
        >>> joint = JointEncoder()
        >>> (photo,) = joint.embed([SceneGraph([SceneObject("dog", box=(90, 60, 500, 400))])], image_size=(640, 480))
        >>> dog, car = joint.embed(map(SceneGraph.from_factual, ["( dog )", "( car )"]))
        >>> bool(photo @ dog > photo @ car)
        True
    """

    def __init__(self, run: str | os.PathLike[str] = "bundled-video") -> None:
        super().__init__()
        self.language, self.frame = SceneGraphEncoder.from_run(run), SceneGraphEncoder.from_run(run, "frame")
        self.eval()

    @torch.no_grad()
    def embed(self, graphs: Iterable[SceneGraph], image_size: ArrayLike | None = None) -> Tensor:
        """Turn each graph into one vector. A graph has no region features, so every object gets the run's mean ones.

        Args:
            graphs: Graphs of sentences, or with `image_size`, of photos.
            image_size: The photos' width and height, or those of each; (1, 1) for boxes in 0-1.

        Returns:
            A float32 tensor [graphs, dim] on the CPU. Its rows have length 1, so their dot products are cosines.
        """
        graphs = as_graph_list(graphs)
        if image_size is None:
            if any(item.box for graph in graphs for item in graph.objects):
                raise InputError("these graphs have boxes, so they are of photos; give their image_size")
            return self.language.embed(graphs)
        sizes, vectors = image_sizes(image_size, len(graphs)), torch.empty(len(graphs), self.frame.dim)
        device, width = next(self.parameters()).device, self.frame.to_dict()["settings"]["feature_dim"]
        for start in range(0, len(graphs), _BATCH_SIZE):
            rows = slice(start, start + _BATCH_SIZE)
            batch = to_batch(graphs[rows], self.frame.vocabulary, image_size=sizes[rows]).to(device)
            positions = nn.functional.pad(batch.positions, (0, 1), value=_MIDDLE)
            vectors[rows] = self.frame(batch, positions.new_zeros(len(positions), width), positions).vectors
        return vectors
