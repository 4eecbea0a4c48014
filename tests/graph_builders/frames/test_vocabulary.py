import numpy as np
import pytest
import torch

from graph_builders import InputError, SceneGraph
from graph_builders.frames import DetectorSettings, FrameProposals, FrameVocabulary, GraphSettings, load_detector
from graph_builders.frames.encoders.text_tower import TextTower
from graph_builders.frames.vocabulary.counts import count_captions
from graph_builders.frames.vocabulary.vectors import RegionVectors
from tests.graph_builders.frames import tiny_networks
from tests.graph_builders.frames.test_owlvit import write_model

FACTS = {
    "a man wearing a red hat is cooking in a kitchen": "( man , wear , hat ) , ( hat , is , red ) , "
    "( man , is , cook ) , ( man , in , kitchen )",
    "a black man with a blue hat in a video": "( man , is , black ) , ( hat , is , blue ) , ( man , in , video )",
    "someone watching a cartoon of a dog": "( someone , watch , cartoon ) , ( cartoon , of , dog )",
    "a woman and a pot": "( woman ) , ( pot )",
}
CAPTIONS = [[SceneGraph.from_factual(facts, text)] for text, facts in FACTS.items()] * 5
WORDS, COUNTS = count_captions(CAPTIONS)
MAN, HAT, FAR = (0.1, 0.1, 0.5, 0.9), (0.2, 0.1, 0.4, 0.25), (0.7, 0.7, 0.9, 0.9)
REGION_AXES, FRAME_AXES = [*WORDS.names, *WORDS.attributes, "nothing"], [*WORDS.nouns, *WORDS.actions, "nothing"]


@pytest.fixture(scope="module")
def vocabulary():
    """Each word has an axis of its own, and a region's logit is 10 × (its cosine with the word - 0.7)."""
    regions, frames = np.eye(len(REGION_AXES)), np.eye(len(FRAME_AXES))
    arrays = {f"counts.{name}": array for name, array in vars(COUNTS).items()} | {
        "regions.names": regions[: len(WORDS.names)],
        "regions.attributes": regions[len(WORDS.names) : -1] / 4,
        "regions.weight": np.vstack([regions, np.zeros((2, len(regions)))]),
        "regions.bias": np.array([0] * len(regions) + [-0.7, 9]),
        "frames.nouns": frames[: len(WORDS.nouns)] / 10,
        "frames.actions": frames[len(WORDS.nouns) : -1] / 10,
        "frames.usual": np.zeros(len(frames)),
    }
    return FrameVocabulary({"words": WORDS.model_dump(mode="json"), "frame_encoder": "axes"}, arrays)


def graph_of(vocabulary, regions, seen=None, **settings):
    def vector(axes, words):
        return np.array([words.split().count(word) for word in axes], float)

    features = np.array([vector(REGION_AXES, words) for words in regions]).reshape(-1, len(REGION_AXES))
    frame = seen and vector(FRAME_AXES, seen)
    proposals = FrameProposals(np.array(list(regions.values())), np.zeros(0), np.zeros(0), features, frame)
    return vocabulary.build_graphs([proposals], GraphSettings(**settings))[0]


def test_the_words_are_those_that_a_frame_can_show():
    assert set(WORDS.names) == {"man", "hat", "kitchen", "dog", "woman", "pot"}
    assert (WORDS.genres, WORDS.actions) == (("cartoon",), {"cook": "cooking", "watch": "watching"})
    assert set(WORDS.predicates) == {"wear", "in", "watch"}
    assert COUNTS.nouns[WORDS.nouns.index("man")] == 10 and COUNTS.nouns[-1] == 15


def test_regions_get_names_attributes_and_relations_or_stay_unnamed(vocabulary):
    graph = graph_of(vocabulary, {"nothing": FAR, "man man black": MAN, "hat hat red": HAT})
    assert graph.tuples() == {("man",), ("hat",), ("hat", "red"), ("man", "wear", "hat")}
    assert {item.label: (item.region, item.box) for item in graph.objects} == {"man": (1, MAN), "hat": (2, HAT)}
    assert ("hat", "blue") in graph_of(vocabulary, {"hat hat blue": HAT}).tuples()


def test_what_is_worn_lies_on_its_wearer_who_may_be_any_person(vocabulary):
    assert not graph_of(vocabulary, {"man": MAN, "hat": FAR}).relations
    assert ("woman", "wear", "hat") in graph_of(vocabulary, {"woman": MAN, "hat": HAT}).tuples()


def test_the_whole_frame_adds_places_and_actions_and_decides_a_close_name(vocabulary):
    graph = graph_of(vocabulary, {"man": MAN}, "man kitchen cook")
    assert graph.tuples() == {("man",), ("man", "cook"), ("kitchen",), ("man", "in", "kitchen")}
    assert (graph.objects[1].region, graph.objects[1].box) == (None, (0, 0, 1, 1))
    assert graph_of(vocabulary, {}, "cartoon cook").tuples() == {("cartoon",), ("cook",)}
    assert len(graph_of(vocabulary, {"man": MAN}, "man kitchen cartoon", objects=2).objects) == 2
    for seen in ("dog", "pot"):
        assert graph_of(vocabulary, {"dog pot": MAN}, seen).tuples() == {(seen,)}


def test_saving_keeps_everything_and_damage_is_refused(vocabulary, tmp_path):
    vocabulary.save(tmp_path)
    assert FrameVocabulary.load(tmp_path).fingerprint == vocabulary.fingerprint
    whole = (path := tmp_path / "vocabulary.safetensors").read_bytes()
    for damaged in (b"", whole[:-9], whole[:-1] + b"\x07", whole.replace(b"kitchen", b"chicken")):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="is damaged"):
            FrameVocabulary.load(tmp_path)
    with pytest.raises(InputError, match="needs region features of size"):
        vocabulary.build_graphs([FrameProposals(np.array([MAN]), np.zeros(1), np.ones(1), np.ones((1, 3)))])


def test_the_kept_vectors_give_the_networks_own_scores(tmp_path):
    detector = load_detector(DetectorSettings(model=str(write_model(tmp_path / "owl", 0)), size=32), ["dog"])
    features, vectors = np.random.default_rng(0).normal(size=(5, 16)), RegionVectors.of(WORDS, COUNTS, detector)
    scorers, shifts = vectors.project(features)
    assert scorers @ vectors.names.T + shifts == pytest.approx(detector.score(features, WORDS.names), abs=1e-4)
    network = tiny_networks.write(tmp_path / "siglip", "siglip")
    with torch.no_grad():
        expected = network.text_model(torch.tensor([[ord("b"), ord("a")] + [1] * 62])).pooler_output
    found = TextTower(str(tmp_path / "siglip"), "cpu", "float32").embed(["ba"])
    assert found == pytest.approx((expected / expected.norm()).numpy(), abs=1e-5)
