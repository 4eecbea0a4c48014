import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from graph_builders import InputError, SceneGraph
from graph_builders.frames import FrameProposals, GraphSettings, RelationHead, build_graphs
from graph_builders.frames.frequency import FrequencyBias
from graph_builders.frames.head import HeadSpec
from graph_builders.frames.motifs import Context
from graph_builders.frames.regions import FrameScores

LABELS = ("man", "hat", "dog")
EVERYTHING = GraphSettings(object_threshold=0, detector_threshold=0, predicate_threshold=0)


def random_head(features):
    torch.manual_seed(0)
    spec = HeadSpec(labels=LABELS, names=LABELS, predicates=("on", "by"), attributes=("red",), features=features, dim=8)
    head = RelationHead(spec, torch.tensor([[1, 2, 1], [1, 3, 0]]), torch.tensor([3.0, 2.0]))
    for value in head.parameters():
        torch.nn.init.normal_(value, std=0.3)
    return head.eval()


def frame(count):
    random = np.random.default_rng(count)
    corners = random.uniform(0, 0.8, (count, 2))
    boxes, labels = np.hstack([corners, corners + 0.2]), random.integers(3, size=count)
    return FrameProposals(boxes, labels, random.random(count), random.normal(size=(count, 5)))


def said(graph):
    return [(o.label, o.attributes, o.box) for o in graph.objects], [(r.subject, r.predicate) for r in graph.relations]


@pytest.fixture(params=[0, 5], ids=["labels and boxes", "features"])
def head(request):
    return random_head(request.param)


def test_a_frame_s_graph_does_not_depend_on_its_batch(head):
    frames = [frame(count) for count in (0, 4, 1, 50, 0)]
    together = build_graphs(frames, LABELS, EVERYTHING, head)
    assert [said(g) for g in together] == [said(build_graphs([f], LABELS, EVERYTHING, head)[0]) for f in frames]
    assert together[0] == together[4] == SceneGraph()
    assert (len(together[2].objects), together[2].relations) == (1, ())
    assert (len(together[3].objects), len(together[3].relations)) == (10, 12)
    assert all(o.box == pytest.approx(frames[3].boxes[o.region], abs=1e-4) for o in together[3].objects)
    nothing = GraphSettings(object_threshold=1, detector_threshold=1)
    assert build_graphs(frames, LABELS, nothing, head) == [SceneGraph()] * 5


def test_a_frame_in_which_the_detector_sees_nothing_is_empty(head):
    settings = GraphSettings(object_threshold=0.01)
    plain, blank = build_graphs([frame(6), replace(frame(6), scores=np.full(6, 0.02))], LABELS, settings, head)
    assert plain.objects
    assert blank == SceneGraph()


def test_labels_go_by_name(head):
    regions = frame(6)
    reordered = replace(regions, labels=3 - regions.labels)
    expected = build_graphs([regions], LABELS, EVERYTHING, head)
    assert build_graphs([reordered], ("cat", *LABELS[::-1]), EVERYTHING, head) == expected


def test_without_features_an_unknown_label_is_kept():
    [graph] = build_graphs([replace(frame(1), features=None)], ["cat"] * 3, EVERYTHING, random_head(0))
    assert graph.objects[0].label == "cat"


def test_features_of_another_detector_are_refused():
    with pytest.raises(InputError, match="features of size 7, and these have 5"):
        build_graphs([frame(2)], LABELS, head=random_head(7))


def test_saving_and_loading(head, tmp_path):
    head.save(tmp_path)
    state = torch.get_rng_state()
    loaded = RelationHead.load(tmp_path)
    assert torch.equal(state, torch.get_rng_state())
    assert build_graphs([frame(9)], LABELS, EVERYTHING, loaded) == build_graphs([frame(9)], LABELS, EVERYTHING, head)
    assert loaded.fingerprint == head.fingerprint
    loaded.network.predicate.bias.data += 1
    assert loaded.fingerprint != head.fingerprint


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 2}, "upgrade"), ({"predicates": ["by", "on"]}, "damaged"), ({"dim": 4}, "damaged")],
)
def test_a_changed_spec_is_refused(tmp_path, change, message):
    random_head(0).save(tmp_path)
    (tmp_path / "head.json").write_text(json.dumps(json.loads((tmp_path / "head.json").read_text()) | change))
    with pytest.raises(InputError, match=message):
        RelationHead.load(tmp_path)


def test_missing_and_cut_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="has no head"):
        RelationHead.load(tmp_path)
    random_head(0).save(tmp_path)
    (tmp_path / "head.safetensors").write_bytes((tmp_path / "head.safetensors").read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        RelationHead.load(tmp_path)


def test_context_is_a_bidirectional_lstm_from_left_to_right():
    torch.manual_seed(0)
    context, reference = Context(6), torch.nn.LSTM(6, 3, bidirectional=True)
    for lstm, suffix in zip(context.directions, ("", "_reverse"), strict=True):
        reference.load_state_dict({name + suffix: value for name, value in lstm.state_dict().items()}, strict=False)
    states, boxes = torch.randn(1, 4, 6), torch.tensor([[0.5, 0.9, 0.1, 0.3]])[..., None].expand(1, 4, 4)
    ours = context(states, boxes, torch.tensor([[True, True, True, False]]))[0, [2, 0, 1]]
    ordered = states[0, [2, 0, 1]]
    torch.testing.assert_close(ours, ordered + reference(ordered)[0])


def test_frequency_bias_backs_off_and_leaves_a_frame_out():
    cells = torch.tensor([[1, 2, 1], [1, 2, 1], [1, 2, 2], [3, 3, 0]])
    bias = FrequencyBias(4, 3, cells, torch.tensor([500.0, 250.0, 250.0, 1000.0]))
    subjects, objects = torch.tensor([1, 1, 0]), torch.tensor([2, 0, 0])
    seen, half_seen, unseen = bias(subjects, objects).exp().tolist()
    assert seen == pytest.approx([0, 0.75, 0.25], abs=0.01)
    assert half_seen == pytest.approx([0, 0.75, 0.25], abs=0.01)
    assert unseen == pytest.approx([0.5, 0.375, 0.125], abs=0.01)
    without = bias(subjects[:1], objects[:1], left_out=torch.tensor([[0, 0, 250.0]])).exp()
    assert without[0].tolist() == pytest.approx([0, 1, 0], abs=0.01)


def test_balancing_lowers_the_commoner_predicate():
    spec = HeadSpec(labels=("cup",), names=("cup",), predicates=("on", "under"), dim=2)
    head = RelationHead(spec, torch.tensor([[1, 1, 1], [1, 1, 2]]), torch.tensor([64.0, 2.0]))
    scores = FrameScores(np.arange(1), ["cup"], np.ones(1), np.zeros((1, 0)), np.array([[[0.6, 0.3]]]))
    assert head.balanced(scores).predicates.ravel() == pytest.approx([0.15, 0.3])
