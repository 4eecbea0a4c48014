"""Damage to any file of a store, a run or a cache gives the right result, or one line that names the file."""

import json
import random
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from rgl import InputError
from rgl.core.config import load_config
from rgl.core.recipe import Recipe
from rgl.core.runs import config_file, read_manifest, writing_run
from rgl.data import Store
from rgl.data.datasets.anet_entities import read_anet
from rgl.data.features import load_head
from rgl.data.preparation.graphs import Heads
from rgl.data.preparation.writer import write_store
from rgl.data.store.lines import LineFile, write_lines
from rgl.data.store.regions import RegionFile, write_regions
from rgl.inference.captioner import Captioner
from rgl.models.relations.task import RelationsConfig
from tests.data.miniature import write_release

FIXTURES = Path(__file__).parent / "fixtures"


def copy(name, tmp_path):
    return shutil.copytree(FIXTURES / name, tmp_path / name)


def features_of(store, video):
    features = store.features(video)
    arrays = [features.temporal, *(array for regions in features.regions for array in vars(regions).values())]
    return [array.tobytes() for array in arrays], features.frame_graphs


def read_heads(folder):
    heads = Heads(folder)
    return heads.folds, [heads.head(video).fingerprint for video in (None, *heads.folds)]


def read_data(folder):
    store = Store(folder)
    videos = [(v, features_of(store, v), store.language_graphs(v)) for s in store.splits for v in store.videos(s)]
    transfer = {name: values.tolist() for name, values in store.class_transfer().items()}
    return store.recipe, store.fingerprint, videos, transfer, store.synonyms and store.synonyms.read_text()


def read_store(folder):
    return read_data(folder), read_heads(folder)


def read_run(folder):
    captioner = Captioner.load(folder)
    weights = {name: tensor.numpy().tobytes() for name, tensor in captioner.model.state_dict().items()}
    head = load_head(folder)
    parts = (captioner.config, captioner.recipe, captioner.vocabularies(), weights, head and head.fingerprint)
    return read_manifest(folder), parts


def read_relations(folder):
    settings = load_config(RelationsConfig, config_file(folder))
    return read_manifest(folder), settings, Recipe.load(folder), read_heads(folder)


