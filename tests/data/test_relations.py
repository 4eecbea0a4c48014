import json
from collections import Counter

import numpy as np
import pytest

from graph_builders import InputError, Relation, SceneGraph, SceneObject
from graph_builders.frames import FrameProposals, RelationHead, build_graphs
from rgl.core.recipe import Recipe
from rgl.data import Store
from rgl.data.datasets.anet_entities import read_anet
from rgl.data.features import frame_graphs
from rgl.data.preparation.writer import write_store
from rgl.data.records import FrameBox, Mention, Sentence
from rgl.data.relations import stage as relations
from rgl.data.relations.examples import label_frame
from rgl.data.relations.scores import ranking_scores
from rgl.data.relations.stage import TooFewRelations, train_relations
from rgl.data.relations.vrd import read_triplets
from tests.data import small_flickr
from tests.data.miniature import write_release

SMALL = ["dim=16", "lr=0.02"]
RECORD = {
    "boxes": [[0, 0, 50, 20], [0, 60, 100, 200]],
    "classes": [0, 1],
    "ix1": [0],
    "ix2": [1],
    "rel_classes": [[0, 1]],
}


def write_triplets(folder, records):
    folder.mkdir(exist_ok=True)
    (folder / "objects.txt").write_text("cup\nbook\n")
    (folder / "predicates.txt").write_text("above\nbelow\n")
    (folder / "train.json").write_text(json.dumps(records))
    return folder


@pytest.fixture
def triplets(tmp_path):
    """A cup is above or below a book, as the boxes say and the labels do not."""
    random, records = np.random.default_rng(0), []
    for _ in range(200):
        (x1, y1), (x2, y2) = random.integers(200, size=(2, 2)).tolist()
        boxes = [[x1, y1, x1 + 20, y1 + 20], [x2, y2, x2 + 20, y2 + 20]]
        records.append(RECORD | {"boxes": boxes, "rel_classes": [[int(y1 > y2)]]})
    return write_triplets(tmp_path / "vrd", records)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    write_store(small_flickr.read(small_flickr.write_flickr(folder / "source")), folder / "store")
    return folder / "store"


def test_triplets_teach_what_labels_cannot_tell(triplets, tmp_path):
    scores = train_relations(triplets, tmp_path / "run", epochs=10, overrides=SMALL)
    assert scores["predicate_recall"] >= 90 > scores["prior_predicate_recall"]
    head = RelationHead.load(tmp_path / "run" / "relations")
    assert Recipe.load(tmp_path / "run").head_fingerprint == head.fingerprint
    frame = FrameProposals(np.array([[0.4, 0, 0.5, 0.1], [0.4, 0.9, 0.5, 1]]), np.array([1, 0]), np.ones(2))
    assert ("cup", "below", "book") in build_graphs([frame], ["cup", "book"], head=head)[0].tuples()


def test_captions_teach_relations_and_attributes(photos, tmp_path):
    scores = train_relations(photos, tmp_path, epochs=60, overrides=[*SMALL, "folds=0"])
    assert scores["attribute_recall"] == 100
    store, head = Store(photos), RelationHead.load(tmp_path / "relations")
    for video in (*store.videos("train"), *store.videos("val")):
        [[graph]] = frame_graphs(store.regions(video), store.recipe, head)
        said = {item for caption in store.language_graphs(video)[0] for item in caption.tuples()}
        assert graph.tuples() <= said
        assert Counter(map(len, graph.tuples())) == {1: 2, 2: 2, 3: 1}


def test_no_fold_s_head_sees_its_own_videos(photos, tmp_path, monkeypatch):
    seen, fit = [], relations.fit
    monkeypatch.setattr(relations, "fit", lambda frames, *a: seen.append({f.video for f in frames}) or fit(frames, *a))
    train_relations(photos, tmp_path, epochs=1, overrides=SMALL)
    folds = json.loads((tmp_path / "folds.json").read_text())
    assert seen[0] == set(folds) == {video.id for video in Store(photos).videos("train")}
    assert seen[1:] == [{video for video in folds if folds[video] != fold} for fold in range(3)]


def test_resuming_gives_the_same_run(photos, triplets, tmp_path, monkeypatch):
    whole, cut, fit, fitted = tmp_path / "whole", tmp_path / "cut", relations.fit, []
    scores = train_relations(photos, whole, epochs=2, overrides=SMALL)

    def stops_once(*arguments):
        fitted.append(arguments)
        if len(fitted) == 3:
            raise KeyboardInterrupt
        return fit(*arguments)

    monkeypatch.setattr(relations, "fit", stops_once)
    with pytest.raises(KeyboardInterrupt):
        train_relations(photos, cut, epochs=2, overrides=SMALL)
    with pytest.raises(InputError, match="unfinished run"):
        train_relations(photos, cut)
    with pytest.raises(InputError, match="other settings"):
        train_relations(photos, cut, epochs=3, resume=True)
    with pytest.raises(InputError, match="other data"):
        train_relations(triplets, cut, resume=True)
    assert train_relations(photos, cut, resume=True) == scores
    assert len(fitted) == 5
    for path in whole.rglob("[!.]*.*"):
        assert path.read_bytes() == (cut / path.relative_to(whole)).read_bytes()


