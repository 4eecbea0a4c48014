from dataclasses import replace
from itertools import combinations
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

from graph_builders import InputError, SceneGraph, SceneObject
from rgl.graphs import JointEncoder


def photo(label, scale=1):
    return SceneGraph([SceneObject(label, box=[scale * side for side in (10, 20, 90, 70)])])


@pytest.fixture(scope="module")
def joint():
    return JointEncoder()


def test_of_two_photos_and_two_sentences_the_right_pairing_scores_higher(joint):
    labels = ["dog", "car", "woman", "bowl"]
    scores = joint.embed(map(photo, labels), (100, 80)) @ joint.embed(SceneGraph([SceneObject(x)]) for x in labels).t()
    assert all(scores[i, i] + scores[j, j] > scores[i, j] + scores[j, i] for i, j in combinations(range(4), 2))


def test_boxes_are_read_by_each_photos_size_in_every_batch(joint):
    scales = range(1, 301)
    vectors = joint.embed([photo("dog", scale) for scale in scales], [(100 * scale, 80 * scale) for scale in scales])
    assert_close(vectors, vectors[:1].expand(300, -1))
    assert not torch.allclose(vectors[0], joint.embed([photo("dog")], (400, 400))[0], atol=1e-3)
    assert joint.embed([], []).shape == (0, joint.frame.dim)


def test_a_photos_graph_needs_its_size(joint):
    for size, message in ((None, "give their image_size"), ((1, 1), "must lie in 0-1"), ([(9, 9)] * 2, "of each")):
        with pytest.raises(InputError, match=message):
            joint.embed([photo("dog")], size)


@pytest.mark.parametrize("run", ["bundled", Path(__file__).parents[1] / "fixtures/run-v1"])
def test_it_takes_other_runs(run):
    joint = JointEncoder(run)
    seen = photo(joint.frame.vocabulary.objects[0])
    said = SceneGraph([replace(seen.objects[0], label=joint.language.vocabulary.objects[0], box=None)])
    assert_close(torch.cat([joint.embed([seen], (100, 80)), joint.embed([said])]).norm(dim=1), torch.ones(2))
