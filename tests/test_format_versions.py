"""Every later version must open the stores and runs in `fixtures`, and get what the version that wrote them did."""

import json
import shutil
from pathlib import Path

import pytest

import rgl
from rgl.core.recipe import Recipe
from rgl.core.runs import read_manifest
from rgl.data import Store, prepare_graphs
from rgl.data.batch.loader import load_example
from rgl.data.preparation.toy import prepare_toy
from rgl.evaluation import evaluate
from rgl.graphs import SceneGraphEncoder
from rgl.inference.captioner import Captioner
from rgl.training import train

FIXTURES = Path(__file__).parent / "fixtures"
STORE, RUN = FIXTURES / "store-v1", FIXTURES / "run-v1"
STORE_2, RUN_2, RELATIONS_2 = (FIXTURES / f"{name}-v2" for name in ("store", "run", "relations"))


def test_a_run_of_version_1_computes_what_it_did():
    captioner, store = Captioner.load(RUN), Store(STORE)
    example = load_example(store, store.videos("val")[0], captioner.collator, language=False)
    written = captioner.write([example])[0][1].words
    assert " ".join(written) == "a yellow diamond beside a square is moving down after the yellow one"
    fed = [caption.log_probability for _, caption in sorted(captioner.read([example]).items())]
    assert fed == pytest.approx([-2.56133, -2.29733, -1.953], abs=1e-3)


def test_a_run_of_version_1_serves_every_use(toy_store, tmp_path):
    assert evaluate(RUN, STORE, "val")["BLEU-1"] > 30
    assert "yellow" in rgl.load(RUN).describe(Store(toy_store).videos("val")[0].path, [(0, 2), (2, 4)]).paragraph
    assert "diamond" in SceneGraphEncoder.from_run(RUN, "language").vocabulary.objects
    assert train("self-critical", None, STORE, tmp_path, init=RUN, epochs=1)["BLEU-4"] > 0
    for name in ("run.json", "config.yaml", "vocabulary.json", "recipe.json", "model.safetensors"):
        assert b"crc32" in (tmp_path / name).read_bytes()


def test_a_store_of_version_1_keeps_the_fingerprint_that_its_runs_resume_by():
    assert (Store(STORE).fingerprint, Store(STORE).fingerprint_of("train")) == ("4b9e57975504b5f5", "108b528137b699d5")


def test_a_store_of_version_1_takes_another_split_and_new_graphs(tmp_path):
    folder = shutil.copytree(STORE, tmp_path / "store")
    prepare_graphs(folder, settings=["objects=1"])
    before = Store(folder)
    assert json.loads((folder / "manifest.json").read_text())["format_version"] == 2
    assert {len(graph.objects) for graph in before.frame_graphs(before.videos("val")[0])[0]} == {1}

    prepare_toy(folder, {"test": 1})
    after, old = Store(folder), Store(STORE)
    assert after.fingerprint_of("train", "val") == before.fingerprint
    assert after.features(after.videos("test")[0]).regions[0].mask.any()
    video = after.videos("val")[0]
    assert after.regions(video)[0].features.tobytes() == old.regions(video)[0].features.tobytes()


def test_a_run_and_a_store_of_version_2_compute_what_they_did():
    captioner, store = Captioner.load(RUN_2), Store(STORE_2)
    assert store.fingerprint == "5ee9de7fcc422872"
    example = load_example(store, store.videos("val")[0], captioner.collator, language=False)
    assert " ".join(captioner.write([example])[0][0].words) == "a square lies under a circle"
    fed = [caption.log_probability for _, caption in sorted(captioner.read([example]).items())]
    assert fed == pytest.approx([-0.58377, -0.44468], abs=1e-3)


def test_a_relations_run_of_version_2_builds_the_graphs_that_it_did(tmp_path):
    folder = shutil.copytree(STORE_2, tmp_path / "store")
    prepare_graphs(folder, geometric=True)
    assert not list(folder.glob("folds*"))
    prepare_graphs(folder, relations=RELATIONS_2)
    old, new = Store(STORE_2), Store(folder)
    for video in (*old.videos("train"), *old.videos("val")):
        assert new.frame_graphs(video)[0][0].tuples() == old.frame_graphs(video)[0][0].tuples()


def test_a_run_says_which_kind_of_writer_it_is(tmp_path):
    values = json.loads((RUN_2 / "run.json").read_text())
    assert values["writer"] == read_manifest(RUN).writer == "rgl"
    (tmp_path / "run.json").write_text(json.dumps(values | {"writer": "other", "its_own": 1}))
    with pytest.raises(rgl.InputError, match=r"run\.json: is a run of the writer 'other'"):
        rgl.load(tmp_path)


def test_a_recipe_of_version_3_has_corrected_boxes_and_an_earlier_one_has_not():
    new, old = Recipe.load(FIXTURES / "recipe-v3"), Recipe.load(RUN_2)
    assert (new.detector.model, new.detector.corrected) == ("google/owlvit-base-patch32", True)
    assert new.classes == old.classes and not old.detector.corrected