def test_released_features_give_a_head_of_labels_and_boxes(tmp_path):
    write_store(read_anet(write_release(tmp_path / "release")), tmp_path / "store")
    scores = train_relations(tmp_path / "store", tmp_path / "run", epochs=3, overrides=SMALL)
    head = RelationHead.load(tmp_path / "run" / "folds" / "0")
    assert not head.uses_features
    assert {"throw", "ride"} <= set(head.predicates)
    assert scores["predicate_recall"] > 50


def test_captions_label_the_proposals_on_their_frame():
    left, right, hat, cap = (0, 0, 0.4, 1), (0.6, 0, 1, 1), (0.1, 0, 0.3, 0.2), (0.7, 0, 0.9, 0.2)
    proposals = np.array([(0, 0.2, 0.4, 1), left, right, hat, cap, (0.4, 0.4, 0.6, 0.6)])
    mentions = (
        Mention(1, "people", (FrameBox(3, left), FrameBox(3, right))),
        Mention(4, "hats", (FrameBox(3, cap), FrameBox(3, hat))),
        Mention(6, "ball", (FrameBox(4, (0.4, 0.4, 0.6, 0.6)),)),
    )
    objects = (
        SceneObject("people", attributes=("two",), span=(1, 2)),
        SceneObject("hat", attributes=("red",), span=(4, 5)),
        SceneObject("ball", span=(6, 7)),
    )
    graph = SceneGraph(objects, (Relation(0, "wear", 1), Relation(0, "kick", 2)))
    text = "Two people in red hats kick balls"
    entities, found = label_frame(proposals, 3, [Sentence(text, tuple(text.split()), mentions)], [graph])
    assert sorted((e.regions, [*e.names], [*e.attributes]) for e in entities) == [
        ([1, 0], ["person"], []),
        ([2], ["person"], []),
        ([3], ["hat"], ["red"]),
        ([4], ["hat"], ["red"]),
    ]
    assert {(entities[s].regions[0], p, entities[o].regions[0]) for s, p, o in found} == {
        (1, "wear", 3),
        (2, "wear", 4),
    }


def test_ranking_scores_by_hand():
    chances = np.array([[0.9, 0.1, 0], [0.6, 0.4, 0], [0.7, 0.2, 0]])
    scores = ranking_scores(chances, np.array([[2, 0, 0], [1, 1, 0], [0, 0, 0]]))
    assert scores == pytest.approx({"recall": 75, "mean_recall": 50, "mAP": 100 * ((1 + 2 / 3) / 2 + 1) / 2})


def test_too_few_relations_leave_nothing_behind(tmp_path):
    with pytest.raises(TooFewRelations, match="has 2 relations"):
        train_relations(write_triplets(tmp_path / "vrd", [RECORD]), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_triplets_as_people_save_them(tmp_path, capsys):
    untidy = RECORD | {"boxes": [[50, 20, -3, 0], [0, 60, 100, 200]], "ix1": [0, 0, 1], "ix2": [1, 1, 1]}
    path = write_triplets(tmp_path, []) / "train.json"
    path.write_text("null\n" + json.dumps(untidy | {"rel_classes": [0, [1], [0]]}), encoding="utf-16")
    (tmp_path / "objects.txt").write_bytes(b"\xef\xbb\xbfCup \r\nbook\r\n\r\n")
    [example], classes = read_triplets(path)
    assert classes == ("cup", "book")
    assert example.proposals.boxes == pytest.approx(np.array([[0, 0, 0.5, 0.1], [0, 0.3, 1, 1]]))
    assert example.triplets == {(0, "above", 1): 1, (0, "below", 1): 1}
    assert "1 boxes reversed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"classes": [1, 2]}, "record 2, classes: 2 is past the 2 lines of objects.txt; count from 0"),
        ({"ix2": [2]}, "record 2, ix2"),
        ({"ix2": []}, "differ in length"),
        ({"classes": [0]}, "2 boxes and 1 classes"),
        ({"boxes": [[0, 0, 1], [0, 0, 1, 1]]}, "record 2: boxes.0"),
    ],
)
def test_broken_triplets_are_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read_triplets(write_triplets(tmp_path, [RECORD, RECORD | change]) / "train.json")
