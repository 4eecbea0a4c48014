import pytest

from graph_builders import parse_paragraph
from graph_builders.language.claims import find_claims
from rgl.inference.editing.cuts import CutSentence


def cut(text, word, caption=True):
    graph, words = parse_paragraph(text), text.split()
    claims = find_claims(graph)
    claim = next(claim for claim in claims if words[claim.index].strip(".,") == word)
    present = {other.index for other in claims if other.kind == "object" and other is not claim}
    sentence = CutSentence(words, 0, graph, present, caption)
    sentence.cut(claim.index, claim.kind == "attribute")
    return sentence.text


@pytest.mark.parametrize(
    ("text", "word", "left"),
    [
        ("A man holds a red umbrella.", "red", "A man holds an umbrella."),
        ("An old man wears an orange uniform.", "orange", "An old man wears a uniform."),
        ("A black and white dog runs.", "white", "A dog runs."),
        ("A boy is near a large, light blue tent.", "blue", "A boy is near a large tent."),
        ("A man in a blue shirt climbs a wall.", "shirt", "A man climbs a wall."),
        ("A dog sits, with a woman in a coat holding it.", "coat", "A dog sits, with a woman holding it."),
        ("A man in red is running.", "red", "A man is running."),
        ("A boy, wearing a hat, is playing in a fountain.", "hat", "A boy is playing in a fountain."),
        ("A girl is standing on a podium with a trophy on it.", "podium", "A girl is standing."),
        ("A man is sitting on a couch in a room.", "couch", "A man is sitting in a room."),
        ("A man is holding a toy and talking to a woman.", "toy", "A man is talking to a woman."),
        ("A man is wearing a cap and talking to a woman.", "cap", "A man is talking to a woman."),
        ("A person is pouring flour into a pot.", "flour", "A person is pouring something into a pot."),
        ("A girl holds an umbrella, standing by a wall.", "wall", "A girl holds an umbrella."),
        ("A table holds a cup, a fork, and a plate.", "plate", "A table holds a cup and a fork."),
        ("A table holds a cup, a fork, and a plate.", "cup", "A table holds a fork and a plate."),
        ("A man and woman are walking on a beach.", "man", "A woman is walking on a beach."),
        ("A dog and a cat watch a bird.", "cat", "A dog watches a bird."),
        ("A man and a woman standing on a road.", "woman", "A man standing on a road."),
        ("There are trees and a river in the background.", "trees", "There is a river in the background."),
        ("A dog runs on grass, and a man throws a ball.", "dog", "A man throws a ball."),
        ("A woman reads while a cat sleeps on a sofa.", "cat", "A woman reads."),
        ("A man waves, with a group of people behind him.", "people", "A man waves."),
        ("A woman drinks a cup of coffee.", "coffee", "A woman drinks a cup."),
        ("A dog stands on sand, with its paws on a ball.", "ball", "A dog stands on sand."),
        (
            'A man holds a cup near a sign that says "Stop, now."',
            "cup",
            'A man holds something near a sign that says "Stop, now."',
        ),
        ("A boat is rowed by two people, one of whom is wearing a hat.", "hat", "A boat is rowed by two people."),
        ("A dog is in a forest, with the trees giving shade.", "trees", "A dog is in a forest."),
        ("A crowd includes a woman with a purse and a man.", "purse", "A crowd includes a woman and a man."),
        ("A boy pets a dog, who is lying on a rug.", "rug", "A boy pets a dog."),
        ("A man and a woman are talking to each other.", "woman", ""),
        ("A dog is running on the grass.", "dog", ""),
        ("The boy is wearing a shirt.", "shirt", ""),
    ],
)
def test_what_is_left_is_grammatical(text, word, left):
    assert cut(text, word) == left


@pytest.mark.parametrize(
    ("text", "verb"), [("A cow in a farm setting.", False), ("A beach with the sun setting.", True)]
)
def test_a_setting_is_no_action(text, verb):
    assert ("setting" in CutSentence(text.split(), 0, parse_paragraph(text), (), caption=True).verbs) == verb


def test_only_a_caption_may_be_left_without_a_verb():
    assert cut("A man in a hat is wearing a scarf.", "scarf") == "A man in a hat."
    assert cut("A man in a hat is wearing a scarf.", "scarf", caption=False) == ""


def test_a_later_sentence_that_would_say_only_a_posture_goes():
    assert cut("The horse is standing on a lawn.", "lawn", caption=False) == ""
