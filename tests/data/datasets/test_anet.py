import json
import os
import pickle
import shutil
from dataclasses import replace
from functools import partial

import h5py
import numpy as np
import pytest

from rgl.core.errors import InputError
from rgl.core.recipe import BACKGROUND
from rgl.data import Store
from rgl.data.datasets.anet_entities import read_anet
from rgl.data.datasets.class_transfer import nearest_rows, read_array_pickle
from rgl.data.datasets.dataset import Selection
from rgl.data.preparation.writer import write_store
from rgl.models.relations import run as relations
from tests.data import miniature


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return miniature.write_release(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def store(release, tmp_path_factory):
    out = tmp_path_factory.mktemp("store")
    write_store(read_anet(release), out)
    return Store(out)


@pytest.fixture
def copy(release, tmp_path):
    return shutil.copytree(release, tmp_path / "a release")


def find(store, name):
    return next(video for split in store.splits for video in store.videos(split) if video.id == name)


def released(release, video, key):
    entries = json.loads((release / "anet/dic_anet.json").read_text())["videos"]
    row = next(row for row, entry in enumerate(entries) if (entry["vid_id"], entry["seg_id"]) == (video, key))
    with h5py.File(release / "anet/anet_detection_vg_fc6_feat_100rois.h5") as file:
        proposals = file["dets_labels"][row].reshape(10, -1, 7)
    return proposals, np.load(release / f"anet/fc6_feat_100rois/{entries[row]['id']}.npy")


def test_missing_segments_are_listed_and_skipped(store):
    assert store.splits == ("train", "val", "test", "hidden_test")
    assert [video.id for video in store.videos("training")] == miniature.SPLITS["training"][:-1]
    assert [segment.key for segment in find(store, "v_train1").segments] == ["0", "2"]
    listed = [line.split(":")[0] for line in (store.path / "skipped.txt").read_text().splitlines()]
    assert listed == [f"{video}, segment {key}" for video, key in miniature.MISSING]


@pytest.mark.parametrize("name", [miniature.MANY_SEGMENTS, "v_train1", miniature.UPRIGHT, miniature.UNSIZED])
def test_each_segment_gets_its_own_proposals_in_the_files_order(store, release, name):
    video = find(store, name)
    assert (video.width, video.height) == (720, miniature.frame_height(name))
    for segment, regions in zip(video.segments, store.features(video).regions, strict=True):
        proposals, features = released(release, name, segment.key)
        for frame in range(10):
            expected = proposals[frame]
            assert np.array_equal(regions.features[frame], features[frame])
            assert np.allclose(regions.boxes[frame] * ([720, video.height] * 2), expected[:, :4], atol=1e-3)
            assert regions.labels[frame].tolist() == expected[:, 5].tolist()
            assert regions.mask[frame].tolist() == [round(float(score), 6) > 0.2 for score in expected[:, 6]]


def test_the_first_few_proposals_of_a_frame_hold_every_annotated_object(store):
    kept = []
    for video in store.videos("val"):
        for segment, regions in zip(video.segments, store.features(video).regions, strict=True):
            assert (regions.labels[np.arange(10), regions.scores.argmax(axis=1)] == 0).all()
            for box in (box for mention in segment.sentences[0].mentions for box in mention.boxes):
                kept.append(np.abs(regions.boxes[box.frame, :2] - box.box).max(axis=1).min() < 0.01)
    assert len(kept) > 20 and all(kept)


def test_proposals_that_were_found_at_another_size_land_on_the_same_places(store, copy, tmp_path):
    with h5py.File(copy / "anet/anet_detection_vg_fc6_feat_100rois.h5", "r+") as file:
        file["hw"][:] = 2 * file["hw"][:]
        file["dets_labels"][:, :, :4] = 2 * file["dets_labels"][:, :, :4]
    write_store(read_anet(copy, Selection(("val",), 1)), tmp_path / "store")
    doubled = Store(tmp_path / "store")
    video, expected = doubled.videos("val")[0], store.videos("val")[0]
    assert video == expected
    assert np.array_equal(doubled.features(video).regions[0].boxes, store.features(expected).regions[0].boxes)


def test_links_of_format_1_keep_the_order_that_their_graphs_point_into(release, tmp_path, capsys):
    dataset = read_anet(release, Selection(("val",), 1))
    old = {key: dataset.links[miniature.UPRIGHT][key] for key in ("detections", "rows", "features", "temporal")}
    write_store(replace(dataset, links={miniature.UPRIGHT: old}), tmp_path / "store")
    store = Store(tmp_path / "store")
    regions = store.features(store.videos("val")[0]).regions[0]
    proposals, features = released(release, miniature.UPRIGHT, "0")
    order = np.argsort(-proposals[0, :, 6], kind="stable")
    assert np.array_equal(regions.features[0], features[0, order])
    assert np.allclose(regions.boxes[0] * [720, 1280, 720, 1280], proposals[0, order, :4], atol=1e-3)
    assert capsys.readouterr().err.count("again with --overwrite") == 1


def test_annotated_boxes_come_back_in_their_pixels(store, release):
    file = json.loads((release / "anet/anet_entities_cleaned_class_thresh50_trainval.json").read_text())
    for name in (miniature.UPRIGHT, "v_train2"):
        video, given = find(store, name), file["annotations"][name]["segments"]["1"]
        [word] = [mention for mention in video.segments[1].sentences[0].mentions if mention.index == 5]
        assert [box.frame for box in word.boxes] == given["frame_ind"][1:]
        pixels = np.array([box.box for box in word.boxes]) * ([720, video.height] * 2)
        assert np.allclose(pixels, given["process_bnd_box"][1:])


def test_frame_features_are_cut_at_480_rows_and_no_span_is_empty(store, release):
    features = store.features(find(store, miniature.LONG))
    parts = [np.load(release / f"anet/rgb_motion_1d/{miniature.LONG[2:]}_{kind}.npy") for kind in ("resnet", "bn")]
    assert np.array_equal(features.temporal, np.concatenate(parts, axis=1)[:480])
    assert features.spans == ((0, 360), (300, 480), (479, 480))


def test_graphs_name_usable_proposals_only(store):
    video = find(store, "v_train2")
    features = store.features(video)
    assert all(graphs[-1].objects == () for graphs in features.frame_graphs)
    names = set()
    for regions, graphs in zip(features.regions, features.frame_graphs, strict=True):
        for frame, graph in enumerate(graphs):
            for item in graph.objects:
                assert regions.mask[frame, item.region]
                assert item.label == store.recipe.region_labels[regions.labels[frame, item.region]]
                assert np.allclose(item.box, regions.boxes[frame, item.region], atol=1e-4)
                names.add(item.label)
    assert "dog" in names and BACKGROUND not in names


def test_spans_count_empty_tokens(store):
    video = find(store, "v_train1")
    tokens = video.segments[0].sentences[0].tokens
    assert [tokens[item.span[1] - 1] for item in store.language_graphs(video)[0][0].objects] == ["woman", "horse"]


def test_skeletons_have_features(store):
    test, hidden = store.videos("testing")[0], store.videos("hidden_test")[0]
    mentions = test.segments[0].sentences[0].mentions
    assert [(mention.label, mention.boxes) for mention in mentions] == [("man", ()), ("ball", ()), ("he", ())]
    assert store.language_graphs(hidden) == ((), (), ())
    assert [len(graphs) for graphs in store.features(hidden).frame_graphs] == [10, 10, 10]


def test_a_video_is_read_from_its_own_files_where_they_lie(copy, tmp_path, cli):
    out = tmp_path / "store"
    outcome = cli("prepare", "anet-entities", copy / "anet", "--out", out, "--limit", 2, "--no-relations")
    assert outcome.status == 0 and "skipped: 1 " in outcome.err and "2 train, 2 val" in outcome.out
    assert not list(out.rglob("*.h5")) and not list(out.rglob("*.npy"))
    before = Store(out)
    video = before.videos("val")[0]
    expected = before.features(video).regions[0].features

    moved = copy.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="rgl prepare relocate"):
        Store(out).features(video)
    assert cli("prepare", "relocate", out, moved).status == 2
    assert cli("prepare", "relocate", out, moved / "anet").status == 0
    for path in moved.rglob("*.npy"):
        if video.id[2:] not in path.name:
            path.unlink()
    assert np.array_equal(Store(out).features(video).regions[0].features, expected)
    assert Store(out).fingerprint == before.fingerprint


