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
    assert [(own["word"], own["index"]) for own in absent] == [("dog", 4), ("bicycle", 12)]
    assert max(own["score"] for own in absent) < SUPPORTED < found["score"]


def test_ground_and_check_give_one_probability_and_a_denial_claims_nothing(model):
    text = "A woman with no dog."
    (segment,), checked = model.ground(ASTRONAUT, text).segments, model.check(ASTRONAUT, text, quick=True)
    ((claim,), (found,)) = checked.claims, segment.groundings
    assert not segment.absent and (claim.probability, claim.box) == (found.score, found.box)
    assert checked.support == pytest.approx(claim.probability)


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
        on_the_left = [own.box[0] + own.box[2] < 740 for own in found if own.word == "woman"]
        assert on_the_left == [first == "orange", second == "orange"]


def test_on_the_rice_clip_only_the_rice_and_the_pot_are_boxed(model, shared):
    text = "A dog and a giraffe watch the rice in a pot beside a bicycle"
    (segment,) = model.ground(shared / "data/clips/UXs3eq68ZjE_250_255.avi", text).segments
    assert [own.word for own in segment.groundings] == ["rice", "pot"] and len(segment.absent) == 3


def test_a_dancer_whose_shirt_is_found_is_not_lost_for_looking_older_than_a_boy(model, shared):
    (segment,) = model.ground(shared / "data/davis/breakdance.mp4", "a boy in a red tshirt", track=True).segments
    assert [own.word for own in segment.groundings] == ["boy", "tshirt"] and segment.groundings[0].track
