"""`rgl train-grounder`, on drawn photos with a tiny OWL-ViT."""

import json
from collections import Counter

import numpy as np
import pytest
import torch

import rgl
from rgl.models.grounder.grounder import TrainedGrounder
from rgl.training.grounder.foils import FoilMaker, Substitutes
from rgl.training.grounder.losses import Balance
from rgl.training.grounder.trainer import read_photos
from tests.data import small_flickr
from tests.graph_builders.frames.test_owlvit import write_model
from tests.models.grounder.test_network import embed

SMALL = ["network={dim: 16, fused: 8, shortlist: 4}", "min_count=2", "batch=2", "lr=0.01"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return small_flickr.write_flickr(tmp_path_factory.mktemp("flickr"))


@pytest.fixture
def train(source, tmp_path, cli):
    detector = write_model(tmp_path / "owlvit", seed=0)

    def run(*settings, source=source):
        changed = [part for setting in (*SMALL, *settings) for part in ("--set", setting)]
        return cli("train-grounder", source, "--out", tmp_path / "out", "--detector", detector, "--size", 32, *changed)

    return run


def test_it_learns_which_colour_is_there_and_serves_the_commands(train, source, tmp_path, cli):
    assert train("epochs=12").status == 0
    model, rows = rgl.load(grounder=tmp_path / "out"), []
    for path in sorted((source / "flickr30k-images").glob("[vt][ae]*.jpg")):
        true = (source / "Sentences" / f"{path.stem}.txt").read_text().split()[2]
        texts = [f"A {colour} circle." for colour in (true, "red" if true == "blue" else "blue")]
        right, wrong = (model.check(path, text).claims[0].probability for text in texts)
        assert right > wrong
        rows.append({"file": path.name, "caption": texts[0]})
    (captions := tmp_path / "captions.json").write_text(json.dumps(rows))
    given = "--media", source, "--grounder", tmp_path / "out", "--cache", tmp_path / "cache", "--json"
    last = json.loads(cli("check", captions, *given).out.splitlines()[-1])
    assert len(rows) == 5 and last["claims"][0]["probability"] == pytest.approx(right, abs=1e-5)
    assert "already holds a grounder" in train().err


@pytest.mark.parametrize("reading", ["bag", "head"])
def test_an_ablation_learns_nothing_of_a_held_out_name(train, tmp_path, reading):
    assert train("epochs=1", f"network.reading={reading}", "held_out=[square]").status == 0
    grounder = TrainedGrounder.load(tmp_path / "out")
    assert grounder.network.config.reading == reading and "circle" in grounder.known and "square" not in grounder.known


def test_a_folder_with_no_validation_photos_is_refused(train, tmp_path):
    outcome = train(source=small_flickr.write_flickr(tmp_path / "few", {"train": 2, "val": 0}))
    assert outcome.status == 2 and "val" in outcome.err and not (tmp_path / "out/grounder.safetensors").exists()


def test_a_foil_marks_just_what_it_changed(source):
    photos, random, false = read_photos(source, None)[0], np.random.default_rng(0), 0
    maker = FoilMaker(photos, embed)
    for photo in photos:
        for caption, (query, (_, holds, _)) in zip(photo.captions, maker.foils(photo, random), strict=True):
            assert holds == [new == old for new, old in zip(query.attributes, caption.query.attributes, strict=True)]
            false += holds.count(False)
    assert false > 5


def test_no_name_for_the_same_thing_is_a_false_one():
    counts = Counter({"man": 9, "guy": 5, "men": 4, "dog": 9})
    names, random = Substitutes(counts, [{"man", "guy"}, {"dog"}], embed), np.random.default_rng(0)
    assert {names.draw("man", names.false_of(["man"]), random) for _ in range(20)} == {"dog"}


def test_balance_leaves_a_label_no_use_as_a_guess():
    objects = [("man", True)] * 900 + [("man", False)] * 100 + [("cat", True)] * 100 + [("cat", False)] * 900
    weights = torch.tensor(Balance([(objects, [], [])], 1).weights(0, objects)).split([900, 100, 100, 900])
    assert [float(of_kind.sum()) for of_kind in weights] == pytest.approx([300] * 4, rel=0.01)
