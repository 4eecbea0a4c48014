"""The encoder's benchmark and the retrieval example, on tiny inputs."""

import pytest
import torch

from benchmarks.graph_encoder import compare
from examples.retrieval import Caption, Graph, Split, Words, fit, recalls


@pytest.mark.filterwarnings("ignore:There exist node types")
def test_hetero_conv_and_dgl_give_role_gcns_outputs_and_gradients(dgl, graphs, vocabulary):
    """`compare` raises if they differ."""
    assert {"RoleGCN", "HeteroConv", "DGL"} <= compare(graphs * 2, vocabulary, dim=8, seconds=0).keys()


def test_recall_goes_both_ways_and_a_tie_is_a_miss():
    split = Split(None, [Caption(photo, [], None) for photo in (0, 0, 1, 1)])
    scores = torch.tensor([[0.9, 0.1], [0.2, 0.8], [0.5, 0.5], [0.0, 0.3]])
    assert recalls(scores, split) == [50, 100, 100, 50, 100, 100]


@pytest.mark.parametrize("kind", [Words, Graph])
def test_the_example_learns_to_match(graphs, kind):
    captions = [Caption(photo, [item.label for item in graph.objects], graph) for photo, graph in enumerate(graphs)]
    split = Split(torch.randn(4, 16), captions * 2)
    scores = fit(kind(split.captions), split, split, epochs=6, rate=3e-3)
    assert scores.argmax(dim=1).tolist() == [0, 1, 2, 3] * 2
