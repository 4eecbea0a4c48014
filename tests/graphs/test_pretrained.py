import pytest

from graph_builders import SceneGraph, parse
from rgl.graphs import SceneGraphEncoder, storage


@pytest.fixture(scope="module")
def encoder():
    return SceneGraphEncoder.pretrained()


def test_rare_words_keep_their_meaning(encoder):
    sentences = ["a microscope on a countertop", "a telescope on a table", "a giraffe on a spaceship"]
    first, similar, other = encoder.embed(parse(sentences))
    assert first @ similar > first @ other + 0.2
    assert first @ other < 0.4


@pytest.mark.parametrize(
    "facts",
    [
        ("( man , hug , woman )", "( guy , embrace , lady )", "( woman , hug , man )"),
        ("( lamp , above , table )", "( table , under , light )", "( table , above , lamp )"),
        ("( ocelot , stalk , tapir )", "( ocelot , hunt , tapir )", "( tapir , stalk , ocelot )"),
        ("( cup , red ) , ( mat , blue )", "( mug , crimson ) , ( mat , blue )", "( cup , blue ) , ( mat , red )"),
        ("( man , wear , hat )", "( guy , wear , cap )", "( man , not wear , hat )"),
        ("( dog , run )", "( puppy , run )", "( dog , not run )"),
        ("( girl , not hold , cup )", "( child , not hold , mug )", "( girl , hold , cup )"),
    ],
)
def test_a_rewording_is_closer_than_a_swap_or_a_negation(encoder, facts):
    first, reworded, swapped = encoder.embed(map(SceneGraph.from_factual, facts))
    assert first @ reworded > first @ swapped + 0.1


def test_its_files_are_small():
    assert 0 < sum(path.stat().st_size for path in storage.PRETRAINED.iterdir()) <= 8e6
