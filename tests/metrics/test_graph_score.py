import numpy as np
import pytest

from graph_builders import Relation, SceneGraph, SceneObject
from rgl.core.errors import InputError
from rgl.metrics import ScoreWarning, score_captions, score_dense

# Each word has an axis of its own, but for "puppy", which lies at a cosine of 0.8 from "dog".
AXES = dict(zip(["dog", "cat", "ball", "red", "lawn", "chase", "beside", "none", "young"], np.eye(9), strict=True))
AXES["puppy"] = 0.8 * AXES["dog"] + 0.6 * AXES["young"]


def graph(sentence):
    """Read "dog", "red ball" or "dog chase cat". "none" has no tuples."""
    words = sentence.replace("none", "").split()
    if len(words) == 3:
        return SceneGraph((SceneObject(words[0]), SceneObject(words[2])), (Relation(0, words[1], 1),))
    return SceneGraph([SceneObject(word, attributes=words[:-1]) for word in words[-1:]])


def bag_of_words(texts):
    """A text model that is blind to the order of words."""
    return [sum((AXES[word] for word in text.split()), 1e-9 * AXES["none"]) for text in texts]


@pytest.fixture
def text_model(monkeypatch):
    """Put simple stand-ins in the places of the parser and the text model."""
    import rgl.graphs

    real = rgl.graphs.LabelEmbedder
    monkeypatch.setattr("graph_builders.parse", lambda sentences: list(map(graph, sentences)), raising=False)

    def install(function):
        monkeypatch.setattr(rgl.graphs, "LabelEmbedder", lambda device: real(function))

    install(bag_of_words)
    return install


def scored(name, *items):
    said, true = {k: item[0] for k, item in enumerate(items)}, {k: item[1:] for k, item in enumerate(items)}
    return [item[name] for item in score_captions(said, true, graph=True).per_item()]


def test_graph_f_joins_the_references(text_model):
    scores = scored("GraphF", ("dog chase ball", "dog", "red ball", "lawn"), ("none", "none"), ("puppy", "dog"))
    assert scores == pytest.approx([100 * 2 * 2 / (3 + 4), 0, 0])


def test_soft_graph_f_worked_by_hand(text_model, monkeypatch):
    monkeypatch.setattr("rgl.metrics.graph_score._ITEMS_AT_ONCE", 2)
    items = ("puppy", "dog", "cat"), ("dog chase dog", "dog chase dog"), ("none", "dog"), ("", "none")
    with pytest.warns(ScoreWarning, match="no word"):
        scores = scored("SoftGraphF", *items)
    precision, recall, sentences = 0.8, 0.4, 0.8 / np.sqrt(2)
    assert scores == pytest.approx([50 * (2 * precision * recall / 1.2 + sentences), 100, 0, 0], abs=1e-3)


def test_swapped_roles_lose_their_relation_unless_it_is_symmetric(text_model):
    scores = scored("SoftGraphF", ("cat chase dog", "dog chase cat"), ("cat beside dog", "dog beside cat"))
    assert scores == pytest.approx([50 * (2 / 3 + 1), 100], abs=1e-3)


def test_dense_has_both_scores(text_model):
    said = {"v": [{"sentence": "puppy", "timestamp": [0, 5]}] * 2}
    scores = score_dense(said, {"v": {"sentences": ["dog"], "timestamps": [[0, 5]]}}, graph=True)
    assert (scores["GraphF"], scores["SoftGraphF"]) == pytest.approx((0, 80))


def test_scoring_stops_when_the_text_model_cannot_be_fetched(text_model):
    def offline(texts):
        raise InputError("the text model cannot be downloaded")

    text_model(offline)
    with pytest.raises(InputError, match="the text model cannot be downloaded"):
        score_captions({1: "dog", 2: "cat"}, {1: ["dog"], 2: ["dog"]}, graph=True)


def test_the_real_models_rank_a_paraphrase_above_swapped_roles_above_another_scene():
    reference = "A boy is carrying a little girl on a road."
    said = "A boy carries a girl across the street.", "A girl carries a boy across the street.", "A plate of pasta."
    true, swapped, other = scored("SoftGraphF", *((sentence, reference) for sentence in said))
    assert true > swapped + 5 > other + 40
