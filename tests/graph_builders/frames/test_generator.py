from pathlib import Path

import numpy as np
import pytest

from graph_builders import InputError, SceneObject
from graph_builders.frames import FrameProposals, GraphSettings, SceneGraphGenerator
from graph_builders.frames.generator.claims import choose_claims
from graph_builders.frames.generator.evidence import FrameEvidence
from graph_builders.frames.generator.naming import name_objects
from graph_builders.frames.generator.objects import Candidates

LEFT, RIGHT, HEAD = (0.1, 0.1, 0.4, 0.9), (0.6, 0.1, 0.9, 0.9), (0.15, 0.1, 0.3, 0.3)


@pytest.fixture(scope="module")
def generator():
    return SceneGraphGenerator.pretrained()


def frame_of(generator, boxes):
    return FrameProposals(np.array(boxes), [], [], np.tile(generator.knowledge.usual_region, (len(boxes), 1)))


def named(generator, chances):
    """The objects for {name: (its chance, the chances of the three boxes)}."""
    evidence = FrameEvidence(generator.knowledge, frame_of(generator, [LEFT, RIGHT, HEAD]))
    names = np.array([generator.names.words.index(name) for name in chances])
    candidates = Candidates(names, np.tile([0, 1, 2], (len(names), 1)), None, None)
    found = name_objects(
        evidence,
        generator.names,
        candidates,
        tuple(map(np.array, zip(*chances.values(), strict=True))),
        GraphSettings(),
    )
    return {(generator.names.words[item.name], item.region) for item in found}


def test_a_thing_gets_its_most_specific_likely_name_once(generator):
    assert named(generator, {"animal": (0.8, (0.9, 0, 0)), "zebra": (0.6, (0.9, 0, 0))}) == {("zebra", 0)}
    assert named(generator, {"animal": (0.9, (0.9, 0, 0)), "zebra": (0.26, (0.9, 0, 0))}) == {("animal", 0)}
    two = named(generator, {"man": (0.9, (0.9, 0.8, 0.7)), "guy": (0.5, (0.9, 0, 0)), "hat": (0.5, (0, 0, 0.9))})
    assert two == {("man", 0), ("man", 1), ("hat", 2)}


def test_a_thing_needs_a_region_and_a_setting_does_not(generator):
    assert named(generator, {"kite": (0.9, (0.01, 0, 0)), "kitchen": (0.6, (0.01, 0, 0))}) == {("kitchen", None)}


def test_the_captions_nearest_to_a_frame_vote(generator):
    knowledge = generator.knowledge
    zebra, kitchen = map(knowledge.names.index, ("zebra", "kitchen"))
    votes = knowledge.memory.votes(knowledge.usual_frame + knowledge.spread(knowledge.name_frames[zebra]) / 4)
    assert votes[0, zebra] > 0.9 and votes[0, kitchen] == 0


def test_of_claims_that_exclude_each_other_the_likelier_stays():
    attributes, predicates = np.zeros((3, 2)), np.zeros((3, 3, 3))
    attributes[0], attributes[1] = (0.5, 0.4), (0.5, 0.4)
    predicates[0, 2] = 0.9, 0.8, 0
    predicates[1, 2] = 0, 0, 0.7
    predicates[2, 1] = 0, 0, 0.6
    words = ("stand", "young"), ("sit on", "stand on", "near")
    objects = [SceneObject(label, box=LEFT) for label in ("man", "boy", "bench")]
    described, relations = choose_claims(objects, (words[0], attributes), (words[1], predicates), GraphSettings())
    assert described == [("young",), ("stand", "young"), ()]
    assert [(r.subject, r.predicate, r.object) for r in relations] == [(0, "sit on", 2), (1, "near", 2)]


def test_a_relation_must_fit_its_boxes():
    objects, chances = (
        [SceneObject("man", box=LEFT), SceneObject("hat", box=HEAD), SceneObject("bus", box=RIGHT)],
        np.zeros((3, 3, 3)),
    )
    chances[1, 0, 0], chances[0, 1, 0], chances[0, 2, 1:] = 0.9, 0.5, (0.8, 0.3)
    _, relations = choose_claims(
        objects, ((), np.zeros((3, 0))), (("wear", "sit in", "near"), chances), GraphSettings()
    )
    assert [(r.subject, r.predicate, r.object) for r in relations] == [(0, "wear", 1), (0, "near", 2)]


def test_the_head_judges_given_boxes_by_where_they_lie(generator):
    evidence = generator.evidence(frame_of(generator, [LEFT, RIGHT, HEAD]))
    names = [generator.names.words.index(name) for name in ("man", "man", "hat")]
    _, predicates = generator.judge(evidence, generator.likeliest_objects(evidence, evidence.boxes, names))
    wear = predicates[..., generator.predicates.words.index("wear")]
    assert wear[0, 2] > wear[1, 2] > 10 * wear[2, 0]


def test_saving_keeps_everything_and_damage_is_refused(generator, tmp_path):
    generator.save(tmp_path)
    assert SceneGraphGenerator.load(tmp_path).fingerprint == generator.fingerprint
    whole = (path := tmp_path / "generator.safetensors").read_bytes()
    for damaged in (b"", whole[:-9], whole[:-1] + b"\x07", whole.replace(b"kitchen", b"chicken")):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="is damaged"):
            SceneGraphGenerator.load(tmp_path)
    with pytest.raises(InputError, match="needs region features of size 768"):
        generator.build_graphs([FrameProposals(np.array([LEFT]), [0], [1], np.ones((1, 3)))])


def test_a_generator_of_version_1_builds_the_graph_that_it_did():
    random = np.random.default_rng(0)
    frame = FrameProposals(np.array([LEFT, RIGHT, HEAD]), [], [], random.normal(size=(3, 8)), random.normal(size=8))
    [graph] = SceneGraphGenerator.load(Path(__file__).parents[2] / "fixtures" / "generator-v1").build_graphs(
        [frame], GraphSettings()
    )
    assert graph.to_factual() == "( hat , is , red ) , ( park ) , ( dog ) , ( dog:1 ) , ( man , wear , hat )"
    assert [item.score for item in (*graph.objects, *graph.relations)] == pytest.approx(
        [0.539, 0.4612, 0.4299, 0.4201, 0.5426, 0.15], abs=2e-3
    )