def damages(data, chance, rounds):
    """Flipped bits, changed digits, and runs of zeros, spaces or noise, all of which keep the length; and cuts."""

    def put(place, new):
        return (data[:place] + new + data[place + len(new) :])[: len(data)]

    digits = [place for place, byte in enumerate(data) if byte in b"0123456789"] or [0]
    for _ in range(rounds):
        place = chance.randrange(len(data))
        yield put(place, bytes([data[place] ^ 1 << chance.randrange(8)]))
        place = chance.choice(digits)
        yield put(place, bytes([data[place] ^ 1]))
        yield put(chance.randrange(len(data)), chance.choice([bytes(16), b" " * 16, chance.randbytes(16)]))
    yield from (put(0, bytes(8)), put(len(data) - 8, b"\xff" * 8), bytes(len(data)), data[: len(data) // 2], b"")


def assert_right_or_refused(folder, read, paths, rounds):
    """Returns the names of the files for which some damage was refused."""
    expected, refused = read(folder), set()
    for path in paths:
        whole = path.read_bytes()
        for damaged in damages(whole, random.Random(path.name), rounds):
            path.write_bytes(damaged)
            try:
                found = read(folder)
            except InputError as error:
                assert str(path.parent) in str(error) and path.name in str(error) and "\n" not in str(error)
                refused.add(path)
            else:
                assert found == expected, path
        path.write_bytes(whole)
    return refused


@pytest.mark.parametrize(
    ("name", "read", "files"),
    [("store-v2", read_store, 22), ("run-v2", read_run, 7), ("relations-v2", read_relations, 11)],
)
def test_every_file_of_a_store_and_a_run(tmp_path, name, read, files):
    folder = copy(name, tmp_path)
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    assert len(assert_right_or_refused(folder, read, paths, rounds=4)) == files


def test_the_links_to_released_features(tmp_path):
    def read(folder):
        store = Store(folder)
        return [segment.boxes.tobytes() for segment in store.regions(store.videos("val")[0], features=False)]

    write_store(read_anet(write_release(tmp_path / "release")), folder := tmp_path / "store")
    name = json.loads((folder / "manifest.json").read_text())["splits"]["val"]["shards"][0]["regions"]
    assert name.endswith(".jsonl") and assert_right_or_refused(folder, read, [folder / "shards" / name], rounds=4)


def test_no_flipped_bit_changes_a_line(tmp_path):
    write_lines(path := tmp_path / "a.jsonl", values := [[12, "dog"], {"id": 7}])
    whole = path.read_bytes()
    for bit in range(8 * len(whole)):
        path.write_bytes((int.from_bytes(whole) ^ 1 << bit).to_bytes(len(whole)))
        with pytest.raises(ValueError):
            LineFile(path, len(values))


def test_a_line_that_is_damaged_after_its_file_was_opened(tmp_path):
    store = Store(folder := copy("store-v2", tmp_path))
    assert store.videos("val")[0].width == 512
    for path in folder.glob("shards/records-*"):
        path.write_bytes(path.read_bytes().replace(b"512", b"513"))
    with pytest.raises(InputError, match=r"records-\w+\.jsonl: is damaged"):
        store.videos("val")[0]


def test_zeroed_features_are_refused_for_the_video_that_has_them(tmp_path):
    store = Store(folder := copy("store-v2", tmp_path))
    for path in folder.glob("shards/*.h5"):
        with h5py.File(path, "r+") as file:
            file["features"][1] = 0
    first, second = store.videos("val")
    assert features_of(store, first) == features_of(Store(FIXTURES / "store-v2"), first)
    with pytest.raises(InputError, match=r"regions-\w+\.h5: is damaged"):
        store.features(second)


def test_the_index_of_a_region_file_has_room_for_many_segments_and_reasons(tmp_path):
    store = Store(FIXTURES / "store-v2")
    features = store.features(video := store.videos("val")[0])
    skipped = {f"犬{number}": "cannot be read " * 20 for number in range(100)}
    write_regions(tmp_path / "a.h5", dict.fromkeys(map(str, range(2000)), features), skipped)
    file = RegionFile(tmp_path / "a.h5")
    assert file.skipped == skipped and np.array_equal(file.read(1999, video).temporal, features.temporal)


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
@pytest.mark.parametrize(
    ("name", "file", "read"),
    [
        ("run-v1", "model.safetensors", read_run),
        ("run-v2", "model.safetensors", read_run),
        ("run-v2", "relations/head.safetensors", read_run),
        ("store-v1", "class_transfer.safetensors", read_data),
        ("store-v2", "class_transfer.safetensors", read_data),
    ],
)
def test_weights_must_be_finite_with_a_checksum_or_without(tmp_path, name, file, read, value):
    path = copy(name, tmp_path) / file
    weights = {key: tensor.clone() for key, tensor in load_file(path).items()}
    next(tensor for tensor in weights.values() if tensor.is_floating_point()).view(-1)[0] = value
    save_file(weights, path)
    with pytest.raises(InputError, match="damaged") as refusal:
        read(tmp_path / name)
    assert str(refusal.value).startswith(f"{path}: ")


@pytest.mark.parametrize("name", ["model.safetensors", "config.yaml"])
def test_a_run_does_not_resume_with_a_damaged_file_that_it_would_keep(tmp_path, name):
    path = copy("run-v2", tmp_path) / name
    path.write_bytes((data := path.read_bytes())[:-2] + bytes([data[-2] ^ 1, data[-1]]))
    with pytest.raises(InputError, match=f"{name}: is damaged"), writing_run(path.parent, resume=True, overwrite=False):
        pass


def test_a_shard_of_format_1_that_cannot_be_decoded_is_named(tmp_path):
    folder = copy("store-v1", tmp_path)
    for path in sorted(folder.glob("shards/*")):
        whole = path.read_bytes()
        path.write_bytes(whole.replace(b"tokens", b"tokenz").replace(b"label", b"lapel"))
        with pytest.raises(InputError, match=f"{path.name}: is damaged"):
            read_data(folder)
        path.write_bytes(whole)


@pytest.mark.parametrize("name", ["class_transfer.safetensors", "folds.json"])
def test_a_lost_file_is_not_taken_for_one_that_the_store_never_had(tmp_path, name):
    (copy("store-v2", tmp_path) / name).unlink()
    with pytest.raises(InputError, match=f"{name}: is missing"):
        read_store(tmp_path / "store-v2")


def test_settings_can_be_edited_as_the_refusal_says(tmp_path):
    path = copy("run-v2", tmp_path) / "config.yaml"
    path.write_text(path.read_text().replace("beam: 1", "beam: 3"))
    with pytest.raises(InputError, match="delete its first line if you edited"):
        Captioner.load(path.parent)
    path.write_text(path.read_text().partition("\n")[2])
    assert Captioner.load(path.parent).config.search.beam == 3


def test_synonyms_can_be_edited_as_the_refusal_says(tmp_path):
    folder = copy("store-v2", tmp_path)
    (folder / "synonyms.txt").write_text("circle, ring\n")
    with pytest.raises(InputError, match=r"delete synonyms\.txt\.crc32 if you edited"):
        Store(folder)
    (folder / "synonyms.txt.crc32").unlink()
    assert Store(folder).synonyms.read_text() == "circle, ring\n"


def test_a_recipe_can_be_edited_as_the_refusal_says(tmp_path):
    path = copy("run-v2", tmp_path) / "recipe.json"
    values = json.loads(path.read_text()) | {"frames": 2}
    path.write_text(json.dumps(values))
    with pytest.raises(InputError, match='delete its "crc32" entry if you edited'):
        Recipe.load(path.parent)
    del values["crc32"]
    path.write_text(json.dumps(values))
    assert Recipe.load(path.parent).frames == 2


@pytest.mark.parametrize(("name", "read"), [("store-v2", read_store), ("run-v2", read_run)])
def test_other_line_endings_and_another_layout_of_json_are_no_damage(tmp_path, name, read):
    expected = read(folder := copy(name, tmp_path))
    (folder / "recipe.json").write_text(json.dumps(json.loads((folder / "recipe.json").read_text()), sort_keys=True))
    for path in folder.rglob("*.*"):
        if path.suffix not in (".h5", ".safetensors"):
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert read(folder) == expected


def test_a_relation_head_that_was_saved_with_a_nan_is_refused(tmp_path):
    head = load_head(FIXTURES / "run-v2")
    head.network.predicate.bias.data[0] = torch.nan
    head.save(tmp_path)
    with pytest.raises(InputError, match=r"head\.safetensors: .* not finite"):
        head.load(tmp_path)
