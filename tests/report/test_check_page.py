from dataclasses import replace

import pytest

from rgl.inference import CheckedCaption, CheckedClaim, CheckResult
from rgl.inference.checks import SUPPORTED
from rgl.media import open_media
from rgl.report import write_check_page
from tests.numbered_videos import numbered
from tests.report.browser import BOTH, LAPTOP, NUMBER, PHONE, boxes, word

DOG, BALL = (8, 12, 40, 36), (48, 6, 72, 24)
MARKUP = "</title></script>\"'><em>{{7*7}}&amp;<!--"


@pytest.fixture(scope="module")
def results(clip):
    """Two captions of the clip, a photo in memory between them, and one whose file is missing."""
    claims = (
        CheckedClaim("attribute", ("dog", "red"), 1, 0.1, False, DOG, 2.5),
        CheckedClaim("object", ("dog",), 2, 0.9, True, DOG, 2.5),
        CheckedClaim("relation", ("dog", "next to", "tennis ball"), 3, 0.6, True, (8, 6, 72, 36), 2.5),
        CheckedClaim("object", ("tennis ball",), 7, 0.8, True, BALL, 3.7),
    )
    first = CheckedCaption(clip.file, "A red dog next to a tennis ball.", 0.05, claims, 80, 48)
    cat = CheckedCaption("<image>", "A cat.", 0.02, (CheckedClaim("object", ("cat",), 1, 0.02, False),), 80, 48)
    return [
        CheckResult("clip", "my clip.mp4", first.caption, 2, 4, first),
        replace(cat, media=open_media(numbered(5))),
        replace(first, caption="A dog.", support=0.9, claims=(replace(claims[1], index=1),)),
        CheckResult(MARKUP, MARKUP, MARKUP, error=MARKUP),
    ]


@pytest.fixture
def show(tab, tmp_path):
    def run(results, size=LAPTOP, **more):
        write_check_page(results, tmp_path / "page.html", **more)
        tab.mouse.move(0, 0)
        tab.set_viewport_size({"width": size[0], "height": size[1]})
        tab.goto((tmp_path / "page.html").as_uri())
        return tab

    tab.problems.clear()
    yield run
    assert tab.problems == []


def displayed(page, file=1):
    """The number of the displayed frame, the lit box, and its label."""
    frame = page.locator(f"#file-{file} img:visible").evaluate(f"(img) => img.decode().then(() => ({NUMBER})(img))")
    return frame, boxes(page, file), page.locator(f"#file-{file} .tag.lit").all_inner_texts()


@pytest.mark.parametrize(("size", "action"), [(LAPTOP, "hover"), (PHONE, "tap")])
def test_a_claim_shows_its_box_on_its_frame(show, results, size, action):
    page = show(results, size)
    getattr(word(page, 1, "tennis"), action)()
    assert displayed(page) == (37, [list(BALL)], ["tennis ball 0.80"])
    assert page.locator(".word.lit").all_inner_texts() == ["tennis", "ball"]
    page.focus(".claim.doubted")
    assert displayed(page) == (25, [list(DOG)], ["red dog 0.10"])
    getattr(word(page, 2, "cat"), action)()
    assert displayed(page, 2) == (5, [], []) and page.inner_text("#file-2 output") == "cat: not found (0.02)"
    page.keyboard.press("Escape")
    assert page.locator(".lit, output.notice:visible").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]


def test_the_summary_the_marks_and_the_filters(show, results):
    def listed():
        return page.locator(".segment:not([hidden]) .sentence").all_text_contents()

    page = show(results)
    red, cat, dog, missing = (result.caption for result in results)
    assert page.locator(".scores dd").all_text_contents()[:2] == ["66.7% 2 of 3", "33.3% 2 of 6"]
    assert page.locator(".word.doubted").all_text_contents() == ["red", "cat"]
    assert listed() == [red, dog, cat, missing]
    page.check("#worst-first")
    page.check("#only-doubted")
    assert (listed(), page.inner_text("#count")) == ([cat, red], "2 of 4 captions")
    page.click(".commonest button:has-text('red dog')")
    assert listed() == [red]
    page.fill("#search", "CAT")
    assert listed() == [] and page.locator("article:visible").count() == 0


