"""The encoder's benchmarks and the retrieval example, on tiny inputs."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image, ImageDraw

from benchmarks.graph_embeddings import negation, preference, retrieval, written_triples
from benchmarks.graph_encoder import cases, seconds
from examples import retrieval as example


def test_the_speed_benchmark_takes_every_encoder_through_a_backward_pass(graphs):
    for encoder, batches in cases(graphs, dim=8, batch_size=3).values():
        assert seconds(encoder, batches) > 0
        assert len(batches) == 2 and all(weight.grad is not None for weight in encoder.parameters())


def test_recall_is_taken_at_each_depth_and_a_tie_is_a_miss():
    """Among 12 photos, the first four captions' photos rank 1st, 5th, 6th by a tie, and 11th."""
    scores = torch.eye(12)
    scores[1, 2:6], scores[2, 3:8], scores[3] = 2, 1, 2
    scores[3, 3], scores[3, 0] = 1, 0
    assert example.recalls(scores) == pytest.approx([100 * found / 12 for found in (9, 10, 11)])


def test_the_example_matches_photos_with_their_captions(tmp_path, monkeypatch, capsys):
    shutil.copy(Path(__file__).parents[2] / "docs/images/astronaut.jpg", tmp_path)
    ball = Image.new("RGB", (256, 256), "white")
    ImageDraw.Draw(ball).ellipse((48, 48, 208, 208), "red")
    ball.save(tmp_path / "ball.png")
    captions = {"astronaut.jpg": ["A woman in an orange suit smiles beside a flag."], "ball.png": ["A red circle."]}
    (tmp_path / "captions.json").write_text(json.dumps(captions))
    monkeypatch.setattr("sys.argv", ["retrieval.py", str(tmp_path / "captions.json"), str(tmp_path)])
    example.main()
    printed = capsys.readouterr().out
    assert "caption to photo  100.0" in printed and "astronaut.jpg:" in printed


def test_the_benchmark_denies_only_what_the_rewording_says_too():
    caption = "a man with a hat is running"
    assert negation(caption, "a guy running") == "a man with a hat is not running"
    assert negation(caption, "a guy in a hat") == "a man without a hat is running"
    assert negation(caption, "a guy jogs") is None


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
