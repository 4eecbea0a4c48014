"""The bundled grounder with the real detector and SigLIP, which are downloaded on first use."""

import numpy as np
import pytest
from PIL import Image, ImageOps

import rgl
from rgl.inference.grounding.graph_grounder import SUPPORTED
from tests.inference.test_bundled import ASTRONAUT, PERSON, overlap


@pytest.fixture(scope="module")
def model():
    return rgl.load()


def test_what_is_not_there_gets_no_box(model):
    (segment,) = model.ground(ASTRONAUT, "In this scene a dog and a woman sit next to a bicycle.").to_dict()["segments"]
    ((found,), absent) = segment["groundings"], segment["absent"]
    assert (found["word"], found["phrase"]) == ("woman", "a woman") and overlap(found["box"], PERSON) > 0.5
    assert [(missing["word"], missing["index"]) for missing in absent] == [("dog", 4), ("bicycle", 12)]
    assert max(missing["score"] for missing in absent) < SUPPORTED < found["score"]


def test_ground_and_check_give_one_probability(model):
    (segment,), checked = model.ground(ASTRONAUT, "A woman.").segments, model.check(ASTRONAUT, "A woman.", quick=True)
    ((claim,), (found,)) = checked.claims, segment.groundings
    assert (claim.probability, claim.box) == (found.score, found.box)
    assert checked.support == pytest.approx(claim.probability)


def verdicts(model, source, text):
    return {claim.text: claim.supported for claim in model.check(source, text, quick=True).claims}


def test_a_denial_is_a_claim_and_a_false_one_shows_what_is_there(model):
    assert verdicts(model, ASTRONAUT, "There is no dog. There are zero horses.") == {"no dog": True, "no horse": True}
    (claim,) = model.check(ASTRONAUT, "There is no person.", quick=True).claims
    assert claim.denied and claim.supported is False and overlap(claim.box, PERSON) > 0.5
    assert not model.ground(ASTRONAUT, "A woman with no dog.").segments[0].absent


def test_what_cannot_be_judged_is_never_supported(model):
    checked = model.check(ASTRONAUT, "It is possibly a dog.", quick=True).to_dict()
    assert checked["support"] is None
    assert [(claim["probability"], claim["supported"]) for claim in checked["claims"]] == [(None, None)]
    assert model.check(ASTRONAUT, "What a day!", quick=True).support is None


def test_a_side_chooses_the_box_and_objects_are_counted(model):
    left = Image.open(ASTRONAUT).crop((0, 0, 370, 512))
    both = np.hstack([left, ImageOps.mirror(left)])
    for side in ("left", "right"):
        (found,) = model.ground(both, f"The woman on the {side}.").segments[0].groundings
        assert (found.box[0] + found.box[2] < 740) == (side == "left")
    for source, true in ((ASTRONAUT, 1), (both, 2)):
        said = ("is one person", "are two people", "are three people", "are nine people")
        claims = [model.check(source, f"There {words}.", quick=True).claims[0] for words in said]
        assert [claim.supported for claim in claims] == [number == true for number in (1, 2, 3, 9)]


@pytest.mark.parametrize("stack", [np.hstack, np.vstack])
def test_the_things_of_a_panorama_are_found_in_their_places(model, stack):
    photo = np.array(Image.open(ASTRONAUT))
    (found,) = model.ground(stack([photo * 0] * 3 + [photo]), "A person.").segments[0].groundings
    shift = np.array([1536, 0] * 2 if stack is np.hstack else [0, 1536] * 2)
    assert overlap(found.box - shift, PERSON) > 0.5


def test_the_claims_of_the_shared_cases(model, shared):
    cases = shared / "cases/claims"
    for name in ("tractor", "bulldozer", "goat"):
        assert [claim.supported for claim in model.check(cases / "absent/dog.jpg", f"A {name}.").claims] == [False]
    counts = (model.check(cases / "counts/several.jpg", f"{number} dogs.") for number in ("Two", "Three", "Seven"))
    assert [checked.claims[0].supported for checked in counts] == [False, True, False]


def test_a_position_between_objects_is_judged_from_their_boxes(model):
    for side in ("left", "right"):
        found = verdicts(model, ASTRONAUT, f"A flag is to the {side} of a woman.")
        assert found == {"flag": True, f"flag to the {side} of woman": side == "left", "woman": True}


def test_an_object_that_a_long_video_shows_briefly_is_there(model):
    blank, photo = Image.new("RGB", (64, 64)), Image.open(ASTRONAUT).resize((64, 64))
    frames = [photo if 61 <= second < 65 else blank for second in range(150)]
    (segment,) = model.ground(frames, "A person and a giraffe.").segments
    (found,) = segment.groundings
    assert 61 <= found.time < 65 and segment.times[found.frame] == found.time and len(segment.times) < 20
    assert (segment.end, [missing.word for missing in segment.absent]) == (150, ["giraffe"])
    assert verdicts(model, frames, "There is no person.") == {"no person": False}


@pytest.mark.parametrize("quick", [True, False])
def test_a_wrong_colour_lowers_its_own_claim_and_the_support(model, quick):
    texts = (f"A woman wears {colour} uniform." for colour in ("an orange", "a green"))
    true, false = (model.check(ASTRONAUT, text, quick=quick) for text in texts)
    assert not true.unsupported and [claim.labels for claim in false.unsupported] == [("uniform", "green")]
    assert 0 < false.support < true.support < 1


def test_two_women_are_told_apart_by_their_clothes(model):
    left = Image.open(ASTRONAUT).crop((0, 0, 370, 512))
    hue, saturation, value = np.moveaxis(np.array(ImageOps.mirror(left).convert("HSV")), -1, 0)
    hue[225:] = np.where(saturation[225:] > 100, 160, hue[225:])
    both = np.hstack([left, Image.fromarray(np.dstack([hue, saturation, value]), "HSV").convert("RGB")])
    for first, second in (("orange", "blue"), ("blue", "orange")):
        found = model.ground(both, f"The woman in {first} is next to the woman in {second}.").segments[0].groundings
        on_the_left = [named.box[0] + named.box[2] < 740 for named in found if named.word == "woman"]
        assert on_the_left == [first == "orange", second == "orange"]


def test_on_the_rice_clip_only_the_rice_and_the_pot_are_boxed(model, shared):
    text = "A dog and a giraffe watch the rice in a pot beside a bicycle"
    (segment,) = model.ground(shared / "data/clips/UXs3eq68ZjE_250_255.avi", text).segments
    assert [named.word for named in segment.groundings] == ["rice", "pot"] and len(segment.absent) == 3


def test_a_dancer_whose_shirt_is_found_is_not_lost_for_looking_older_than_a_boy(model, shared):
    (segment,) = model.ground(shared / "data/davis/breakdance.mp4", "a boy in a red tshirt").segments
    assert [named.word for named in segment.groundings] == ["boy", "tshirt"]
