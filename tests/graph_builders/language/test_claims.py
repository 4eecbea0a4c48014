import pytest

from graph_builders import parse, parse_paragraph
from graph_builders.language.claims import find_claims
from graph_builders.language.visibility import is_visible


def claimed(graph):
    tokens = graph.text.split()
    return [(claim.labels, tokens[claim.index]) for claim in find_claims(graph)]


@pytest.mark.parametrize("read", [parse, parse_paragraph])
def test_each_claim_has_its_word(read):
    assert claimed(read("Two girls in red coats are sitting next to a teddy bear")) == [
        (("girl", "2"), "Two"),
        (("girl",), "girls"),
        (("girl", "wear", "coat"), "in"),
        (("coat", "red"), "red"),
        (("coat",), "coats"),
        (("girl", "sit next to", "teddy bear"), "sitting"),
        (("teddy bear",), "bear"),
    ]


@pytest.mark.parametrize("read", [parse, parse_paragraph])
@pytest.mark.parametrize(
    ("sentence", "labels"),
    [
        ("no dog", []),
        ("There is no dog on the sofa", [("sofa",)]),
        ("a man without a hat", [("man",)]),
        ("the man is not wearing a hat", [("man",)]),
        ("The image shows a moment in a serene garden", [("garden",)]),
        ("a man in red", [("man",), ("man", "in red")]),
        ("a woman with her dog", [("woman",), ("woman", "with", "dog"), ("woman", "have", "dog"), ("dog",)]),
    ],
)
def test_what_is_claimed(read, sentence, labels):
    assert [claim.labels for claim in find_claims(read(sentence))] == labels


def test_visible_nouns():
    things = ["dog", "Dogs", "water", "he", "microscope", "traffic light", "racket", "sign", "orange", "zorblax"]
    ideas = ["image", "scene", "Moments", "tranquility", "testament", "background", "it", "blue", "minute", ""]
    assert [noun for noun in things + ideas if is_visible(noun)] == things
