import json
from pathlib import Path

import pytest

from graph_builders.frames import DetectorSettings, GraphSettings
from rgl.core.commit import copy
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe, check_fit, copy_recipe, head_folder

HEAD = Path(__file__).parents[1] / "fixtures" / "store-v2" / "relations"
RECIPE = Recipe(kind="photos", detector=DetectorSettings(), classes=("cat", "dog"), frames=1, region_dim=8)


def saved(folder, **changes):
    RECIPE.model_copy(update=changes).save(folder)
    return folder


@pytest.mark.parametrize(
    ("changes", "message", "regions_fit"),
    [
        ({"classes": ("cat",)}, r"classes \(2 and 1, only one has 'dog'\)", False),
        ({"classes": ("dog", "cat")}, "in another order", False),
        ({"region_dim": 4}, "feature size", False),
        ({"detector": DetectorSettings(size=384)}, r"detector \(size 512 and 384\)", False),
        ({"detector": None}, "released features", False),
        ({"detector_fingerprint": "other"}, "detector", False),
        ({"head_fingerprint": "abc"}, r"relation head \(none and abc\); run `rgl prepare graphs", True),
        ({"import_fingerprint": "abc"}, "imported", True),
        ({"graphs": GraphSettings(objects=1)}, "graph settings", True),
    ],
)
def test_a_misfit_is_named(tmp_path, changes, message, regions_fit):
    run, store = saved(tmp_path / "run"), saved(tmp_path / "store", **changes)
    with pytest.raises(InputError, match=message):
        check_fit(run, store, graphs=regions_fit)
    if regions_fit:
        check_fit(run, store, graphs=False)


@pytest.mark.parametrize(
    "changes", [{"kind": "videos", "frames": 10, "parser_fingerprint": "new"}, {"kind": "captions", "classes": ()}]
)
def test_what_a_model_does_not_depend_on_may_differ(tmp_path, changes):
    a, b = saved(tmp_path / "a"), saved(tmp_path / "b", **changes)
    assert check_fit(a, b) is None and check_fit(b, a) is None


def test_an_older_recipe_asks_for_the_boxes_that_it_was_made_with(tmp_path):
    old = Recipe.load(HEAD.parent)
    old.save(tmp_path)
    assert not old.detector.corrected and Recipe.load(tmp_path) == old
    assert Recipe.load(saved(tmp_path)).detector.corrected


def test_a_copy_takes_the_head_along(tmp_path):
    source, target = saved(tmp_path / "a", head_fingerprint="abc"), tmp_path / "b"
    with pytest.raises(InputError, match="is missing"):
        copy_recipe(source, target)
    assert not list(target.iterdir())
    copy(HEAD, source / "relations")
    copy_recipe(source, target)
    assert Recipe.load(target) == Recipe.load(source)
    assert (head_folder(target) / "head.json").read_text() == (HEAD / "head.json").read_text()
    (source / "relations/head.json").write_text("[]")
    with pytest.raises(InputError, match=r"head\.json: is damaged"):
        copy_recipe(source, target)


@pytest.mark.parametrize(
    ("values", "message"),
    [({"format_version": 99, "new": 1}, "upgrade"), ([], "no format_version"), ({"format_version": 1}, "at kind")],
)
def test_an_unreadable_recipe_is_refused(tmp_path, values, message):
    (tmp_path / "recipe.json").write_text(json.dumps(values))
    with pytest.raises(InputError, match=message):
        Recipe.load(tmp_path)
