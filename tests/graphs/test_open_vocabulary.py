import copy
from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from graph_builders import InputError, Relation, SceneGraph
from rgl.graphs import SceneGraphEncoder, to_batch, to_data, to_hetero_data


@pytest.fixture
def encoder(embedder):
    return SceneGraphEncoder(embedder, 40, binding_dim=16, correction_dim=32, dropout=0.3, label_dropout=0.3)


@pytest.fixture
def trained(encoder):
    """Random changes stand in for training, so that no weight is still zero."""
    for parameter in encoder.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return encoder.eval()


def test_the_content_starts_as_the_mean_of_the_label_embeddings(encoder, embedder):
    (vector,) = encoder.embed([SceneGraph.from_factual("( yeti , ride , gnu ) , ( gnu , is , puce )")])
    mean = embedder(["yeti", "ride", "gnu", "puce"]).mean(dim=0)
    assert_close(vector[:24] / vector[:24].norm(), mean / mean.norm())


@pytest.mark.parametrize(
    ("facts", "swapped"),
    [("( a , p , b )", "( b , p , a )"), ("( a , x ) , ( b , y )", "( a , y ) , ( b , x )")],
)
def test_a_swap_flips_the_structure_whatever_the_words(trained, facts, swapped):
    one, other = trained.embed(map(SceneGraph.from_factual, (facts, swapped)))[:, 24:]
    assert one.norm() > 0.1
    assert_close(one, -other)


def test_a_vector_depends_on_neither_the_batch_nor_the_order_of_nodes(trained, graphs):
    vectors = trained.embed(graphs)
    assert_close(vectors.norm(dim=1), torch.ones(4))
    assert_close(trained.embed(iter(graphs), batch_size=1), vectors)
    assert_close(trained(to_data(graphs[0], trained.vocabulary)).vectors, vectors[:1])
    objects = [replace(item, attributes=item.attributes[::-1]) for item in graphs[0].objects[::-1]]
    relations = [Relation(3 - r.subject, r.predicate, 3 - r.object) for r in graphs[0].relations[::-1]]
    assert_close(trained.embed([SceneGraph(objects, relations)]), vectors[:1])
    assert trained.embed([]).shape == (0, 40)


def test_embed_uses_no_dropout_and_leaves_the_modes_as_they_were(encoder, graphs):
    encoder.layers.eval()
    vectors = encoder.embed(graphs)
    assert encoder.training and encoder.dropout.training and not encoder.layers.training
    assert not vectors.requires_grad
    assert_close(vectors, copy.deepcopy(encoder).eval()(to_batch(graphs, encoder.vocabulary)).vectors)


@pytest.mark.parametrize("empty", [False, True])
def test_every_parameter_gets_a_finite_gradient(trained, graphs, empty):
    (
        trained(to_batch([SceneGraph()] if empty else graphs, trained.vocabulary)).vectors @ torch.randn(40)
    ).sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in trained.parameters())
    assert empty or all(parameter.grad.any() for parameter in trained.parameters())


def test_it_runs_compiled_in_other_precisions_and_without_reading_values_back(trained, graphs):
    batch = to_batch(graphs, trained.vocabulary)
    expected = trained(batch).vectors
    assert_close(torch.compile(trained, backend="eager", fullgraph=True)(batch).vectors, expected)
    with torch.autocast("cpu", torch.bfloat16):
        assert_close(trained(batch).vectors, expected, atol=0.03, rtol=0)
    for dtype in (torch.float64, torch.bfloat16):
        assert_close(copy.deepcopy(trained).to(dtype).embed(graphs), expected, atol=0.03, rtol=0)
    assert trained.to("meta")(batch.to("meta")).vectors.is_meta


def test_frame_graphs_and_other_layouts_take_an_embedder(embedder, graphs):
    encoder = SceneGraphEncoder(embedder, 8, feature_dim=3, position_dim=4, mapping=True, depth=2)
    out = encoder(to_batch(graphs, embedder), torch.randn(7, 3), torch.rand(7, 4))
    assert (out.pooled.shape, out.unknown.tolist()) == ((4, 3, 8), [0, 0, 0, 0])
    assert_close(to_hetero_data(graphs[0], embedder)["relation"].x, embedder(["in", "climb", "near"]))
    with pytest.raises(InputError, match="needs features or positions"):
        encoder.embed(graphs)


def test_mistakes_are_named(encoder, embedder, graphs):
    for mistake, message in (
        (lambda: encoder.embed(graphs[0]), "put it in a list"),
        (lambda: encoder.embed(["a dog runs"]), "type str; graph_builders.parse"),
        (lambda: encoder.embed(graphs, batch_size=0), "batch_size is 0"),
        (lambda: SceneGraphEncoder(embedder.model), "give a GraphVocabulary or a LabelEmbedder"),
        (lambda: SceneGraphEncoder(embedder, 8, binding_dim=8), "below dim"),
        (lambda: SceneGraphEncoder(embedder, correction_dim=8), "correction_dim needs binding_dim"),
        (lambda: SceneGraphEncoder(embedder, label_embeddings={"man": [1]}), "leave it out"),
    ):
        with pytest.raises(InputError, match=message):
            mistake()