def test_a_segment_with_fewer_proposals_is_padded(copy, tmp_path):
    with h5py.File(copy / "anet/anet_detection_vg_fc6_feat_100rois.h5", "r+") as file:
        few = file["dets_labels"][0].reshape(10, -1, 7)[:, :3]
        file["dets_labels"][0, :30], file["dets_num"][0] = few.reshape(30, 7), 30
    path = copy / "anet/fc6_feat_100rois/v_train0_segment_00.npy"
    np.save(path, features := np.load(path)[:, :3])
    write_store(read_anet(copy, Selection(("train",), 1)), tmp_path / "store")
    store = Store(tmp_path / "store")
    regions = store.features(store.videos("train")[0]).regions[0]
    assert np.array_equal(regions.features[4, 0], features[4, 0])
    assert not regions.mask[:, 3:].any() and not regions.features[:, 3:].any()


def test_a_file_that_is_cut_short_skips_its_segment(copy):
    os.truncate(copy / "anet/fc6_feat_100rois/v_val2_segment_01.npy", 200)
    (copy / "anet/split_ids_anet_entities.json").unlink()
    dataset = read_anet(copy, Selection(("validation",)))
    assert [len(video.segments) for video in dataset.videos] == [3, 3, 2]
    assert "v_val2_segment_01.npy: is not a whole NumPy array" in dataset.missing[0]


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("anet/dic_anet.json", '{"videos": [{"id": "a", "vid_id": "a", "seg_id": 0}]}', "two files of one release"),
        ("anet/dic_anet.json", "[]", 'has no "videos"'),
        ("anet/anet_detection_vg_fc6_feat_100rois.h5", "text", "not a whole HDF5 file"),
        ("vg_object_vocab.txt", "man\n", "fewer than the classes"),
        ("detectron_weights/fc7_w.pkl", "text", "not a pickled NumPy array"),
    ],
)
def test_a_broken_release_is_refused(copy, name, contents, message):
    (copy / name).write_text(contents)
    with pytest.raises(InputError, match=message):
        read_anet(copy)


