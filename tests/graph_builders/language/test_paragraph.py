import json

import pytest

from graph_builders import InputError, SceneGraph, parse_paragraph
from graph_builders.language.splitter import LONGEST, split_pieces

CASES = {
    "pronouns": {
        "A man rides a horse. He wears a hat.": "man, ride, horse; man, wear, hat",
        "A boy and a girl sit. They hold a kite.": "boy: sit; girl: sit; boy, hold, kite; girl, hold, kite",
        "A man greets a woman. She hugs him.": "man, greet, woman; woman, hug, man",
        "A woman holds a baby. Her hair is long.": "woman, hold, baby; woman, have, hair; hair: long",
        "A cat lies on a rug. Its fur is grey.": "cat, lie on, rug; cat, have, fur; fur: grey",
        "He jumps over a bar. He lands on a mat.": "he, jump over, bar; he, land on, mat",
        "Put the rice in a pot. Pour water over it.": "rice, in, pot; water, over, rice",
    },
    "general nouns": {
        "A tulip stands in a jar. The flower is red.": "tulip, stand in, jar; tulip: red",
        "A bus waits by a tree. The vehicle is blue.": "bus, wait by, tree; bus: blue",
        "A woman runs. The athlete wears a vest.": "woman: run; woman, wear, vest",
        "The bird, a robin, sits on a branch.": "bird: robin; bird, sit on, branch",
    },
    "what cannot be seen": {
        "The image captures a serene moment. A tower stands as a testament to history.": "tower",
        "A red vase adds a touch of warmth to the scene.": "vase: red",
        "A man holds a rope, possibly for a boat.": "man, hold, rope",
        'A sign that reads "fresh fish" hangs above a door.': "sign, hang above, door",
        "There are no dogs in the yard. A cat is not wearing a collar.": "yard; cat",
        "A girl looks at the camera.": "girl",
    },
    "ornate wording": {
        "The sky is painted in hues of orange and pink.": "sky: orange; sky: pink",
        "The door is a deep blue.": "door: deep blue",
        "A man, clad in a coat, stands by a line of trees.": "man, wear, coat; man, stand by, tree",
        "The house features a porch.": "house, have, porch",
        "The sky is dotted with clouds.": "cloud, in, sky",
        "In the background, a hill can be seen.": "hill, in, background",
        "A man in red holds a flag.": "man: in red; man, hold, flag",
    },
}


def facts(graph):
    longer = [parts for parts in graph.tuples() if len(parts) > 1]
    alone = {item.label for item in graph.objects} - {label for parts in longer for label in parts[::2]}
    return alone | {(": " if len(parts) == 2 else ", ").join(parts) for parts in longer}


@pytest.mark.parametrize(
    ("text", "expected"),
    [pytest.param(*case, id=f"{rule}: {case[0]}") for rule, cases in CASES.items() for case in cases.items()],
)
def test_rule(text, expected):
    assert facts(parse_paragraph(text)) == set(expected.split("; "))


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("A dog runs. The dog is wet.", 1),
        ("A dog runs. Another dog swims.", 2),
        ("A dog runs. A dog swims.", 2),
        ("A black dog sits. The white dog swims.", 2),
        ("Two dogs sit. The dog on the left is wet. The dog on the right is dry.", 3),
        ("A red dog sits on a mat. Overall, the image shows a red dog.", 1),
        ("A man walks his dog. A woman feeds her dog.", 2),
    ],
)
def test_how_many_dogs(text, count):
    assert [item.label for item in parse_paragraph(text).objects].count("dog") == count


def test_a_later_mention_goes_to_the_object_that_fits():
    graph = parse_paragraph("A black dog chases a white dog. The black dog carries a stick.")
    (carries,) = (relation for relation in graph.relations if relation.predicate == "carry")
    assert graph.objects[carries.subject].attributes == ("black",)


def test_spans_and_positions_count_the_tokens_of_the_whole_text():
    text = "A teddy bear sits on a bed.The bear is brown.\n\nIts paw holds a rose."
    graph, tokens = parse_paragraph(text), text.split()
    bear = graph.objects[0]
    assert bear.span == (1, 3)
    assert [" ".join(tokens[start:end]) for start, end in bear.spans] == ["teddy bear", "bear", "Its"]
    assert [tokens[position] for position in bear.attribute_positions] == ["brown."]
    assert [tokens[relation.position] for relation in graph.relations] == ["sits", "Its", "holds"]
    assert SceneGraph.from_dict(json.loads(json.dumps(graph.to_dict()))) == graph


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("A dog runs!Does it bark? Yes", ["A dog runs !", "Does it bark ?", "Yes"]),
        ("Dr. Lee adds 1.5 cups.", ["Dr Lee adds 1.5 cups ."]),
        ("A dog\nruns\n\n2 cats sit", ["A dog runs", "2 cats sit"]),
        ("Things:\n- a **cup**\n1. a pen", ["Things :", "a * * cup * *", "a pen"]),
    ],
)
def test_sentences(text, sentences):
    assert [" ".join(piece for _, piece in sentence) for sentence in split_pieces(text)] == sentences


def test_a_text_with_no_full_stop_is_cut_up():
    assert [len(sentence) for sentence in split_pieces("dog " * (LONGEST + 5))] == [LONGEST, 5]


def test_a_batch_gives_what_single_calls_give():
    texts = ["A man waves. He smiles.", "", "...", "She holds a cup."]
    assert parse_paragraph(texts) == [parse_paragraph(text) for text in texts]


@pytest.mark.parametrize(("texts", "message"), [(None, "give a string"), (["", "a dog. " * 8000], "text 2 has 56,000")])
def test_bad_input_is_refused(texts, message):
    with pytest.raises(InputError, match=message):
        parse_paragraph(texts)


def test_discosg_dev(shared):
    pytest.importorskip("nltk")
    from benchmarks.parser_accuracy import discosg_f1

    assert discosg_f1(shared / "data/discosg/dev.json") >= 0.53
