from functools import partial

import pytest

from rgl.inference.editing.editor import edit, prune
from rgl.inference.editing.paragraph import Paragraph
from tests.inference.editing.verdicts import checked


@pytest.mark.parametrize(
    ("draft", "probabilities", "text", "removed"),
    [
        ("A man holds a red cup.", {}, "A man holds a red cup.", []),
        ("A man in a hat holds a red cup.", {"hat": 0.01, "red": 0.001}, "A man holds a cup.", ["in a hat", "red"]),
        ("A man runs. A dog barks. It is wet.", {"dog": 0.01}, "A man runs.", ["A dog barks. It is wet"]),
        ("A dog is running on the grass.", {"dog": 0.001}, "A dog is running on the grass.", []),
    ],
    ids=["all true", "phrases", "a sentence and its pronoun", "the only subject"],
)
def test_unsupported_claims_are_taken_out(draft, probabilities, text, removed):
    refined = prune(checked(draft, **probabilities))
    assert (refined.text, refined.draft, [removal.text for removal in refined.removed]) == (text, draft, removed)


def test_the_draft_that_agrees_with_the_others_is_chosen():
    drafts = ["A person is feeding a swan.", "A swan is swimming in a pond.", "A black swan swims in a pond."]
    assert edit(drafts, checked, Paragraph()).text == drafts[1]


def test_an_object_that_only_one_draft_names_needs_more_evidence():
    lone, agreed = "A man with a dog is walking on a beach.", "A man and a dog are walking."
    check = partial(checked, dog=0.3)
    assert edit([lone, lone], check, Paragraph()).text == lone
    assert edit([lone, agreed], check, Paragraph()).removed == ()
    assert edit([lone, "A man is walking on a beach."], check, Paragraph()).text == "A man is walking on a beach."
    assert edit([lone], check, Paragraph()).text == lone


@pytest.mark.parametrize(
    ("draft", "text"),
    [
        ("A man with a dog waves.", "A man waves."),
        ("A man waves. He stands on a beach with a dog.", "A man waves. He stands on a beach."),
        ("A man waves. A dog sits on a beach.", "A man waves. A dog sits on a beach."),
        ("A man is holding a dog.", "A man is holding a dog."),
        ("A man with a dog.", "A man with a dog."),
        ("A man on a beach chasing a dog.", "A man on a beach chasing a dog."),
    ],
    ids=[
        "the first sentence",
        "a later one",
        "it would cost a supported object",
        "a stand-in",
        "a bare noun",
        "an agreed action",
    ],
)
def test_a_lone_detail_needs_most_evidence(draft, text):
    assert prune(checked(draft, dog=0.6), votes={"person": 2, "beach": 2, "chas": 2}).text == text


def test_an_object_that_three_drafts_name_needs_least_evidence():
    draft, check = "A woman in a helmet is smiling.", partial(checked, helmet=0.15)
    assert edit([draft] * 3, check, Paragraph()).text == draft
    assert edit([draft] * 2, check, Paragraph()).text == "A woman is smiling."


def test_a_sentence_is_preferred_to_a_bare_noun():
    drafts = ["A red motorcycle is parked in a garage."] * 2 + ["A red motorcycle."]
    assert edit(drafts, checked, Paragraph()).text == drafts[0]
    assert edit(["", drafts[2]], checked, Paragraph()).text == drafts[2]


def test_where_the_drafts_disagree_the_first_is_chosen():
    drafts = ["A man is driving.", "A belt has a buckle.", "A woman is climbing a tree."]
    assert edit(drafts, checked, Paragraph()).text == drafts[0]


def test_the_ground_needs_no_second_draft():
    draft = "A man with a dog is walking down a street."
    assert prune(checked(draft, dog=0.5, street=0.5), votes={"person": 2}).text == "A man is walking down a street."


def test_a_short_description_keeps_to_what_the_drafts_share_and_a_long_one_covers_them():
    drafts = [
        "A man is talking.",
        "A man is talking loudly, slowly and angrily.",
        "A man is talking slowly and angrily.",
    ]
    assert edit(drafts, checked, Paragraph(), "short").text == drafts[0]
    assert edit(drafts, checked, Paragraph(), "long").text == drafts[2]


def test_an_empty_draft_is_the_last_choice():
    draft = "A dog, a cat, a cow, a pig, a hen, a goat, a duck and a horse."
    check = partial(checked, **dict.fromkeys(["dog", "cat", "cow", "pig", "hen", "goat", "duck", "horse"], 0.21))
    assert edit(["", "", "", draft, draft], check, Paragraph()).text == draft


def test_of_two_drafts_the_better_supported_is_chosen():
    drafts = ["A man holds a cup.", "A man holds a phone."]
    assert edit(drafts, partial(checked, cup=0.5), Paragraph(), "long").text == drafts[1]
    assert edit(drafts, partial(checked, phone=0.5), Paragraph(), "long").text == drafts[0]


def test_a_segment_takes_a_draft_that_the_paragraph_does_not_have_yet():
    paragraph, drafts = Paragraph(), ["A man rides a horse.", "A man rides a horse.", "A horse jumps over a fence."]
    paragraph.add("A man is riding a brown horse.")
    assert edit(drafts, partial(checked, fence=0.8), paragraph).text == drafts[2]
    assert edit(drafts[:2], checked, paragraph).text == ""


def test_a_proper_name_stays_only_if_another_draft_has_it():
    draft = checked("A car drives down a street in Hong Kong.")
    assert prune(draft, votes={"car": 2, "street": 2, "kong": 1}).text == "A car drives down a street."
    assert prune(draft, votes={"car": 2, "street": 2, "kong": 2}).text == prune(draft).text == draft.caption


def test_a_denial_and_a_count_are_never_cut():
    text = "Two men sit with no dog."
    assert prune(checked(text, dog=0.01, **{"2": 0.01})).text == text
