import json
import multiprocessing
import ntpath
import os
import pickle
import shutil
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from PIL import Image

from graph_builders.frames import DetectorSettings, Regions, load_detector
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe
from rgl.data import Store
from rgl.data.features import video_features
from rgl.data.preparation import shards
from rgl.data.preparation.regions import sampled_frames
from rgl.data.preparation.toy import prepare_toy
from rgl.data.preparation.writer import write_store
from rgl.data.store import paths
from rgl.media import read_photo
from tests.data.small_flickr import OPTIONS, read, write_flickr


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_flickr(tmp_path_factory.mktemp("flickr"))


@pytest.fixture(scope="module")
def photos(source, tmp_path_factory):
    out = tmp_path_factory.mktemp("photos")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards, "VIDEOS_A_SHARD", 5)
        write_store(read(source), out)
    return Store(out)


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    out = tmp_path_factory.mktemp("toy")
    prepare_toy(out, {"train": 3, "val": 1})
    return Store(out)


def assert_same(a, b):
    assert (a.frame_graphs, a.spans) == (b.frame_graphs, b.spans)
    assert np.array_equal(a.temporal, b.temporal)
    for ours, theirs in zip(a.regions, b.regions, strict=True):
        for name, values in vars(ours).items():
            assert values.dtype == getattr(theirs, name).dtype and np.array_equal(values, getattr(theirs, name))


def test_records_come_back_as_they_were_read(photos, source):
    assert [video for split in photos.splits for video in photos.videos(split)] == read(source).videos
    train = photos.videos("training")
    assert (len(train), train[-1].id, [video.id for video in train[4:6]]) == (12, "train11", ["train4", "train5"])
    assert photos.synonyms.read_text() == (source / "synonyms.txt").read_text()
    assert photos.class_transfer()["class_weight"].shape == (2, photos.recipe.region_dim)


@pytest.mark.parametrize("name", ["photos", "toy"])
def test_inference_sees_what_the_store_holds(request, name):
    store = request.getfixturevalue(name)
    detector = load_detector(store.recipe.detector, store.recipe.classes)
    for video in store.videos("train"):
        regions = (detector.detect([image for _, image in frames]) for frames in sampled_frames(video))
        assert_same(store.features(video), video_features(regions, store.recipe))


def test_a_videos_rows_follow_its_segments(toy):
    video = toy.videos("val")[0]
    features = toy.features(video, graphs=False)
    assert features.spans == tuple((10 * place, 10 * place + 10) for place in range(len(video.segments)))
    assert features.temporal.shape == (10 * len(video.segments), toy.recipe.temporal_dim)
    assert features.frame_graphs == () and features.regions[0].features.dtype == np.float16


def test_empty_frames_are_padded_and_a_photo_keeps_its_grid():
    recipe = Recipe(kind="photos", detector=DetectorSettings(regions=3, grid=2), classes=("cat",), frames=1)
    cells = np.arange(8.0).reshape(4, 2)
    empty = Regions(np.zeros((0, 4)), np.zeros((0, 5)), np.zeros(0, int), np.zeros(0), cells)
    one = Regions(np.array([[0, 0, 0.5, 0.5]]), np.ones((1, 5)), np.zeros(1, int), np.ones(1), cells)
    assert np.array_equal(video_features([[empty]], recipe).temporal, cells)
    assert np.array_equal(video_features([[empty, one]], recipe).temporal, np.tile(cells, (2, 1)))
    clip = video_features([[empty, one]], recipe.model_copy(update={"kind": "videos"}))
    assert clip.temporal.tolist() == [[3, 4], [3, 4]]
    assert clip.regions[0].mask.tolist() == [[False] * 3, [True, False, False]]
    assert [graph.tuples() for graph in clip.frame_graphs[0]] == [set(), {("cat",)}]


def test_the_features_are_plain_hdf5(photos):
    shard = json.loads((photos.path / "manifest.json").read_text())["splits"]["train"]["shards"][1]
    with h5py.File(photos.path / "shards" / shard["regions"]) as file:
        expected = file["features"][file["starts"][shard["ids"].index("train7")]]
    assert np.array_equal(photos.regions(photos.videos("train")[7])[0].features, expected)


def last_features(store):
    return store.features(store.videos("train")[-1])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_an_open_store_can_be_pickled_and_forked(photos):
    expected = last_features(photos)
    assert_same(last_features(pickle.loads(pickle.dumps(photos))), expected)
    context = multiprocessing.get_context("fork")
    workers = [context.Process(target=lambda: assert_same(last_features(photos), expected)) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0]


def test_a_store_can_be_moved(toy, tmp_path):
    moved = Store(shutil.copytree(toy.path, tmp_path / "else where"))
    assert moved.fingerprint == toy.fingerprint
    assert_same(last_features(moved), last_features(toy))
    path = moved.videos("val")[0].path
    assert path.is_file() and path.is_relative_to(moved.path.resolve())


