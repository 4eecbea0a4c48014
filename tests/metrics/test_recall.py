import json
from collections import Counter, defaultdict

import pytest

from graph_builders import InputError, Relation, SceneGraph, SceneObject
from rgl.data import read_image_graphs
from rgl.metrics import ScoreWarning, score_graphs

MAN, HORSE, HAT = ("man", (0, 0, 40, 100)), ("horse", (20, 50, 200, 150)), ("hat", (10, 0, 30, 10))


def graph(*triplets):
    objects = list(dict.fromkeys(end for triplet in triplets for end in (triplet[0], triplet[2])))
    relations = [
        Relation(objects.index(a), predicate, objects.index(b), *score) for a, predicate, b, *score in triplets
    ]
    return SceneGraph([SceneObject(label, box=box) for label, box in objects], relations)


def test_vrd_pools_triplets_and_the_benchmark_averages_images():
    true = {"a": graph((MAN, "on", HORSE)), "b": graph((MAN, "on", HORSE), (HAT, "on", MAN), (MAN, "wear", HAT))}
    said = {"a": graph((MAN, "ON", HORSE)), "b": graph((HORSE, "on", MAN), (MAN, "wear", HAT))}
    scores = score_graphs(said, true, train={"c": true["a"]}, top=[1, 2])
    expected = {"R@1": 1 / 4, "R@2": 2 / 4, "mR@2": (1 / 3 + 1) / 2, "zR@1": 0, "zR@2": 1 / 2}
    expected |= {"SGB-R@1": 1 / 2, "SGB-R@2": (1 + 1 / 3) / 2, "SGB-mR@2": (1 / 2 + 1) / 2, "SGB-zR@2": 1 / 2}
    assert {name: scores[name] / 100 for name in expected} == pytest.approx(expected)


def test_the_graph_constraint_keeps_each_pair_s_best_predicate_and_the_others_take_no_rank():
    true = {"a": graph((MAN, "on", HORSE), (MAN, "ride", HORSE), (MAN, "wear", HAT), (HAT, "on", MAN))}
    said = {"a": graph((MAN, "wear", HAT, 0.1), (MAN, "on", HORSE, 0.5), (MAN, "ride", HORSE, 0.9))}
    scores = score_graphs(said, true, top=[2, 3])
    for prefix in ("", "SGB-"):
        assert [scores[prefix + name] for name in ("R@2", "R@3", "ng-R@2", "ng-R@3")] == [50, 50, 50, 75]


def test_one_prediction_finds_one_triplet_in_vrd_and_all_that_fit_in_the_benchmark():
    true = {"a": graph((MAN, "on", HORSE), (("man", (2, 0, 42, 100)), "on", HORSE))}
    scores = score_graphs({"a": graph((MAN, "on", HORSE))}, true)
    assert (scores["R@50"], scores["SGB-R@50"]) == (50, 100)


@pytest.mark.parametrize(
    ("bottom", "task", "expected"),
    [(50, "sgdet", (100, 100)), (49.6, "sgdet", (0, 100)), (49, "sgdet", (0, 0)), (10, "phrdet", (100, 100))],
)
def test_boxes_must_overlap_by_half(bottom, task, expected):
    said = {"a": graph((("man", (0, 0, 40, bottom)), "on", HORSE))}
    scores = score_graphs(said, {"a": graph((MAN, "on", HORSE))}, task=task)
    assert (scores["R@50"], scores["SGB-R@50"]) == expected


def test_predicate_classification_ranks_annotated_pairs_in_vrd_and_all_pairs_in_the_benchmark():
    true, said = {"a": graph((MAN, "on", HORSE))}, {"a": graph((HORSE, "on", MAN), (MAN, "on", HORSE))}
    scores = score_graphs(said, true, task="predcls", top=[1])
    assert (scores["R@1"], scores["SGB-R@1"]) == (100, 0)
    renamed = {"a": graph((("boy", MAN[1]), "on", HORSE))}
    assert score_graphs(renamed, true, task="sgcls")["R@50"] == 0
    for task, wrong in (("predcls", renamed), ("sgcls", {"a": graph((HAT, "on", HORSE))})):
        with pytest.raises(InputError, match=f"is not annotated; for {task}"):
            score_graphs(wrong, true, task=task)


def test_images_match_by_file_or_id_and_one_without_a_prediction_is_missed():
    riding = graph((MAN, "on", HORSE))
    true = dict.fromkeys(["7", "8.jpg", "left/9.jpg", "right/9.jpg"], riding) | {"empty": SceneGraph()}
    with pytest.warns(ScoreWarning, match="no prediction for 2 of the 5"):
        assert score_graphs(dict.fromkeys(["x/7.jpg", "8", "x/left/9.jpg"], riding), true)["SGB-R@50"] == 75
    with pytest.raises(InputError, match=r"'9\.jpg' could be 'left/9\.jpg' or"):
        score_graphs({"9.jpg": riding}, true)
    with pytest.raises(InputError, match="boxes are in 0-1"):
        score_graphs({"7": graph((("man", (0, 0, 1, 1)), "on", ("horse", (0, 0, 1, 1))))}, {"7": riding})


def test_the_command_scores_the_output_of_detect(cli, tmp_path):
    (tmp_path / "found.jsonl").write_text(json.dumps({"file": "photos/a.jpg", **graph((MAN, "on", HORSE)).to_dict()}))
    man, horse = ({"label": label, "box": box} for label, box in (MAN, HORSE))
    triplets = [{"subject": man, "predicate": predicate, "object": horse} for predicate in ("on", "ride")]
    (tmp_path / "true.json").write_text(json.dumps({"a.jpg": triplets}))
    files = [tmp_path / "found.jsonl", "--references", tmp_path / "true.json", "--train", tmp_path / "found.jsonl"]
    scores = json.loads(cli("score", "graphs", *files, "--task", "predcls", "--json").out)
    assert (scores["R@50"], scores["mR@50"], scores["zR@50"]) == (50, 50, 0)


def test_the_commonest_predicate_has_its_known_recall_on_vrd(shared):
    train, test = (read_image_graphs(shared / "data/vrd" / name) for name in ("train.json", "test.json"))
    counts = defaultdict(Counter)
    for known in train.values():
        for r in known.relations:
            counts[known.objects[r.subject].label, known.objects[r.object].label][r.predicate] += 1

    def guess(true):
        pairs = [(r.subject, r.object) for r in true.relations]
        seen = [counts[true.objects[a].label, true.objects[b].label] or Counter(["on"]) for a, b in pairs]
        return SceneGraph(
            true.objects, [Relation(a, max(c, key=c.get), b) for (a, b), c in zip(pairs, seen, strict=True)]
        )

    scores = score_graphs({name: guess(true) for name, true in test.items()}, test, task="predcls")
    assert (scores["R@100"], scores["mR@100"]) == pytest.approx((51.5, 11.4), abs=0.5)
