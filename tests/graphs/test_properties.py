"""What must, and what must not, change an encoding."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from graph_builders import Relation, SceneGraph, SceneObject
from rgl.graphs import GraphVocabulary, SceneGraphEncoder, to_batch

VOCABULARY = GraphVocabulary(tuple("abcdef"), tuple("gh"), tuple("ij"))


@st.composite
def scene_graphs(draw, min_objects=0):
    """Graphs with distinct objects. "z" is unknown, and the box stands for an object's features and position."""
    labels = draw(st.lists(st.sampled_from("abcdefz"), min_size=min_objects, unique=True))
    attributes, boxes = st.lists(st.sampled_from("ghz"), max_size=3), st.tuples(*[st.floats(0, 1)] * 4)
    objects = [SceneObject(label, attributes=draw(attributes), box=draw(boxes)) for label in labels]
    if not objects:
        return SceneGraph()
    ends = st.integers(0, len(objects) - 1)
    return SceneGraph(objects, draw(st.lists(st.builds(Relation, ends, st.sampled_from("ijz"), ends), max_size=9)))


@pytest.fixture(scope="module", params=["language", "frame"])
def encode(request):
    torch.manual_seed(0)
    frame = request.param == "frame"
    settings = {"depth": 2, "feature_dim": 4, "position_dim": 4, "mapping": True} if frame else {}
    encoder = SceneGraphEncoder(VOCABULARY, 32, **settings).double().requires_grad_(False)

    def run(*graphs):
        boxes = torch.tensor([item.box for graph in graphs for item in graph.objects]).view(-1, 4)
        return encoder(to_batch(graphs, VOCABULARY), *([boxes, boxes] if frame else []))

    return run


@given(graph=scene_graphs(), data=st.data())
def test_node_order_changes_nothing(encode, graph, data):
    objects = data.draw(st.permutations(range(len(graph.objects))))
    relations = data.draw(st.permutations(range(len(graph.relations))))
    shuffled = SceneGraph(
        [
            replace(graph.objects[i], attributes=data.draw(st.permutations(graph.objects[i].attributes)))
            for i in objects
        ],
        [
            Relation(objects.index(r.subject), r.predicate, objects.index(r.object))
            for r in (graph.relations[i] for i in relations)
        ],
    )
    before, after = encode(graph), encode(shuffled)
    attributes = [before.attribute_object.tolist().index(objects[row]) for row in after.attribute_object]
    assert_close(after.pooled, before.pooled)
    assert_close(after.objects, before.objects[objects])
    assert_close(after.attributes, before.attributes[attributes])
    assert_close(after.relations, before.relations[relations])


@given(graphs=st.lists(scene_graphs(), min_size=2, max_size=4))
def test_batch_mates_change_nothing(encode, graphs):
    together = encode(*graphs)
    for number, graph in enumerate(graphs):
        alone = encode(graph)
        assert_close(together.pooled[number], alone.pooled[0])
        assert_close(together.present[number], alone.present[0])
        for kind in ("object", "attribute", "relation"):
            rows = getattr(together, f"{kind}_graph") == number
            for field in (f"{kind}s", f"{kind}_weights"):
                assert_close(getattr(together, field)[rows], getattr(alone, field))


@given(graph=scene_graphs(min_objects=2))
def test_swapping_subject_and_object_changes_them_and_the_relation(encode, graph):
    forward, backward = (
        encode(replace(graph, relations=(Relation(*triplet), *graph.relations)))
        for triplet in ((0, "i", 1), (1, "i", 0))
    )
    for one, other in [
        (forward.objects[0], backward.objects[0]),
        (forward.objects[1], backward.objects[1]),
        (forward.relations[0], backward.relations[0]),
        (forward.pooled[0, 0], backward.pooled[0, 0]),
        (forward.pooled[0, 2], backward.pooled[0, 2]),
    ]:
        assert (one - other).abs().max() > 1e-3