@pytest.mark.parametrize(
    ("file", "name"),
    [
        (r"C:\data\clips\a.mp4", "clips/a.mp4"),
        (r"c:\other\a.mp4", "../other/a.mp4"),
        (r"D:\clips\a.mp4", "D:/clips/a.mp4"),
        (r"\\server\share\a.mp4", "//server/share/a.mp4"),
    ],
)
def test_on_windows_a_file_may_lie_on_another_drive(monkeypatch, file, name):
    monkeypatch.setattr(paths, "os", SimpleNamespace(path=ntpath))
    source = PureWindowsPath(r"C:\data")
    assert paths.path_from(source, PureWindowsPath(file)) == name
    assert PureWindowsPath(ntpath.normpath(source / name)) == PureWindowsPath(file)


def test_what_is_no_readable_store_is_refused(photos, tmp_path):
    with pytest.raises(InputError, match="has no split 'extra'; choose from train, val, test"):
        photos.videos("extra")
    with pytest.raises(InputError, match="does not exist"):
        Store(tmp_path / "store")
    with pytest.raises(InputError, match="is not a store"):
        Store(tmp_path)
    manifest = shutil.copytree(photos.path, tmp_path / "store") / "manifest.json"
    manifest.write_text('{"format_version": 3}')
    with pytest.raises(InputError, match="upgrade"):
        Store(manifest.parent)
    manifest.unlink()
    with pytest.raises(InputError, match="unfinished"):
        Store(manifest.parent)


@pytest.mark.parametrize("kind", ["records", "regions", "language", "frames"])
def test_a_damaged_file_is_named_and_can_be_made_again(source, tmp_path, kind):
    def read_all():
        store = Store(tmp_path)
        return [(store.features(video).frame_graphs, store.language_graphs(video)) for video in store.videos("val")]

    write_store(read(source, ("val",)), tmp_path)
    expected = read_all()
    [path] = tmp_path.glob(f"shards/{kind}-*")
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match=f"{path.name}: is damaged"):
        read_all()
    path.unlink()
    write_store(read(source, ("val",)), tmp_path)
    assert read_all() == expected


def test_own_videos_take_their_classes_from_the_sentences(toy, tmp_path, cli):
    shutil.copy(toy.videos("val")[0].path, tmp_path / "a clip.mp4")
    Image.new("RGB", (20, 30)).save(tmp_path / "still.png")
    (tmp_path / "broken.mp4").write_text("no video")
    rows = ["a clip.mp4,0,1,A circle is moving.,train", "a clip.mp4,1,2,It passes two squares.,train"]
    rows += ["still.png,0,0,A dark night.,val", "broken.mp4,0,1,A cat.,val"]
    (tmp_path / "table.csv").write_text("\n".join(["file,start,end,sentence,split", *rows]))
    outcome = cli("prepare", "videos", tmp_path / "table.csv", "--out", tmp_path / "store", *OPTIONS[:6])
    assert outcome.status == 2 and "broken.mp4" in outcome.err
    store = Store(tmp_path / "store")
    assert store.recipe.classes == ("circle", "square")
    assert [len(store.features(store.videos(split)[0]).temporal) for split in store.splits] == [20, 10]
    assert read_photo(store.videos("val")[0].path).size == (20, 30)


def test_toy_videos_replace_nothing(photos, tmp_path, cli):
    assert "finished store" in cli("prepare", "toy", "--out", photos.path, "--limit", 1).err
    assert not (photos.path / "source").exists()
    (tmp_path / "annotation.json").write_text("{}")
    assert "other annotation" in cli("prepare", "toy", tmp_path, "--out", tmp_path / "store", "--limit", 1).err
    assert "1 train, 1 val, 1 test" in cli("prepare", "toy", "--out", tmp_path / "store", "--limit", 1).out


def test_a_store_of_format_version_1_opens():
    store = Store(Path(__file__).parents[1] / "fixtures" / "store-v1")
    assert [len(store.videos(split)) for split in store.splits] == [2, 1]
    video = store.videos("val")[0]
    sentence, features = video.segments[0].sentences[0], store.features(video)
    assert {(mention.label,) for mention in sentence.mentions} <= store.language_graphs(video)[0][0].tuples()
    for mention in sentence.mentions:
        [annotated] = mention.boxes
        regions, graph = features.regions[0], features.frame_graphs[0][annotated.frame]
        region = np.abs(regions.boxes[annotated.frame] - annotated.box).sum(axis=1).argmin()
        assert [item.label for item in graph.objects if item.region == region] == [mention.label]
        scores = store.class_transfer()["class_weight"] @ regions.features[annotated.frame, region]
        assert store.recipe.classes[scores.argmax()] == mention.label
