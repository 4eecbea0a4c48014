import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from graph_builders import InputError, Relation, SceneGraph, SceneObject
from graph_builders.frames import FrameProposals, RelationHead, build_graphs
from rgl.core.recipe import Recipe
from rgl.data import Store
from rgl.data.boxed_captions import label_frame
from rgl.data.datasets.anet_entities import read_anet
from rgl.data.features import frame_graphs
from rgl.data.preparation.writer import write_store
from rgl.data.records import FrameBox, Mention, Sentence
from rgl.inference import SceneGraphDetector
from rgl.models.relations import run as relations
from rgl.models.relations.examples import TooFewRelations
from rgl.models.relations.scores import ranking_scores
from rgl.training import train_relations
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
    seen, fit = [], relations.fit_head
    monkeypatch.setattr(
        relations, "fit_head", lambda frames, *a: seen.append({f.video for f in frames}) or fit(frames, *a)
    )
    train_relations(photos, tmp_path, epochs=1, overrides=SMALL)
    folds = json.loads((tmp_path / "folds.json").read_text())
    assert seen[0] == set(folds) == {video.id for video in Store(photos).videos("train")}
    assert seen[1:] == [{video for video in folds if folds[video] != fold} for fold in range(3)]


def test_resuming_gives_the_same_run(photos, triplets, tmp_path, monkeypatch):
    whole, cut, fit, fitted = tmp_path / "whole", tmp_path / "cut", relations.fit_head, []
    scores = train_relations(photos, whole, epochs=2, overrides=SMALL)

    def stops_once(*arguments):
        fitted.append(arguments)
        if len(fitted) == 3:
            raise KeyboardInterrupt
        return fit(*arguments)

    monkeypatch.setattr(relations, "fit_head", stops_once)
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


def test_graphs_keep_their_predicates_as_written_and_given_boxes_are_ranked(tmp_path):
    random, graphs = np.random.default_rng(0), []
    for high, low in np.sort(random.integers(200, size=(60, 2))).tolist():
        objects = [
            SceneObject(label, box=(0, y, 20, y + 20))
            for label, y in zip(random.permutation(["Cup", "book"]).tolist(), (high, low + 20), strict=True)
        ]
        graphs.append(SceneGraph(objects, [Relation(0, "standing on", 1), Relation(1, "is under", 0)]))
    train_relations(graphs, tmp_path / "run", epochs=30, overrides=SMALL)
    detector, boxes = SceneGraphDetector(tmp_path / "run"), [[0, 120, 20, 140], [0, 20, 20, 40]]
    graph = detector(Image.new("RGB", (20, 150)), top=3, boxes=boxes, labels=["Cup", "book"])
    assert [(item.label, list(item.box)) for item in graph.objects] == list(zip(["Cup", "book"], boxes, strict=True))
    assert {(r.subject, r.predicate, r.object) for r in graph.relations[:2]} == {
        (1, "standing on", 0),
        (0, "is under", 1),
    }
    assert len(graph.relations) == 3 and graph.relations[1].score > graph.relations[2].score


def test_with_their_photos_a_head_reads_pixels_and_detects_the_graphs_classes(cli, tmp_path):
    photo = Image.open(Path(__file__).parents[2] / "docs/images/astronaut.jpg").resize((100, 100))
    (folder := tmp_path / "photos").mkdir()
    ends = {"subject": {"label": "pilot", "box": [4, 3, 72, 100]}, "object": {"label": "flag", "box": [0, 0, 20, 95]}}
    for number in range(12):
        photo.save(folder / f"{number}.png")
    triplets = {f"{number}.png": [{**ends, "predicate": "posing by"}] for number in range(13)}
    (file := tmp_path / "graphs.json").write_text(json.dumps(triplets))
    trained = cli("train", "--stage", "relations", "--data", file, "--images", folder, "--out", tmp_path / "run")
    assert trained.status == 0 and "1 of 13 graphs have no photo" in trained.err
    assert RelationHead.load(tmp_path / "run" / "relations").uses_features
    found = json.loads(cli("detect", folder / "0.png", "--model", tmp_path / "run", "--top", 1, "--json").out)
    [relation] = found["relations"]
    labels = [found["objects"][relation[end]]["label"] for end in ends]
    assert (labels, relation["predicate"]) == (["pilot", "flag"], "posing by")


def test_graphs_that_cannot_be_learnt_from_are_refused(triplets, tmp_path):
    with pytest.raises(InputError, match="has an object with no box"):
        train_relations([SceneGraph([SceneObject("cup")])], tmp_path / "run")
    with pytest.raises(InputError, match="has none of the graphs' photos"):
        train_relations(triplets, tmp_path / "run", images=triplets)
    with pytest.raises(InputError, match="holds the training data"):
        train_relations(triplets, tmp_path, overwrite=True)
    assert not (tmp_path / "run").exists()
