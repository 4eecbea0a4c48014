import pytest

from graph_builders.language import read_statement
from rgl.models.grounder.query import Count, Node, Query, ask, ask_denial


def asked(text):
    return ask(read_statement(text))


def names(text):
    return [node.words[-1] for node in asked(text).query.nodes]


def test_each_colour_belongs_to_its_own_mans_clothes():
    questions = asked("The man in red is next to the man in blue")
    query = questions.query
    assert [node.words for node in query.nodes] == [("man",), ("clothes",), ("man",), ("clothes",)]
    assert query.attributes == ((1, "red"), (3, "blue")) and query.owners() == [0, 0, 2, 2]
    assert (0, "next to", 2) in query.relations and questions.clothes == {1, 3}


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("There is no dog on the sofa.", ["sofa"]),
        ("The image shows a moment in a scene.", []),
        ("A dog runs. It carries a stick, and the dog is wet.", ["dog", "stick"]),
        ("Two girls, one wearing a skirt and the other wearing shorts.", ["girls", "girl", "skirt", "girl", "shorts"]),
        ("Three people sit. One holds a cup, and the others smile.", ["people", "person", "cup", "person"]),
        ("A woman has a red glove and a brown one.", ["woman", "glove", "glove"]),
        ("A boy jumps from one table to the other.", ["boy", "table"]),
        ("A dog carries something.", ["dog", "object"]),
        ("A man is talking about something.", ["man"]),
        ("A woman looks at framed pictures.", ["woman", "pictures"]),
    ],
)
def test_what_is_looked_for(text, wanted):
    assert names(text) == wanted


def test_plurals_and_living_things_are_marked():
    nodes = asked("Two dogs and a crowd watch a ball while others sleep.").query.nodes
    assert [(node.plural, node.animate) for node in nodes] == [(True, True), (True, True), (False, False), (True, True)]


def test_the_ablations_read_less():
    query = Query((Node(("dog",)), Node(("ball",))), ((0, "brown"), (1, "red")), ((0, "chase", 1),))
    assert query.read_as("head") == Query(query.nodes)
    assert query.read_as("bag") == Query((Node(("brown", "dog")), Node(("red", "ball"))))


def test_places_layouts_and_counts_are_asked_of_boxes():
    query = asked("Two black dogs on the left are to the right of three cats.").query
    assert query.places == ((0, "left"),) and query.layouts == ((0, "right of"),)
    assert query.counts == (Count(0, 2, "at least"), Count(1, 3))


def test_a_denial_asks_for_what_it_denies_and_a_guess_for_nothing():
    statement = read_statement("A man holds no red cup, and is possibly near a dog.")
    (denial,) = (claim for claim in statement.claims if claim.denied)
    query = ask_denial(statement, denial).query
    assert [node.name for node in ask(statement).query.nodes] == ["man"]
    assert [node.name for node in query.nodes] == ["man", "cup"]
    assert (query.attributes, query.relations) == (((1, "red"),), ((0, "hold", 1),))