@BOTH
def test_a_chosen_claim_stays_lit_while_the_mouse_moves_on_within_its_caption(show, results, size):
    page = show(results, size)
    word(page, 1, "tennis").click()
    page.locator("#file-1 .verdicts h3").first.hover()
    assert displayed(page) == (37, [list(BALL)], ["tennis ball 0.80"])


@BOTH
def test_the_threshold_is_shown_and_a_search_finds_the_words_of_claims(show, results, size):
    puppy = replace(results[2], caption="Puppies.", claims=(replace(results[2].claims[0], index=0),))
    page = show([results[1], puppy], size)
    assert float(page.inner_text("#threshold")) == SUPPORTED
    page.fill("#search", "dog")
    assert page.locator(".segment:not([hidden]) .sentence").all_text_contents() == ["Puppies."]


@BOTH
def test_a_relation_with_no_word_to_itself_lights_the_words_of_its_objects(show, clip, size):
    claims = (
        CheckedClaim("object", ("dog",), 1, 0.5, True, DOG, 2.5),
        CheckedClaim("relation", ("dog", "have", "ball"), 1, 0.5, True, DOG, 2.5),
        CheckedClaim("object", ("ball",), 2, 0.8, True, BALL, 2.5),
    )
    page = show([CheckedCaption(clip.file, "A dog's ball.", 0.5, claims, 80, 48)], size)
    page.click(".claim.relation")
    assert page.locator(".word.lit").all_inner_texts() == ["dog's", "ball"]
    word(page, 1, "ball").click()
    assert page.locator(".claim.lit b").all_inner_texts() == ["ball"]


@BOTH
def test_denials_read_as_denials_and_a_claim_that_is_not_judged_has_no_verdict(show, clip, size):
    guess = CheckedClaim("object", ("wolf",), 1, None, None)
    claims = (
        guess,
        CheckedClaim("object", ("cat",), 4, 0.97, True, denied=True),
        CheckedClaim("object", ("dog",), 6, 0.1, False, DOG, 2.5, denied=True),
        CheckedClaim("count", ("ball", "2"), 7, 0.7, True, BALL, 2.5),
    )
    captions = [("Possibly wolves, but no cat, no dog, two balls.", 0.3, claims), ("Possibly wolves.", None, (guess,))]
    page = show([CheckedCaption(clip.file, *caption, 80, 48) for caption in captions], size)
    assert page.locator(".span").all_inner_texts() == ["Support 0.30", "Not judged"]
    listed = page.locator(".verdicts :is(h3, b)").all_text_contents()
    assert listed == [
        "Unsupported",
        "no dog",
        "Supported",
        "no cat",
        "2 ball",
        "Not judged",
        "wolf",
        "Not judged",
        "wolf",
    ]
    assert page.locator(".scores dd").all_text_contents() == [
        "100.0% 1 of 1",
        "33.3% 1 of 3",
        "0.0% 0 of 1",
        "50.0% 1 of 2",
        "2",
    ]
    assert page.locator(".unjudged:is(.supported, .doubted)").count() == 0
    for text, notice in (("wolves", "wolf: not judged"), ("cat", "no cat: supported (0.97)")):
        word(page, 1, text).first.click()
        assert page.inner_text("output.notice") == notice
    word(page, 1, "dog").click()
    assert displayed(page) == (25, [list(DOG)], ["no dog 0.10"])


def test_markup_stays_text_and_a_large_page_keeps_the_least_supported_files(show, results):
    claim = CheckedClaim("object", (MARKUP,), 0, 0.01, False, DOG, 0)
    page = show([*results, CheckedCaption(MARKUP, MARKUP, 0.01, (claim,), 80, 48)], title=MARKUP, most_files=2)
    page.focus("#file-2 .claim")
    assert page.locator("h2").all_text_contents() == ["<image>", MARKUP] and page.locator("em").count() == 0
    for part in ("h1", ".commonest b", "#file-2 .sentence", "#file-2 .references", "#file-2 .tag b"):
        assert page.text_content(part) == MARKUP
    assert page.locator(".scores dd").first.text_content() == "75.0% 3 of 4" and "1 more" in page.inner_text("header")
