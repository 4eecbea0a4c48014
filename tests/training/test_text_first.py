"""`rgl-open` in miniature: words that only text has, voted graphs, styles, and a selection that stays alive."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from graph_builders import SceneGraph, SceneObject
from rgl.core.errors import InputError
from rgl.data import Store, prepare
from rgl.data.batch.collator import Example
from rgl.data.batch.loader import load_example
from rgl.data.batch.votes import CaptionVotes, counted, generator_labels
from rgl.data.mixture import TrainingSplit
from rgl.graphs import JointEncoder
from rgl.inference.captioner import Captioner
from rgl.training import train

ANIMALS = ("zebra", "horse", "sheep", "dog", "cat", "bear", "giraffe", "elephant")
SMALL = [
    "model={hidden: 48, word_dim: 32, attention_dim: 16, feature_noise: 0, frame_words: false}",
    "model.graph={dim: 32, min_count: 1}",
    "model.styles=[terse, store]",
    "text.min_count=1",
    "train={lr: 0.01, batch_size: 24, pretrain_epochs: 3, epochs: 2, text: 0.5, consensus: 0, log_every: 1}",
]


def text_store(folder, name, pattern):
    rows = [f"{animal}{n}\t{pattern.format(animal)}" for animal in ANIMALS for n in range(6) for _ in range(3)]
    (path := folder / f"{name}.tsv").write_text("\n".join(["id\tcaption", *rows]))
    (splits := folder / "splits.json").write_text(
        json.dumps({"train": [row.split("\t")[0] for row in rows[3::3]], "val": ["zebra0"]})
    )
    return prepare("captions", path, folder / name, split_file=splits).path


@pytest.fixture(scope="module")
def trained(photo_run, tmp_path_factory):
    """The stores, and the runs of both stages. The photos are of shapes, and only the text has animals."""
    folder = tmp_path_factory.mktemp("text-first")
    data = {
        photo_run[0]: 2,
        text_store(folder, "animals", "a {} stands in a field"): 3,
    }
    train("language", "rgl-open", data, folder / "first", overrides=SMALL)
    train("visual-mapping", None, data, folder / "second", init=folder / "first")
    return list(data), folder / "first", folder / "second"


def photo_with(store, captioner, label):
    example = load_example(store, store.videos("val")[0], captioner.collator, language=False)
    graph = SceneGraph([SceneObject(label, score=0.9), SceneObject("field", score=0.9)])
    return replace(example, features=replace(example.features, frame_graphs=((graph,),)))


def test_a_word_that_no_picture_had_passes_from_the_graph_into_the_sentence(trained):
    (photos, *_), _, run = trained
    captioner = Captioner.load(run)
    for animal in ("zebra", "giraffe", "cat"):
        ((caption,),) = captioner.write([photo_with(Store(photos), captioner, animal)])
        assert {*caption.words} & {*ANIMALS} == {animal}


def test_the_search_avoids_an_object_that_no_graph_has(trained):
    (photos, *_), _, run = trained
    captioner = Captioner.load(run)
    example = photo_with(Store(photos), captioner, "pony")
    free, doubting = (
        captioner.write([example], captioner.search_with([f"search.support={cost}"]))[0][0].words for cost in (0, 50)
    )
    assert {*free} & {*ANIMALS} and not {*doubting} & {*ANIMALS}


def test_the_selection_is_logged_and_alive(trained):
    lines = [json.loads(line) for line in (trained[2] / "log.jsonl").read_text().splitlines()]
    shares = [line["graph_share"] for line in lines if "graph_share" in line]
    assert shares[0] == pytest.approx(0.5) and 0.1 < shares[-1] < 0.9 and abs(shares[-1] - 0.5) > 1e-3
    captioner = Captioner.load(trained[2])
    ((caption,),) = captioner.write([photo_with(Store(trained[0][0]), captioner, "dog")])
    assert np.ptp(caption.selection[:, 1]) > 1e-3


def test_both_encoders_give_a_label_one_vector(trained):
    joint = JointEncoder(trained[2])
    rows = [
        side.object_labels.weight[side.vocabulary.encode("objects", ANIMALS)] for side in (joint.language, joint.frame)
    ]
    assert torch.cosine_similarity(*rows).min() > 0.99
    seen = joint.embed([SceneGraph([SceneObject(name, box=(0, 0, 1, 1))]) for name in ANIMALS], image_size=(1, 1))
    said = joint.embed([SceneGraph([SceneObject(name)]) for name in ANIMALS])
    assert (seen @ said.T).argmax(1).tolist() == list(range(len(ANIMALS)))


def test_a_named_store_has_its_own_style_and_others_that_of_their_medium(trained):
    collator, video = Captioner.load(trained[1]).collator, Store(trained[0][1]).videos("train")[0]
    videos = [video, replace(video, duration=3), replace(video, split="train_text")]
    examples = [*(Example(video, None) for video in videos), Example(video, None, store="terse-2")]
    assert collator.for_writing(examples).styles.tolist() == [0, 1, 1, 2]


def test_a_voted_graph_is_mostly_of_other_captions_and_has_only_the_generators_words(tmp_path):
    captions = ("a dog with a zxqv frisbee", "a dog on a beach", "a dog on a beach", "two dogs run")
    (path := tmp_path / "train.tsv").write_text("id\tcaption\n" + "".join(f"1\t{text}\n" for text in captions))
    (tmp_path / "val.tsv").write_text("id\tcaption\n2\ta cat\n")
    votes = CaptionVotes(TrainingSplit(prepare("captions", path.parent, tmp_path / "store")))
    graphs = [votes.graph(0, 0, 0, draw) for draw in range(200)]
    shares = {said: np.mean([said in graph.tuples() for graph in graphs]) for said in [("dog",), ("frisbee",)]}
    assert shares["dog",] > 0.9 and 0.1 < shares["frisbee",] < 0.4
    assert sum(("dog", "on", "beach") in graph.tuples() for graph in graphs) > 150
    assert not generator_labels().unknown(graphs) and graphs[7] == votes.graph(0, 0, 0, 7)


def test_repeated_objects_are_counted_unless_the_second_is_doubtful():
    scores = {"dog": (0.9, 0.6), "cat": (0.9, 0.2), "bird": (0.5, 0.5, 0.4)}
    graph = SceneGraph([SceneObject(name, score=score) for name in scores for score in scores[name]])
    assert counted(graph).tuples() - graph.tuples() == {("dog", "two"), ("bird", "several")}


def test_text_is_refused_in_the_second_stage_where_it_would_not_be_read(trained, tmp_path):
    with pytest.raises(InputError, match="holds captions alone"):
        train("visual-mapping", None, trained[0], tmp_path, init=trained[1], overrides=["train.text=0"])


def test_too_few_sentences_get_the_advice_to_fine_tune(trained, tmp_path, capsys):
    train("language", "rgl-toy", trained[0][1], tmp_path, epochs=1)
    assert "141 sentences are too few" in capsys.readouterr().err