def test_classes_start_from_the_nearest_detector_class(store):
    transfer, weights = store.class_transfer(), miniature.detector_weights()
    assert store.recipe.classes == tuple(sorted(miniature.LABEL_OF))
    assert np.array_equal(transfer["embed_weight"], weights["fc7_w"])
    for word, weight, bias in zip(store.recipe.classes, transfer["class_weight"], transfer["class_bias"], strict=True):
        rows = slice(1, None) if word == "kayak" else [miniature.LABEL_OF[word]]
        assert np.allclose(weight, weights["cls_score_w"][rows].mean(axis=0))
        assert np.isclose(bias, weights["cls_score_b"][rows].mean())


def test_word_vectors_place_what_no_name_spells(tmp_path):
    (path := tmp_path / "vectors.txt").write_text("kayak 1 0.1\nrow 1 0\nboat 0.9 0\n. . . 1 1\nman 0 1\npuppy 1 0\n")
    lines = ["man", "row boat", "dog,puppy"]
    assert nearest_rows(["kayak", "puppy", "zither"], lines) == [None, 3, None]
    assert nearest_rows(["kayak", "puppy", "zither"], lines, path) == [2, 3, None]


@pytest.mark.parametrize("protocol", range(6))
def test_pickled_arrays_are_read(tmp_path, protocol):
    values = np.arange(6).reshape(2, 3)
    for array in (values.astype("<f4"), values.astype(">f8"), np.asfortranarray(values)):
        (path := tmp_path / "a.pkl").write_bytes(pickle.dumps(array, protocol))
        assert np.array_equal(read_array_pickle(path), values)


