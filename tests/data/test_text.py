import pytest

from rgl.core.batch import END, UNKNOWN
from rgl.data.records import Mention, Sentence
from rgl.data.text import WordVocabulary, as_sentence, as_word, words_of


@pytest.mark.parametrize(
    ("token", "word"),
    [
        ("2", "two"),
        ("40", "forty"),
        ("21", "twenty-one"),
        ("305", "three-hundred-five"),
        ("2000", "two-thousand"),
        ("Dog", "dog"),
        ("T-shirt", "t-shirt"),
        ("...", ""),
        ("²", "²"),
    ],
)
def test_a_token_becomes_one_word(token, word):
    assert as_word(token) == word


def test_words_keep_their_token_positions():
    assert words_of(["Then", ",", "", "21", "dogs", "."]) == {0: "then", 3: "twenty-one", 4: "dogs"}


def test_a_sentence_is_written_as_people_write_it():
    assert as_sentence(["a", "dog", "'s", "ball", "does", "n't", "bounce"]) == "A dog's ball doesn't bounce."


@pytest.fixture
def vocabulary():
    sentences = [
        Sentence("", ("black", "dogs", "with", "a", "dirt", "bike"), (Mention(1, "dog"), Mention(5, "bike")))
    ] * 9
    sentences.append(Sentence("", ("dirt", "in", "black"), (Mention(2, "black"),)))
    return WordVocabulary.from_sentences(sentences, ["bike", "black", "dirt", "dog"], min_count=2)


def test_rare_words_are_unknown(vocabulary):
    assert vocabulary.encode(["in", "<end>"]) == [UNKNOWN, UNKNOWN]
    assert vocabulary.decode([*vocabulary.encode(["black", "dogs"]), END, 3]) == ["black", "dogs"]


def test_a_sentence_that_ran_out_of_room_does_not_dangle(vocabulary):
    assert vocabulary.decode(vocabulary.encode(["dogs", "with", "a"])) == ["dogs"]


def test_object_words_have_classes_and_leave_out_modifiers(vocabulary):
    words = ["black", "dogs", "in", "black", "with", "a", "dirt", "bike"]
    assert vocabulary.object_words(words) == {1: "dog", 7: "bike"}


def test_a_later_stage_keeps_the_earlier_words_ids(vocabulary):
    later = WordVocabulary.from_sentences([Sentence("", ("apes", "dogs"))], ["black", "dog"], 1).after(vocabulary)
    assert later.words == (*vocabulary.words, "apes")
    assert later.object_words(["black", "apes", "dogs", "on", "bike"]) == {2: "dog"}
