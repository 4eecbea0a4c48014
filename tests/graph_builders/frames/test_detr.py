import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from graph_builders import InputError, hub
from graph_builders.frames import DetectorSettings, Regions, load_detector, load_frame_encoder
from graph_builders.frames.boxes import box_iou
from tests.graph_builders.frames import tiny_networks


def detector(folder, precision="float32", **settings):
    settings = DetectorSettings(model=str(folder), size=32, **settings)
    return load_detector(settings, ["dogs", "man"], device="cpu", precision=precision)


@pytest.mark.parametrize("kind", ["detr", "conditional_detr", "yolos"])
def test_regions_and_class_head_are_those_of_the_whole_model(tmp_path, kind):
    network, (image, pixels) = tiny_networks.write(tmp_path, kind), tiny_networks.picture()
    with torch.no_grad():
        output = network(pixels)
    logits = output.logits[0]
    scores = (logits.sigmoid() if kind == "conditional_detr" else logits.softmax(-1)[:, :-1]).amax(-1)
    labels = logits[:, :3].argmax(-1)
    centre, size = output.pred_boxes[0].split(2, dim=1)
    boxes = torch.cat([centre - size / 2, centre + size / 2], 1).clamp(0, 1)

    ours = detector(tmp_path, nms=1)
    [found], head = ours.detect([image]), ours.class_transfer()
    # Each region's query is found by its values, as half precision can reorder scores that nearly tie.
    values = torch.tensor(np.column_stack([found.boxes, found.scores]), dtype=torch.float32)
    order = torch.cdist(values, torch.column_stack([boxes, scores])).argmin(1)
    assert len(order) == len(scores) and (np.diff(found.scores) <= 0).all()
    assert ours.labels == ("dog", "bus", "tennis racket") and found.labels.tolist() == labels[order].tolist()
    assert found.scores == pytest.approx(scores[order].numpy(), abs=3e-3)
    assert found.boxes == pytest.approx(boxes[order].numpy(), abs=2e-3)
    expected = torch.stack([logits[order, 0], logits[order, :3].mean(1)], dim=1).numpy()
    assert found.features @ head["class_weight"].T + head["class_bias"] == pytest.approx(expected, abs=0.02)

    quick = detector(tmp_path, "bfloat16", regions=2)
    assert quick.fingerprint == ours.fingerprint and 1 <= len(quick.detect([image])[0].boxes) <= 2


@pytest.mark.parametrize(
    ("settings", "size", "seen"),
    [({}, 40, (40, 60)), ({"size": 20}, 20, (20, 30)), ({"size": 32, "corrected": False}, 32, (32, 32))],
)
def test_a_frame_keeps_its_aspect_at_the_model_s_own_size_except_for_an_older_recipe(tmp_path, settings, size, seen):
    tiny_networks.write(tmp_path, "detr")
    ours, shapes = load_detector(DetectorSettings(model=str(tmp_path), **settings), ["dog"], device="cpu"), []
    ours._network.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape[2:]))
    assert len(ours.detect([Image.new("L", (300, 200)), Image.new("RGB", (200, 300))])) == 2
    assert ours.settings.size == size and shapes == [seen, seen[::-1]]


def test_other_weights_in_one_folder_have_another_fingerprint(tmp_path):
    tiny_networks.write(tmp_path, "yolos")
    before = detector(tmp_path).fingerprint
    tiny_networks.write(tmp_path, "yolos", seed=1)
    assert detector(tmp_path).fingerprint != before


@pytest.mark.parametrize(
    ("load", "role"),
    [(lambda name: load_detector(DetectorSettings(model=name), ["dog"]), "detector"), (load_frame_encoder, "frame")],
)
def test_an_unsupported_model_is_refused_before_its_weights_are_downloaded(tmp_path, monkeypatch, load, role):
    asked = []
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    monkeypatch.setattr(
        hub, "snapshot_download", lambda *_, allow_patterns, **__: asked.extend(allow_patterns) or tmp_path
    )
    with pytest.raises(InputError, match=f"is a model of type bert, which is not supported as a {role}"):
        load("someone/text-model")
    assert asked == ["config.json"]


def test_an_unknown_name_is_told_the_known_ones():
    with pytest.raises(InputError, match=r"no detector is called 'shape'.* shapes.*register_detector"):
        load_detector(DetectorSettings(model="shape"), ["dog"])


def test_a_package_offers_a_detector_as_an_entry_point(tmp_path, monkeypatch):
    (tmp_path / "plugin_of_a_test.py").write_text("def make(settings, classes, **options): return classes, options")
    (info := tmp_path / "plugin-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[rgl.detectors]\nplugged = plugin_of_a_test:make\n")
    monkeypatch.syspath_prepend(tmp_path)
    made = load_detector(DetectorSettings(model="plugged"), ["dog"], device="cpu")
    assert made == (["dog"], {"cache": None, "device": "cpu", "precision": None})


def test_regions_of_unequal_counts_are_refused():
    with pytest.raises(InputError, match=r"give \[N, 4\]"):
        Regions(np.zeros((2, 4)), np.zeros((2, 8)), np.zeros(1), np.zeros(2))


def test_the_real_detr_finds_the_astronaut():
    real = load_detector(DetectorSettings(model="facebook/detr-resnet-50"), ["woman"])
    [found] = real.detect([Image.open(Path(__file__).parents[3] / "docs/images/astronaut.jpg")])
    assert real.settings.size == 800 and real.labels[found.labels[0]] == "person" and found.scores[0] > 0.9
    assert box_iou(found.boxes[:1] * 512, np.array([[20, 15, 365, 512]])) > 0.8