def test_a_pickle_from_python_2_is_read(tmp_path):
    (path := tmp_path / "a.pkl").write_bytes(
        b"\x80\x02cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R(K\x01K\x02\x85cnumpy\n"
        b"dtype\nU\x02f4K\x00K\x01\x87R(K\x03U\x01<NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89"
        b"U\x08\x00\x00\x80?\x00\x00\x00\xc0tb."
    )
    assert read_array_pickle(path).tolist() == [1.0, -2.0]


def test_a_pickle_of_anything_else_is_refused_and_not_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for value in (MakesFolder(), np.array([{}], dtype=object), {"a": 1}):
        (path := tmp_path / "a.pkl").write_bytes(pickle.dumps(value))
        with pytest.raises(InputError, match="is not a pickled NumPy array"):
            read_array_pickle(path)
    assert not (tmp_path / "made").exists()


def write_benchmark_output(folder, files, box):
    """One man who rides a horse, on each of the files."""
    folder.mkdir(parents=True)
    names = {"ind_to_classes": ["__background__", "rider", "pony"], "ind_to_predicates": ["__background__", "riding"]}
    (folder / "custom_data_info.json").write_text(json.dumps({"idx_to_files": files, **names}))
    found = {"bbox": [box, [0, 0, 40, 40]], "bbox_labels": [1, 2], "bbox_scores": [0.9, 0.8]}
    found |= {"rel_pairs": [[0, 1]], "rel_labels": [1], "rel_scores": [0.7]}
    (folder / "custom_prediction.json").write_text(json.dumps({str(place): found for place in range(len(files))}))


def test_imported_graphs_are_tied_to_proposals_and_kept(store, tmp_path, cli):
    out = shutil.copytree(store.path, tmp_path / "store")
    video = find(store, "v_val2")
    proposal = store.features(video).regions[1].boxes[2, 1]
    box = (proposal * [1000, 562, 1000, 562]).tolist()
    write_benchmark_output(tmp_path / "other", ["/frames/cat.jpg"], box)
    assert "has no graph for any" in cli("prepare", "graphs", out, "--import", tmp_path / "other").err

    write_benchmark_output(tmp_path / "output/a", ["/frames/v_val2_segment_01/03.jpg"], box)
    write_benchmark_output(tmp_path / "output/b", ["x.jpg", r"C:\frames\v_val2_segment_00_10.jpg"], box)
    assert "imported frame graphs" in cli("prepare", "graphs", out, "--import", tmp_path / "output").out
    graphs = Store(out).frame_graphs(video)
    assert ("rider", "riding", "pony") in graphs[1][2].tuples()
    assert graphs[1][2].objects[0].region == 1
    assert np.allclose(graphs[1][2].objects[0].box, proposal, atol=2e-3)
    assert graphs[0][9].objects == ()  # all its proposals are masked
    assert graphs[1][3] == store.frame_graphs(video)[1][3]

    assert "up to date" in cli("prepare", "graphs", out).err
    assert "give --import" in cli("prepare", "graphs", out, "--set", "objects=3").err


def test_a_head_is_learnt_from_the_annotation(release, tmp_path, cli, monkeypatch):
    small = partial(relations.train_run, overrides=["epochs=8", "dim=16", "folds=2"])
    monkeypatch.setattr(relations, "train_run", small)
    outcome = cli("prepare", "anet-entities", release, "--out", tmp_path / "store")
    assert outcome.status == 0 and "learnt frame graphs" in outcome.out
    store = Store(tmp_path / "store")
    graphs = [graph for video in store.videos("val") for frames in store.frame_graphs(video) for graph in frames]
    assert ("woman", "ride", "horse") in set().union(*(graph.tuples() for graph in graphs))
    assert not list(store.path.glob(".relations*"))
