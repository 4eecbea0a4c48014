import json
import shutil
import string
import weakref

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import CLIPTokenizer, OwlViTConfig, OwlViTForObjectDetection

from graph_builders import InputError
from graph_builders.frames import DetectorSettings, load_detector
from graph_builders.frames.boxes import nms
from graph_builders.frames.detectors.owlvit import PROMPT, OwlVitDetector, prior_shift

CLASSES = ("dog", "ball", "tennis net")
FIELDS = ("boxes", "features", "labels", "scores", "frame")


def write_model(folder, seed):
    words = ["!", *string.ascii_lowercase, *(f"{c}</w>" for c in string.ascii_lowercase)]
    words += ["<|startoftext|>", "<|endoftext|>"]
    small = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = {"vocab_size": len(words), "max_position_embeddings": 24, "bos_token_id": 53, "eos_token_id": 54}
    config = OwlViTConfig(
        text_config=small | text, vision_config=small | {"image_size": 32, "patch_size": 8}, projection_dim=16
    )
    torch.manual_seed(seed)
    network = OwlViTForObjectDetection(config)
    for layer in (*network.box_head.modules(), *network.class_head.modules()):
        if isinstance(layer, torch.nn.Linear):
            layer.reset_parameters()
    torch.nn.init.constant_(network.box_head.dense2.bias[2:], 2.0)  # Boxes large enough to overlap.
    network.save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({word: place for place, word in enumerate(words)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    return folder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("owlvit"), seed=0)


@pytest.fixture(scope="module")
def images():
    random = np.random.default_rng(0)
    return [
        Image.fromarray(random.integers(256, size=(h, w, 3), dtype=np.uint8)) for h, w in ((48, 48), (9, 70), (1, 1))
    ]


def detector(model, cache=None, precision="float32", **settings):
    settings = DetectorSettings(**{"model": str(model), "size": 48, "regions": 4} | settings)
    return load_detector(settings, CLASSES, cache=cache, device="cpu", precision=precision)


def same(first, second):
    pairs = zip(first, second, strict=True)
    return all(np.array_equal(getattr(a, name), getattr(b, name)) for a, b in pairs for name in FIELDS)


@pytest.mark.parametrize(("regions", "threshold"), [(4, 0.7), (4, 0.02), (50, 0.3)])
def test_regions_are_those_of_the_whole_model_and_plain_nms(model, images, regions, threshold):
    [found] = detector(model, regions=regions, nms=threshold, corrected=False).detect(images[:1])
    pixels = (np.array(images[0]) / 255 - [0.48145466, 0.4578275, 0.40821073]) / [0.26862954, 0.26130258, 0.27577711]
    tokenizer = CLIPTokenizer.from_pretrained(model)
    tokens = tokenizer([PROMPT.format(word) for word in CLASSES], padding=True, return_tensors="pt")
    with torch.no_grad():
        output = OwlViTForObjectDetection.from_pretrained(model)(
            **tokens, pixel_values=torch.tensor(pixels).float().permute(2, 0, 1)[None], interpolate_pos_encoding=True
        )
    centre, size = np.split(output.pred_boxes[0].numpy(), 2, axis=1)
    boxes, scores = np.hstack([centre - size / 2, centre + size / 2]).clip(0, 1), output.logits[0].sigmoid().numpy()
    kept = nms(boxes, scores.max(axis=1), threshold, regions)
    assert found.boxes == pytest.approx(boxes[kept], abs=2e-3)
    assert found.scores == pytest.approx(scores.max(axis=1)[kept], abs=2e-3)
    assert found.labels.tolist() == scores.argmax(axis=1)[kept].tolist()


def test_every_path_gives_the_corrected_boxes_but_an_older_recipe_s_regions(model, images):
    new, old = (detector(model, size=16, nms=1, corrected=corrected) for corrected in (True, False))
    [regions], [old_regions], [(_, boxes)] = new.detect(images[:1]), old.detect(images[:1]), old.patches(images[:1])
    assert sorted(regions.boxes.tolist()) == pytest.approx(np.array(sorted(boxes.tolist())), abs=1e-6)
    assert old_regions.corrected_boxes == pytest.approx(regions.boxes, abs=1e-6)
    assert np.abs(old_regions.boxes - regions.boxes).max() > 0.02 and old.fingerprint != new.fingerprint
    assert prior_shift(24, 24).tolist() == [0, 0, 0, 0]


@pytest.fixture
def passes(monkeypatch):
    """The images that go through the vision transformer."""
    seen, encode = [], OwlVitDetector._encode
    monkeypatch.setattr(OwlVitDetector, "_encode", lambda self, images: seen.extend(images) or encode(self, images))
    return seen


def test_the_cache_changes_nothing_and_spares_the_encoder(model, images, tmp_path, passes):
    plain = detector(model).detect(images)
    assert same(plain, detector(model, tmp_path).detect(images)) and len(passes) == 6
    assert same(plain, detector(model, tmp_path).detect(images)) and len(passes) == 6


def test_detectors_of_one_model_encode_a_frame_once_and_free_the_network_with_the_last_of_them(model, images, passes):
    first, second = detector(model), detector(model, regions=2, corrected=False)
    first.detect([images[0], images[1], images[0].copy()])
    second.patches(images[:2])
    assert len(passes) == 2
    network = weakref.ref(first._model)
    del first, second
    assert network() is None


@pytest.mark.parametrize("precision", ["bfloat16", *["int8"] * torch.cpu.get_capabilities().get("avx2", False)])
def test_all_precisions_give_nearly_the_same_states_and_never_share_a_cache(model, images, tmp_path, passes, precision):
    exact, quick = detector(model), detector(model, tmp_path, precision)
    (first,), (second,) = exact.detect(images[:1]), quick.detect(images[:1])
    assert 0 < np.abs(first.frame - second.frame).max() < 0.02 * np.abs(first.frame).max()
    assert all(np.array_equal(value, quick.class_transfer()[name]) for name, value in exact.class_transfer().items())
    assert same([first], detector(model, tmp_path).detect(images[:1])) and len(passes) == 3


def test_loading_leaves_the_random_state_alone(model):
    before = torch.get_rng_state()
    detector(model)
    assert torch.equal(before, torch.get_rng_state())


def test_a_folder_is_cached_by_its_contents(model, images, tmp_path):
    other, moved = write_model(tmp_path / "a" / model.name, seed=1), shutil.copytree(model, tmp_path / "b")
    first, second, third = (detector(folder, tmp_path / "cache").detect(images[:1]) for folder in (model, other, moved))
    assert not same(first, second)
    assert same(first, third)
    assert len(list((tmp_path / "cache").iterdir())) == 2


def test_the_grid_averages_to_the_frame_feature(model, images):
    [whole], [cells] = (detector(model, grid=grid).detect(images[:1]) for grid in (1, 3))
    assert (whole.frame.shape, cells.frame.shape) == ((1, 32), (9, 32))
    assert cells.frame.mean(axis=0) == pytest.approx(whole.frame[0], abs=1e-5)


def test_class_transfer_gives_the_detector_s_scores(model, images):
    ours = detector(model)
    [found], weights = ours.detect(images[:1]), ours.class_transfer()
    embed, shift, scale = (
        found.features @ weights[f"{n}_weight"].T + weights[f"{n}_bias"] for n in ("embed", "shift", "scale")
    )
    cosine = embed / np.linalg.norm(embed, axis=1, keepdims=True) @ weights["class_weight"].T
    logits = (cosine + shift) * np.where(scale > 0, scale + 1, np.exp(scale)) + weights["class_bias"]
    assert ours.score(found.features, ["cat " * 40, *CLASSES])[:, 1:] == pytest.approx(logits, abs=1e-4)
    assert ours.score(found.features[:0], CLASSES).shape == (0, 3)
    assert ours.score(found.features, []).shape == (4, 0)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "vocab.json"])
@pytest.mark.parametrize("missing", [True, False])
def test_a_broken_model_is_refused(model, tmp_path, name, missing):
    path = shutil.copytree(model, tmp_path / "copy") / name
    path.unlink() if missing else path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="cannot be loaded as a detector"):
        detector(path.parent)


def test_bad_settings_are_refused(model, tmp_path):
    with pytest.raises(InputError, match="multiple of 8"):
        detector(model, size=50)
    with pytest.raises(InputError, match="neither a folder nor"):
        detector(tmp_path / "absent")
    with pytest.raises(InputError, match="no classes"):
        load_detector(DetectorSettings(), [])
