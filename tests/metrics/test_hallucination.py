import pytest

from rgl.core.errors import InputError
from rgl.metrics import ScoreWarning, read_synonyms, score_hallucination
from rgl.metrics.lexicon import COCO_OBJECTS, Lexicon

GROUPS = [["dog", "puppy"], ["cat"], ["hot dog"], ["man", "woman"], ["shorts"]]


def test_worked_by_hand():
    said = {1: "Puppies chase a cat, and the cat runs.", 2: "A short woman's hot dogs"}
    true = {1: ["a dog", "two men"], 2: ["a man eats"]}
    assert score_hallucination(said, true, GROUPS, {"2": ["hot dog"]}) == pytest.approx(
        {"CHAIR_i": 100 * 2 / 5, "CHAIR_s": 50, "Recall_o": 100 * 3 / 4}
    )


def test_classes_are_their_own_groups_but_for_plurals():
    scores = score_hallucination(
        {1: "a dog, a shoe, a puppy"}, {1: ["dogs in shoes"]}, ["dogs", "dog", "shoes", "puppy"]
    )
    assert (scores["CHAIR_i"], scores["Recall_o"]) == pytest.approx((100 / 3, 100))


@pytest.mark.parametrize(
    ("sentence", "objects"),
    [
        ("A baby zebra and two adult giraffes.", "zebra giraffe"),
        ("A baby, zebras and a baby on a dog.", "person zebra person dog"),
        ("A passenger train, a passenger jet and a passenger.", "train airplane person"),
        ("The toilet seat is up.", "toilet"),
        ("A toilet with its seat up, beside a stool.", "toilet chair"),
        ("A seat by the train tracks.", "chair"),
        ("It is hot. Dogs eat hot dogs.", "dog hot_dog"),
        ("An orange cat in a black and orange hat.", "cat"),
        ("An orange sits by orange slices and an orange.", "orange orange orange"),
        ("A man with no tie rides horses.", "person horse"),
        ("A man without a helmet riding skateboards.", "person skateboard"),
        ("There are no people, parked cars, or dogs near the bench.", "bench"),
        ("No cars, a bus and a dog.", "bus dog"),
        ("Neither a cat nor a dog is on the bed.", "bed"),
        ("The woman isn't holding an umbrella, but a kite.", "person kite"),
        ("The image does not appear to contain any other people or cars.", ""),
        ("The room doesn't have a TV. A cup is not visible.", ""),
        ("No sign of a bird, and a fork instead of a spoon.", "fork"),
        ("The dog is not on the couch.", "dog couch"),
        ("A man who is not smiling holds a rather large cake.", "person cake"),
        ("Not only a cat is not far from a no parking sign and a bus.", "cat bus"),
        ("no " + "big red dog, " * 200, "dog " * 199),
    ],
    ids=lambda text: text[:40],
)
def test_mentions_of_cocos_objects(sentence, objects):
    lexicon = Lexicon(read_synonyms(COCO_OBJECTS))
    assert [lexicon.labels[m.group].replace(" ", "_") for m in lexicon.mentions(sentence)] == objects.split()


def test_the_default_list_has_80_classes_and_every_word_names_its_own():
    groups = read_synonyms(COCO_OBJECTS)
    lexicon = Lexicon(groups)
    assert len(groups) == 80
    for number, group in enumerate(groups):
        assert [[mention.group for mention in lexicon.mentions(word)] for word in group] == [[number]] * len(group)


def test_qualifiers_and_negation_apply_to_any_list_and_to_references():
    groups = [["person", "baby"], "zebra", "plate", "hat"]
    said = {1: "A baby zebra at home plate.", 2: "A baby in a hat."}
    items = score_hallucination(said, {1: ["a zebra"], 2: ["a baby without a hat"]}, groups).per_item()
    assert [(item["hallucinated"], item["CHAIR_i"]) for item in items] == [([], 0), (["hat"], 50)]


def test_objects_from_cocos_instance_annotation():
    instances = {
        "categories": [{"id": 17, "name": "cat"}, {"id": 55, "name": "orange"}],
        "annotations": [{"image_id": 1, "category_id": 55, "bbox": [0, 0, 1, 1]}, {"image_id": 2, "category_id": 17}],
    }
    arguments = {1: "a cat and oranges"}, {1: ["some fruit"]}
    assert score_hallucination(*arguments, annotated=instances).per_item()[0]["hallucinated"] == ["cat"]
    with pytest.raises(InputError, match="annotations/0: the category 55 is not listed"):
        score_hallucination(*arguments, annotated=instances | {"categories": []})


def test_a_list_that_misses_most_nouns_is_warned_of(recwarn):
    score_hallucination({1: "A group of people and a dog in a field."}, {1: ["a dog"]})
    assert not recwarn
    with pytest.warns(ScoreWarning, match="75% of its noun phrases name nothing in the list of COCO's objects"):
        scores = score_hallucination({1: "A wizard waves his wand at a dog in a castle."}, {1: ["a dog"]})
    assert scores["CHAIR_s"] == 0


def test_zeros_are_explained():
    with pytest.raises(InputError, match="no word occurs"):
        score_hallucination({1: "a dog"}, {1: ["a bird"]}, GROUPS)
    with pytest.warns(ScoreWarning, match="no listed object"):
        score_hallucination({1: "a bird"}, {1: ["a dog"]}, GROUPS)
    with pytest.raises(InputError, match="shares no id"):
        score_hallucination({1: "a dog"}, {1: ["a dog"]}, GROUPS, {2: ["dog"]})


@pytest.mark.parametrize(
    "text", ["dog, puppy\nhot dog\n", '# food\r\n"Dog";PUPPY;\r\n\r\nhot  dog;;', "dog\tpuppy\nhot dog"]
)
def test_synonym_files_as_people_save_them(tmp_path, text):
    (tmp_path / "s.txt").write_bytes(text.encode("utf-16"))
    assert read_synonyms(tmp_path / "s.txt") == [["dog", "puppy"], ["hot dog"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [("dog\ncat, dog", "line 2: 'dog' is on line 1"), ('{"dog": []}', "line 1"), ("\n", "no words")],
)
def test_bad_synonym_files(tmp_path, text, message):
    (tmp_path / "s.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_synonyms(tmp_path / "s.txt")
