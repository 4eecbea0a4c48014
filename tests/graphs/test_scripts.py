"""The encoder's benchmarks and the retrieval example, on tiny inputs."""

import pytest
import torch

from benchmarks.graph_embeddings import preference, retrieval, written_triples
from benchmarks.graph_encoder import cases, seconds
from examples.retrieval import Caption, Graph, Split, Words, fit, recalls


def test_the_speed_benchmark_takes_every_encoder_through_a_backward_pass(graphs):
    for encoder, batches in cases(graphs, dim=8, batch_size=3).values():
        assert seconds(encoder, batches) > 0
        assert len(batches) == 2 and encoder.layers[0].alone.weight.grad.any()


def test_recall_goes_both_ways_at_each_depth_and_a_tie_is_a_miss():
    """Among 12 photos, the first four captions' own photos rank 1st, 5th, 6th by a tie, and 11th."""
    split = Split(None, [Caption(photo, [], None) for photo in range(12)])
    scores = torch.eye(12)
    scores[1, 2:6], scores[2, 3:8], scores[3] = 2, 1, 2
    scores[3, 3], scores[3, 0] = 1, 0
    assert recalls(scores, split)[:3] == pytest.approx([100 * found / 12 for found in (9, 10, 11)])
    assert recalls(scores.t(), split)[3:] == pytest.approx([100 * found / 12 for found in (9, 10, 11)])


def test_a_photo_is_found_by_its_best_caption():
    split = Split(None, [Caption(photo, [], None) for photo in (0, 0, 1, 1)])
    at_1 = recalls(torch.tensor([[0.9, 0.1], [0.2, 0.2], [0.95, 0.5], [0.0, 0.3]]), split)[::3]
    assert at_1 == [50, 50]


@pytest.mark.parametrize("kind", [Words, Graph])
def test_the_example_learns_to_match(graphs, kind):
    captions = [Caption(photo, [item.label for item in graph.objects], graph) for photo, graph in enumerate(graphs)]
    split = Split(torch.randn(4, 16), captions * 2)
    scores = fit(kind(split.captions), split, split, epochs=6, rate=3e-3)
    assert scores.argmax(dim=1).tolist() == [0, 1, 2, 3] * 2


def test_the_benchmark_ranks_other_captions_and_counts_ties_as_misses():
    """Captions are points on a circle, and each picture has two. Six others lie between those of the first."""
    pictures = [[0, 70], [10, 11], [20, 21], [30, 31], [180, 185], [175, 270]]

    def method(degrees):
        angles = torch.tensor(degrees, dtype=torch.float64).deg2rad()
        return torch.stack([angles.cos(), angles.sin()], dim=1)

    assert retrieval(method, pictures) == pytest.approx([100 * found / 12 for found in (7, 10, 12)])
    assert preference(method, [[0, 10, 20], [0, 20, 10], [0, 10, -10], [0, 5, 90]]) == 50


def test_the_benchmark_swaps_the_marked_words_and_sets_unseen_ones_apart(tmp_path):
    lines = ["# roles", "an [owl] sees a [yak] | one", "a [dog] sees a [yak] | two", "# attributes", "[a1] b [c] d | 3"]
    (tmp_path / "list.txt").write_text("\n".join(lines))
    assert written_triples(tmp_path / "list.txt", {"dogs", "c"}) == {
        "model-written, seen words, attributes": [("a1 b c d", "3", "c b a1 d")],
        "model-written, seen words, roles": [("a dog sees a yak", "two", "a yak sees a dog")],
        "model-written, unseen words, roles": [("an owl sees a yak", "one", "a yak sees an owl")],
    }
