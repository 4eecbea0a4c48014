"""The grounder's equations, on random frames and text vectors."""

import zlib
from itertools import product

import numpy as np
import pytest
import torch
from PIL import Image

from graph_builders.frames import DetectorSettings
from rgl import InputError
from rgl.models.grounder import grounder as module
from rgl.models.grounder.answers import Answerer, Scorers
from rgl.models.grounder.assignment import assign, members
from rgl.models.grounder.colours import COLOUR_FEATURES, box_colours, colour_map
from rgl.models.grounder.grounder import TrainedGrounder
from rgl.models.grounder.network import GrounderNetwork, Match, NetworkConfig, propagate
from rgl.models.grounder.query import Node, Query
from rgl.models.grounder.rivals import ANIMAL, KIND, THING, RivalNames, group_of
from rgl.models.grounder.tensors import Frame, to_queries

MAN, SHIRT, DOG = Node(("man",), animate=True), Node(("shirt",)), Node(("dog",), animate=True)
QUERY = Query((MAN, SHIRT, DOG), ((1, "red"), (2, "brown")), ((0, "wear", 1), (0, "walk", 2)))
LEFT, RIGHT, BOTH = [0.0, 0.0, 0.4, 1.0], [0.6, 0.0, 1.0, 1.0], [0.0, 0.0, 1.0, 1.0]


def embed(words, device="cpu"):
    vectors = [torch.randn(8, generator=torch.Generator().manual_seed(zlib.crc32(word.encode()))) for word in words]
    return torch.nn.functional.normalize(torch.stack(vectors)).to(device)


def frame(seed, device="cpu"):
    torch.manual_seed(seed)
    corners = torch.rand(30, 2) / 2
    boxes = torch.cat([corners, corners + 0.1 + torch.rand(30, 2) / 3], dim=1)
    parts = torch.randn(30, 12), boxes, torch.rand(30, COLOUR_FEATURES), 4 * torch.randn(30, 8), *torch.randn(2, 30)
    return Frame(*(part.to(device) for part in parts))


def untrained(device="cpu"):
    torch.manual_seed(0)
    network = GrounderNetwork(NetworkConfig(dim=16, fused=8, shortlist=5), 12, 8).to(device).eval()
    return TrainedGrounder(network, DetectorSettings(), frozenset(QUERY.labels()), embed(["cat"], device))


def answer(grounder, seeds, query=QUERY):
    device = grounder.names.device
    with torch.no_grad():
        frames = [grounder.network.encode_frame(frame(seed, device)) for seed in seeds]
    torch.manual_seed(0)
    unused = [None] * 3
    rivals = RivalNames(
        names := ["cat", "cup"],
        embed(names, device),
        lambda name: torch.tensor([name == "cat", False], device=device),
        *unused,
    )
    return Answerer(grounder, lambda words: embed(words, device), rivals, Scorers().to(device)).answer(frames, query)


def test_propagation_gives_a_chains_exact_marginals():
    torch.manual_seed(0)
    unary, pairwise = torch.randn(3, 4), torch.randn(2, 4, 4)
    joint = torch.zeros(4, 4, 4)
    for a, b, c in product(range(4), repeat=3):
        joint[a, b, c] = (unary[0, a] + unary[1, b] + unary[2, c] + pairwise[0, a, b] + pairwise[1, b, c]).exp()
    exact = torch.stack([joint.sum((1, 2)), joint.sum((0, 2)), joint.sum((0, 1))]) / joint.sum()
    torch.testing.assert_close(propagate(unary, pairwise, torch.tensor([[0, 1], [1, 2]])).exp(), exact)


def test_the_shortlist_starts_as_the_bare_detector():
    network, queries = untrained().network, to_queries([QUERY], embed, ())
    match = network.match(network.encode_frame(frame(0)), queries, network.encode_queries(queries))
    torch.testing.assert_close(match.scores, frame(0).logits(embed(["man", "shirt", "dog"])))


@pytest.mark.parametrize(("second", "places"), [(MAN, [0, 1]), (DOG, [0, 1]), (SHIRT, [0, 0])])
def test_two_living_things_take_two_objects_and_a_part_may_share_one(second, places):
    queries = to_queries([query := Query((MAN, second))], embed, ())
    boxes, unary = torch.tensor([[LEFT, RIGHT]] * 2), torch.tensor([[5.0, 0.0], [3.0, 0.0]])
    match = Match(unary, torch.tensor([[0, 1]] * 2), boxes, unary, torch.zeros(1, 2, 2), torch.ones(2, 2), unary[:0])
    assert assign(query, queries, match).places.tolist() == places


def test_a_plurals_members_are_separate_and_not_the_box_around_them():
    boxes = torch.tensor([BOTH, LEFT, [0.0, 0.1, 0.4, 1.0], RIGHT, [0.45, 0.0, 0.55, 0.1]])
    beliefs = torch.tensor([0.3, 0.25, 0.24, 0.2, 0.01])
    assert members(boxes, beliefs, 8) == [1, 3] and members(boxes, beliefs, 1) == [1]


def test_a_boxs_colours_are_its_own():
    pixels = np.zeros((50, 80, 3), np.uint8)
    pixels[:, :40, 0], pixels[:, 40:, 2] = 220, 220
    left, right, both = box_colours(colour_map(Image.fromarray(pixels)), torch.tensor([LEFT, RIGHT, BOTH])).square()
    assert left.max() == right.max() == 1 and left @ right == 0
    torch.testing.assert_close(both, (left + right) / 2)


def test_a_part_is_taken_from_its_owners_frame():
    found = [answer(untrained(), range(seed, seed + 5)).nodes for seed in range(0, 40, 5)]
    assert all(man.frame == shirt.frame for man, shirt, _ in found)
    assert len({man.frame for man, _, _ in found}) > 1


def test_repeating_a_frame_changes_no_probability():
    once, often = answer(untrained(), [0]), answer(untrained(), [0] * 6)
    assert [node.probability for node in often.nodes] == pytest.approx([node.probability for node in once.nodes])
    assert often.relations == pytest.approx(once.relations) and often.attributes == pytest.approx(once.attributes)


def test_common_animals_have_rivals_as_rare_ones_do():
    names = ("dog", "horse", "wolf", "fire truck", "hat")
    assert list(map(group_of, names)) == [ANIMAL, ANIMAL, ANIMAL, KIND, THING]


def test_it_is_saved_and_loaded(tmp_path):
    untrained().save(tmp_path)
    before, after = answer(untrained(), [0]), answer(TrainedGrounder.load(tmp_path), [0])
    assert after.attributes + after.relations == pytest.approx(before.attributes + before.relations, abs=0.01)


def test_a_missing_damaged_or_newer_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"has no grounder\.safetensors"):
        TrainedGrounder.load(tmp_path)
    with monkeypatch.context() as later:
        later.setattr(module, "FORMAT_VERSION", 99)
        untrained().save(tmp_path)
    with pytest.raises(InputError, match="upgrade RGL"):
        TrainedGrounder.load(tmp_path)
    path = tmp_path / module.GROUNDER_FILE
    path.write_bytes(path.read_bytes()[:-1] + b"\x01")
    with pytest.raises(InputError, match="is damaged"):
        TrainedGrounder.load(tmp_path)
