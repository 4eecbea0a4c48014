"""The encoder's benchmark and the retrieval example, on tiny inputs."""

import runpy
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def retrieval():
    return runpy.run_path(str(ROOT / "examples" / "retrieval.py"))


@pytest.mark.filterwarnings("ignore:There exist node types")
def test_hetero_conv_and_dgl_give_role_gcns_outputs_and_gradients(dgl, graphs, vocabulary):
    compare = runpy.run_path(str(ROOT / "benchmarks" / "graph_encoder.py"))["compare"]  # It raises on a difference.
    assert {"RoleGCN", "HeteroConv", "DGL"} <= compare(graphs * 2, vocabulary, dim=8, seconds=0).keys()


def test_recall_goes_both_ways_and_a_tie_is_a_miss(retrieval):
    split = retrieval["Split"](None, [retrieval["Caption"](photo, [], None) for photo in (0, 0, 1, 1)])
    scores = torch.tensor([[0.9, 0.1], [0.2, 0.8], [0.5, 0.5], [0.0, 0.3]])
    assert retrieval["recalls"](scores, split) == [50, 100, 100, 50, 100, 100]


@pytest.mark.parametrize("kind", ["Words", "Graph"])
def test_the_example_learns_to_match(retrieval, graphs, kind):
    captions = [
        retrieval["Caption"](photo, [item.label for item in graph.objects], graph) for photo, graph in enumerate(graphs)
    ]
    split = retrieval["Split"](torch.randn(4, 16), captions * 2)
    scores = retrieval["fit"](retrieval[kind](split.captions), split, split, epochs=6, rate=3e-3)
    assert scores.argmax(dim=1).tolist() == [0, 1, 2, 3] * 2
