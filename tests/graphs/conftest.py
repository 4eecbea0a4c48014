import zlib

import numpy as np
import pytest
import torch

from graph_builders.scene_graph import Relation, SceneGraph, SceneObject
from rgl.graphs import GraphVocabulary, LabelEmbedder


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def dgl(monkeypatch):
    monkeypatch.setenv("DGLBACKEND", "pytorch")  # Without it, DGL writes a file in the home folder.
    return pytest.importorskip("dgl")


@pytest.fixture
def graphs():
    """Both roles in one object, a loop, a repeated relation, a lone object, and graphs that lack each type of node."""
    climb = SceneGraph(
        (
            SceneObject("man", attributes=("young", "tall")),
            SceneObject("sky"),
            SceneObject("shirt", attributes=("blue",)),
            SceneObject("wall"),
        ),
        (Relation(0, "in", 2), Relation(0, "climb", 3), Relation(3, "near", 0)),
    )
    dogs = SceneGraph((SceneObject("dog", attributes=("two",)),))
    loops = SceneGraph(
        (SceneObject("dog"), SceneObject("man")), (Relation(0, "lick", 0), *[Relation(0, "near", 1)] * 2)
    )
    return [climb, SceneGraph(), dogs, loops]


@pytest.fixture
def vocabulary(graphs):
    return GraphVocabulary.from_graphs(graphs)


@pytest.fixture
def embedder():
    return random_embedder()


def random_embedder():
    """Each label gets a random vector of its own, with no model."""
    return LabelEmbedder(lambda labels: [np.random.default_rng(zlib.crc32(x.encode())).normal(size=24) for x in labels])
