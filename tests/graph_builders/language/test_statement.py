import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graph_builders import parse, parse_paragraph
from graph_builders.language import read_statement, split_sentences, without_framing


def claims(text, field):
    """The claims in which a field is set, with its value."""
    return {" ".join(claim.labels): value for claim in read_statement(text).claims if (value := getattr(claim, field))}


@pytest.mark.parametrize(
    "name",
    [
        *("anvil", "Bear.", "sink", "orange", "building", "light", "zorblax", "lamp shade", "remote control"),
        *("tape measure", "card game", "cash register", "floral arrangement", "fruit display", "door frame"),
    ],
)
def test_a_name_alone_is_an_object(name):
    assert [item.text for item in parse_paragraph(name).objects] == [name.rstrip(".")]


@pytest.mark.parametrize(
    "text", ["jumping", "red", "wooden", "tranquility", "a beach day", "birth control", "a soccer game"]
)
def test_what_names_no_thing_is_no_object(text):
    assert parse_paragraph(text).objects == ()


def test_a_setting_is_no_part_of_a_name():
    assert [item.label for item in parse_paragraph("a farm setting").objects] == ["farm"]


@pytest.mark.parametrize(
    ("text", "affirmed", "denied"),
    [
        ("There is no fox in the picture.", [], ["fox"]),
        ("There isn't a fox.", [], ["fox"]),
        ("Zero goats are on the hill.", ["hill"], ["goat on hill"]),
        ("I don't see any foxes or cats.", [], ["fox", "cat"]),
        ("The photo does not show a fox.", [], ["fox"]),
        ("A fox is not visible.", [], ["fox"]),
        ("Neither a fox nor a cat is in the picture.", [], ["fox", "cat"]),
        ("There is no sign of a fox.", [], ["fox"]),
        ("Nobody is in the kitchen.", ["kitchen"], ["person in kitchen"]),
        ("A girl without a scarf.", ["girl"], ["girl wear scarf"]),
        ("The girl is not holding a kite.", ["girl"], ["girl hold kite"]),
        ("The cat is not on the sofa.", ["cat", "sofa"], ["cat on sofa"]),
        ("The van is not red.", ["van"], ["van red"]),
        ("No dog is on the left.", [], ["dog left"]),
        ("There are no other people.", [], []),
    ],
)
def test_denials(text, affirmed, denied):
    found = read_statement(text).claims
    assert [[" ".join(c.labels) for c in found if c.denied == is_denied] for is_denied in (False, True)] == [
        affirmed,
        denied,
    ]


def test_a_denied_object_keeps_its_attributes_and_stays_out_of_the_graph():
    graph, objects, (claim,) = read_statement("There is no red van.")
    assert (graph.objects, objects[claim.objects[0]].attributes, claim.index) == ((), ("red",), 4)


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("One goat stands.", [(1, "exactly")]),
        ("There are 4 brown sheep.", [(4, "exactly")]),
        ("A pair of swans swim.", [(2, "exactly")]),
        ("Twenty five birds fly.", [(25, "exactly")]),
        ("A dozen eggs are in a box.", [(12, "exactly")]),
        ("At least three cars are parked.", [(3, "at least")]),
        ("There are more than three cars.", [(4, "at least")]),
        ("Two or more dogs play.", [(2, "at least")]),
        ("There are no more than two cats.", [(2, "at most")]),
        ("Two dogs chase a third dog.", [(2, "at least")]),
        ("A man in a pair of jeans.", []),
        ("A two year old boy.", []),
    ],
)
def test_counts(text, counts):
    found = read_statement(text).claims
    assert [(claim.number, claim.bound) for claim in found if claim.kind == "count"] == counts
    assert not any(claim.labels[-1].isdecimal() for claim in found if claim.kind == "attribute")


@pytest.mark.parametrize(
    ("text", "positions"),
    [
        ("The goat on the right.", {"goat right": "right"}),
        ("A cow is on the left side of the image.", {"cow left": "left"}),
        ("In the upper-left corner of the photo, a bird flies.", {"bird top left": "top left"}),
        ("A kite is in the top right corner.", {"kite top right": "top right"}),
        ("The leftmost cow is black.", {"cow leftmost": "leftmost"}),
        ("The left dog sleeps.", {"dog left": "leftmost"}),
        ("A cup is left of the plate.", {"cup to the left of plate": "left of"}),
        ("A lamp hangs above the table.", {"lamp hang above table": "above"}),
        ("A cat sits below a shelf.", {"cat sit under shelf": "below"}),
        ("A car on the left side of the road.", {"car to the left of road": "left of"}),
        ("A man holds a cup in the right hand.", {}),
        ("A dog runs to the left.", {}),
    ],
)
def test_positions(text, positions):
    assert claims(text, "position") == positions


@pytest.mark.parametrize(
    ("text", "unjudged"),
    [
        ('A sign reads "fresh fish".', {"sign reads fresh fish": "text"}),
        ("A shirt with the word SALE on it.", {"shirt word SALE": "text"}),
        ("John rides a horse.", {"john": "name", "john ride horse": "name"}),
        ("A man in a Nike shirt throws a Frisbee.", {"shirt nike": "name"}),
        ("A dog, possibly a poodle.", {"poodle": "guess"}),
        ("There may be a cat.", {"cat": "guess"}),
        ("There is a dog or a fox.", {"dog": "guess", "fox": "guess"}),
        ("About ten people stand.", {"people 10": "guess"}),
        ("A man reads a book.", {}),
        ("Two Dogs Run On The Grass", {}),
    ],
)
def test_what_cannot_be_judged(text, unjudged):
    assert claims(text, "unjudged") == unjudged


WORDS = 'no not two pair of a the dog dogs Rome is on left top corner image " , . or without possibly says red his'


@settings(max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join))
def test_any_text_has_claims_that_point_into_it(text):
    graph, objects, found = read_statement(text)
    assert objects[: len(graph.objects)] == graph.objects
    assert all(0 <= claim.index < len(text.split()) and max(claim.objects) < len(objects) for claim in found)
    assert " ".join(split_sentences(text)) == text and text.lower().endswith(without_framing(text).lower())


@pytest.mark.parametrize("read", [parse, parse_paragraph])
def test_an_object_knows_its_whole_noun_phrase(read):
    graph = read("A very big red dog licks two of the old man's hats")
    assert [" ".join(graph.text.split()[slice(*item.phrase_spans[0])]) for item in graph.objects] == [
        "A very big red dog",
        "the old man's",
        "the old man's hats",
    ]


@pytest.mark.parametrize(
    ("sentence", "rest"),
    [
        ("The image shows a dog.", "A dog."),
        ("In this photo, we can see two dogs.", "Two dogs."),
        ("this is a close-up photo of a cat", "a cat"),
        ("The image is blurry.", None),
        ("The image does not show a dog.", None),
        ("A painting of a horse hangs on a wall.", None),
    ],
)
def test_framing_is_removed(sentence, rest):
    assert without_framing(sentence) == (rest or sentence)
