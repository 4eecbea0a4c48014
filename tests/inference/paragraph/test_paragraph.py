"""Paragraphs through `describe`. Each frame is one colour, which stands for the looks of all that is named."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps

import rgl
from graph_builders import parse_paragraph
from rgl.inference import (
    Absence,
    Grounder,
    Grounding,
    SegmentDescription,
    TrackedObject,
    TrackPoint,
    VideoGraph,
    Writer,
)
from rgl.inference.paragraph.appearance import by_colour
from rgl.inference.paragraph.paragraph import LOOK_AHEAD
from tests.inference.test_bundled import ASTRONAUT

UNSEEN = "black"


class Script(Writer):
    name, frames = "script", 1

    def __init__(self, texts):
        self.texts, self.written = texts, 0

    def write(self, shots):
        for _, text in zip(shots, self.texts, strict=True):
            self.written += 1
            yield text


class EveryNoun(Grounder):
    def ground(self, shot, text):
        words, (image,) = text.split(), shot.images
        spans = [
            span for item in parse_paragraph(text).objects for span in zip(item.phrase_spans, item.spans, strict=True)
        ]
        nouns = sorted((end - 1, " ".join(words[start:end]).strip(".,")) for (start, _), (_, end) in spans)
        nouns = [(at, phrase, phrase.split()[-1].removesuffix("'s")) for at, phrase in nouns if " " in phrase]
        found = [Grounding(word, at, shot.times[0], (0, 0, 32, 32), 0.9, phrase=phrase) for at, phrase, word in nouns]
        segment = SegmentDescription(shot.start, shot.end, text, tuple(words), tuple(found), times=shot.times)
        if np.any(image):
            return replace(segment, selection=tuple((1.0, float(place)) for place in range(len(words))))
        return replace(segment, groundings=(), absent=tuple(Absence(word, at, 0.1) for at, _, word in nouns))


def describe(shots, female=None, writer=None, **options):
    model = rgl.load(writer=writer or Script([text for _, text in shots]), grounder=EveryNoun())
    if female is not None:
        model.look = lambda shot, word: by_colour(shot, word)._replace(female=female)
    frames = [Image.new("RGB", (32, 32), colour) for colour, _ in shots]
    return model.describe_file(frames, [(place, place + 1) for place in range(len(shots))], **options)


def told(*texts, colours=None, female=None):
    shots = list(zip(colours or ["red"] * len(texts), texts, strict=True))
    return [segment.sentence for segment in describe(shots, female).segments]


@pytest.mark.parametrize(
    ("later", "wanted"),
    [
        ("A woman is jumping.", "The woman is jumping."),
        ("A person jumps over a bar.", "The woman jumps over a bar."),
        ("A tennis player falls on a track.", "The woman falls on the track."),
        ("A woman in a red and white outfit is jumping.", "The woman is jumping."),
        ("A woman in a red outfit jumping.", "The woman is jumping."),
        ("A woman and a dog sitting on a bench.", "The woman and a dog are sitting on a bench."),
        ("A person on a podium.", "The woman is on a podium."),
        ("A dog licks a woman's hand.", "A dog licks the woman's hand."),
        ("A woman with a medal.", "A woman with a medal."),
        ("There is an individual on a podium.", "There is a woman on a podium."),
        ("A woman holding a sign that says hello.", "The woman is holding a sign that says hello."),
        ("A person is an athlete with a medal.", "The woman is an athlete with a medal."),
        ("The person, a doctor, smiles at a dog.", "The woman, a doctor, smiles at a dog."),
        ("A businessman adjusts his tie.", "The woman adjusts her tie."),
        ("A male athlete jumps.", "The woman jumps."),
        ("A woman in a wedding dress dances.", "The woman in a wedding dress dances."),
        ("A person in a red coat sits. It is warm.", "The woman in a red coat sits. It is warm."),
        ("A hockey player's stick breaks.", "A hockey player's stick breaks."),
        ("A woman waving, and a dog barking.", "A woman waving, and a dog barking."),
        ("A dog sees a cat/person.", "A dog sees a cat/person."),
        ("A PERSON IS JUMPING.", "The WOMAN IS JUMPING."),
        ("A baby is sleeping.", "A baby is sleeping."),
        ("Two dogs watching a race.", "Two dogs are watching a race."),
        ("A cat sitting on a wall.", "A cat is sitting on a wall."),
        ("Two women are jumping.", "Two women are jumping."),
        ('A sign says "a woman won".', 'A sign says "a woman won".'),
    ],
)
def test_one_person_is_introduced_once(later, wanted):
    first = "A woman in a red shirt is running on a track."
    assert told(first, later) == [first, wanted]


def test_the_words_for_one_object_share_an_id_and_keep_their_boxes():
    texts = ["A woman in a coat holds a dog.", "A person in a blue coat feeding a dog near a tree."]
    first, second = describe([("red", text) for text in texts]).segments
    assert second.sentence == "The woman is feeding the dog near a tree." == " ".join(second.words)
    found = [(word.word, word.index, word.phrase, word.id) for word in second.groundings]
    assert found == [("woman", 1, "The woman", 1), ("dog", 5, "the dog", 3), ("tree", 8, "a tree", 4)]
    assert [word.id for word in first.groundings] == [1, 2, 3] and second.to_dict()["groundings"][0]["id"] == 1
    assert [weights[1] for weights in second.selection] == [0, 1, 6, 6, 7, 8, 9, 10, 11]


def test_someone_who_looks_different_is_another_and_the_first_is_known_again():
    texts = ("A man is cooking.", "A man is cooking.", "A man is eating.")
    wanted = ["A man is cooking.", "Another man is cooking.", "The first man is eating."]
    assert told(*texts, colours=["red", "blue", "red"]) == wanted


def test_things_of_other_colours_are_not_one_however_alike_they_look():
    assert told("A red car drives.", "A silver car stops.")[1] == "A silver car stops."


@pytest.mark.parametrize(
    ("female", "wanted"),
    [
        (6, ["A woman waves her hat.", "The woman is sitting on her chair."]),
        (-6, ["A man waves his hat.", "The man is sitting on his chair."]),
        (None, ["A person waves their hat.", "The person is sitting on their chair."]),
    ],
)
def test_the_name_is_the_one_that_all_the_evidence_supports(female, wanted):
    assert told("A man waves his hat.", "A woman is sitting on her chair.", female=female) == wanted


def test_looks_alone_give_nobody_a_sex():
    assert told("A person runs.", "A person jumps.", female=6) == ["A person runs.", "The person jumps."]


def test_someone_out_of_view_is_taken_only_for_a_person_who_does_the_same():
    colours, seen = [UNSEEN, "red"], "A woman is running on a track."
    assert told("A person is running.", seen, colours=colours) == [
        "A woman is running.",
        "The woman is running on a track.",
    ]
    assert told("A man is playing a game.", seen, colours=colours) == ["A person is playing a game.", seen]


def test_no_writer_repeats_a_sentence():
    song = "A man is singing a song."
    assert told(song, song, "A man sings. A crowd cheers.") == [song, "", "A crowd cheers."]
    assert told("It is day.", "It is day.", "It is night.") == ["It is day.", "", "It is night."]
    assert told(song, song, song, colours=["red", "blue", "green"])[1:] == ["Another man is singing a song.", ""]


@pytest.mark.parametrize(
    "texts",
    [
        ("The dog chases the cat.", "The cat chases the dog."),
        ("The dog is not running.", "The dog is running."),
        ("The dog runs.", "The cat sits. The dog runs. It barks."),
    ],
)
def test_a_sentence_that_says_something_new_or_is_needed_stays(texts):
    assert told(*texts) == list(texts)


def test_a_dropped_sentence_leaves_no_boxes():
    _, second = describe([("red", "A dog runs.")] * 2).segments
    assert (second.sentence, second.words, second.groundings, second.selection) == ("", (), (), None)


def test_one_segment_is_left_as_it_is_written():
    (segment,) = describe([("red", "The man runs.")], female=6).segments
    assert segment.sentence == "The man runs." and "id" not in segment.groundings[0].to_dict()


@pytest.mark.parametrize(("subject", "wait"), [("A dog", 0), ("A person", LOOK_AHEAD)])
def test_a_sentence_waits_only_while_its_name_may_change(subject, wait):
    texts, times = [f"{subject} holds {number} sticks." for number in range(2, 10)], []
    writer = Script(texts)
    describe([("red", text) for text in texts], writer=writer, on_segment=lambda _: times.append(writer.written))
    assert times == [max(number, wait + 1) for number in range(1, len(texts) + 1)]


def test_the_detector_knows_one_person_from_another_side_and_tracks_get_one_node():
    photo = Image.open(ASTRONAUT).resize((256, 256))
    frames = [photo, ImageOps.mirror(photo).crop((40, 0, 256, 216)).resize((256, 256))]
    model = rgl.load(writer=Script(["A person smiles.", "A person is wearing a uniform."]), tracker=ByShot())
    description = model.describe_file(frames, [(0, 1), (1, 2)], track=True)
    assert description.paragraph == "A person smiles. The person is wearing a uniform."
    assert [[word.id for word in segment.groundings] for segment in description.segments] == [[1], [1, 2]]
    assert [(item.label, len(item.track)) for item in description.graph.objects] == [("person", 2), ("uniform", 1)]


class ByShot:
    """A tracker that gives each word a track of its own."""

    def track(self, media, segments, grounder, graph_builder, **_):
        nodes = []

        def tracked(word):
            assert word.id is None
            nodes.append(TrackedObject(len(nodes) + 1, word.word, word.score, (TrackPoint(word.time, word.box),)))
            return replace(word, id=nodes[-1].id, track=nodes[-1].track)

        segments = tuple(replace(it, groundings=tuple(map(tracked, it.groundings))) for it in segments)
        return segments, VideoGraph(media.name, 256, 256, tuple(nodes))
