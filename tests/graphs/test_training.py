import json
import random
from itertools import permutations

import pytest
import torch
from torch.testing import assert_close

from graph_builders import InputError, SceneGraph, parse
from rgl.graphs import SceneGraphEncoder
from rgl.training.encoder import corpus
from rgl.training.encoder.contrasts import Contrasts, attribute_pairs, negated, role_pairs
from rgl.training.encoder.task import EncoderSettings, fit_encoder

CPU = torch.device("cpu")


def graph(facts):
    return SceneGraph.from_factual(facts)


@pytest.fixture
def captions(tmp_path):
    """In MSR-VTT's layout."""
    clips = {
        "one": ("train", "a dog chases a cat", "a  dog chases a cat", "a puppy runs"),
        "two": ("train", "a tall man rides a white horse", "a guy on a pony"),
        "three": ("validate", "a yeti eats a cake"),
        "four": ("test", "a gnu eats a cake"),
    }
    videos = [{"video_id": name, "split": split} for name, (split, *_) in clips.items()]
    sentences = [{"video_id": name, "caption": text} for name, (_, *texts) in clips.items() for text in texts]
    (tmp_path / "info.json").write_text(json.dumps({"videos": videos, "sentences": sentences}))
    return tmp_path / "info.json"


def test_only_the_training_split_is_read(tmp_path, captions):
    texts = [[graph.text for graph in picture] for picture in corpus.read_graphs(captions, 5, None)]
    assert texts == [["a dog chases a cat", "a puppy runs"], ["a tall man rides a white horse", "a guy on a pony"]]
    assert [len(picture) for picture in corpus.read_graphs(captions, 1, None)] == [1, 1]
    assert corpus.read_captions(captions, "val") == [["a yeti eats a cake"]]

    (tmp_path / "Sentences").mkdir()
    for name, split in (("1", "train"), ("2", "val")):
        (tmp_path / f"{split}.txt").write_text(f"{name}.jpg\n")
        (tmp_path / "Sentences" / f"{name}.txt").write_text(f"[/EN#1/animals A dog] in {split} .\n")
    assert corpus.read_captions(tmp_path, "train") == [["A dog in train ."]]

    (tmp_path / "factual.csv").write_text('caption,scene_graph\nleg of a man,"( man , have , leg )"\n')
    assert corpus.read_graphs(tmp_path / "factual.csv", 5, None)[0][0].to_factual() == "( man , have , leg )"


def test_cached_graphs_are_reused_unless_they_are_damaged_or_the_parser_changed(tmp_path, monkeypatch):
    calls, stream = [], corpus.stream
    monkeypatch.setattr(corpus, "stream", lambda *arguments: calls.append(1) or stream(*arguments))
    pictures = [["a red cup on a table"], ["a dog", "a red cup on a table"]]
    first = corpus.parse_pictures(pictures, tmp_path)
    assert (corpus.parse_pictures(pictures, tmp_path), len(calls)) == (first, 1)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:40] + b"\0" * 4 + path.read_bytes()[44:])
    assert (corpus.parse_pictures(pictures, tmp_path), len(calls)) == (first, 2)
    monkeypatch.setattr(corpus.language, "fingerprint", lambda: "other rules")
    assert (corpus.parse_pictures(pictures, tmp_path), len(calls)) == (first, 3)


def test_only_swaps_that_change_the_meaning_are_made():
    assert role_pairs(graph("( cat , sit next to , dog ) , ( dog , lick , dog:1 ) , ( dog , on , mat )")) == [(1, 3)]
    facts = "( cup , red ) , ( cup , big ) , ( mat , big ) , ( mat , blue ) , ( cup:1 , blue )"
    assert attribute_pairs(graph(facts)) == [((0, 0), (1, 1))]


@pytest.mark.parametrize(
    ("kind", "label", "asserted", "denied"),
    [
        ("predicates", "sit on", "a cat is sitting on a mat", "a cat is not sitting on a mat"),
        ("attributes", "red", "the cup is red", "the cup is not red"),
        ("objects", "hat", "a man with a red hat rides a bike", "a man without a hat rides a bike"),
    ],
)
def test_a_label_is_denied_as_the_parser_denies_it(kind, label, asserted, denied):
    assert negated(parse(asserted), kind, label).tuples() == parse(denied).tuples()


def test_a_triple_has_a_swapped_copy_and_the_closest_other_caption(embedder, monkeypatch):
    monkeypatch.setattr("rgl.training.encoder.contrasts._RENAMED", 0)
    monkeypatch.setattr("rgl.training.encoder.contrasts._NEGATED", 0)
    picture = [graph("( dog , chase , cat )"), graph("( dog , near , cat )"), graph("( dog ) , ( lawn )")]
    drawn = Contrasts([picture], embedder, random.Random(0)).draw()
    assert [one.tuples() for one in drawn] == [x.tuples() for x in (*picture[:2], graph("( cat , chase , dog )"))]


def test_training_finds_synonyms_and_converses_and_repeats_with_its_seed(embedder):
    """The embedder's vectors are random, so only training can tell that "a0" and "b0" are the same thing."""
    pictures = [
        [graph(f"( a{i} , above , a{j} )"), graph(f"( b{j} , under , b{i} )")] for i, j in permutations(range(5), 2)
    ]
    settings, state = EncoderSettings(steps=60, triples=4, node_dim=8, binding_dim=16, lr=0.01), torch.get_rng_state()
    encoder = fit_encoder([pictures], embedder, settings, CPU)
    assert torch.equal(torch.get_rng_state(), state)
    above, under = (encoder.embed(graphs) for graphs in zip(*pictures, strict=True))
    assert (above @ under.t()).argmax(dim=1).tolist() == list(range(20))
    short = settings.model_copy(update={"steps": 2})
    assert_close(*(fit_encoder([pictures], embedder, short, CPU).state_dict() for _ in range(2)), atol=0, rtol=0)


def test_a_corpus_with_nothing_to_learn_is_refused(embedder):
    with pytest.raises(InputError, match="two captions each"):
        fit_encoder([[[graph("( a , on , b )")]] * 3], embedder, EncoderSettings(), CPU)
    with pytest.raises(InputError, match="to swap"):
        fit_encoder([[[graph("( a )"), graph("( b )")]] * 3], embedder, EncoderSettings(), CPU)


def test_the_command_trains_an_encoder_and_replaces_none_unasked(cli, captions, tmp_path):
    command = ["train-graph-encoder", captions, "--out", tmp_path / "out", "--set", "steps=2", "--device", "cpu"]
    assert "Training on 4 graphs" in cli(*command, "--cache", tmp_path / "cache").err
    assert SceneGraphEncoder.load(tmp_path / "out").embed([graph("( yeti )")]).shape == (1, 512)
    for more, message in (([], "--overwrite"), (["--overwrite", "absent.json"], "absent.json: does not exist")):
        refused = cli(*command, *more)
        assert refused.status == 2 and message in refused.err
    assert cli(*command, "--overwrite", "--set", "binding_dim=16").status == 0
    assert SceneGraphEncoder.load(tmp_path / "out").dim == 400
