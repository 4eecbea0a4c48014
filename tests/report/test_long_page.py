"""The page of a video with more sentences and objects than fit in the window."""

from dataclasses import replace

import pytest

from graph_builders.scene_graph import Relation, SceneGraph, SceneObject
from rgl.inference import Grounding, SegmentDescription, TimedLabel, TrackedObject, TrackPoint, VideoGraph
from rgl.inference.description import WeightedGraph
from rgl.media import sample_times
from rgl.report import write_page
from tests.report.browser import BOTH, LAPTOP, PHONE, frame_displayed, is_uncovered, rectangles, settle

SENTENCES, SECONDS = 5, 0.8
NAMES = ("woman", "skateboarder", "track and field athlete", "crowd")


@pytest.fixture(scope="module")
def long_page(clip, tmp_path_factory):
    """Each sentence has three frames, and four tracked objects that no other sentence has."""
    things = [SceneObject(name, attributes=("red and white", "sleeveless"), box=(0, 0, 40, 24)) for name in NAMES]
    graph = SceneGraph(things, [Relation(0, "standing in front of", 1), Relation(2, "near", 3)])
    segments, objects = [], []
    for number in range(SENTENCES):
        span = round(number * SECONDS, 1), round((number + 1) * SECONDS, 1)
        times, words = tuple(sample_times(*span, 3)), []
        for place, name in enumerate(NAMES):
            box = (10 * place, 4, 10 * place + 20, 40)
            track = tuple(TrackPoint(n / 10, box, n) for n in range(8 * number, 8 * number + 8))
            objects.append(TrackedObject(len(objects) + 1, name, 0.9, track, (span,), (TimedLabel("red", (span,)),)))
            words.append(Grounding(name, place, times[1], box, 0.9, id=len(objects), track=track))
        graphs, shares = (WeightedGraph(graph, (1 / 12,) * 4, (1 / 12,) * 4, (1 / 6,) * 2),) * 3, ((0.5, 0.5),) * 4
        segments.append(SegmentDescription(*span, " and ".join(NAMES), NAMES, tuple(words), (), times, shares, graphs))
    video = replace(clip, segments=tuple(segments), graph=VideoGraph(clip.file, 80, 48, tuple(objects)))
    write_page([video, clip], path := tmp_path_factory.mktemp("long") / "page.html")
    return path


@pytest.fixture
def page(tab, long_page, size):
    tab.problems.clear()
    tab.mouse.move(0, 0)
    tab.set_viewport_size({"width": size[0], "height": size[1]})
    tab.goto(long_page.as_uri())
    frame_displayed(tab)
    yield tab
    assert tab.problems == []


def rows_in_view(page):
    """The places of the timeline's rows that are not scrolled out of it."""
    [(_, top, _, bottom)] = rectangles(page, "#file-1 .timeline")
    rows = rectangles(page, "#file-1 .track")
    return {place for place, row in enumerate(rows) if top - 1 <= row[1] and row[3] <= bottom + 1}


@BOTH
def test_the_arrow_key_steps_through_every_sentence_and_shows_its_evidence(page):
    page.click("#file-1-1 summary")
    page.locator("#file-1-1 .frame").first.click()
    for step in range(1, 3 * SENTENCES):
        page.keyboard.press("ArrowRight")
        segment = page.locator(f"#file-1-{step // 3 + 1}.current")
        assert is_uncovered(segment.locator(".frame").nth(step % 3))
        time = float(segment.locator("figure:visible").get_attribute("data-time"))
        assert time == pytest.approx((step + 0.5) * SECONDS / 3)
    assert frame_displayed(page) == 38 and is_uncovered(page.locator("#file-1 .stage"))


@BOTH
def test_a_tremor_after_a_click_does_not_show_what_scrolled_under_the_mouse(page):
    word = page.locator("#file-1-5 .word").first
    word.evaluate("(word) => scrollBy(0, word.getBoundingClientRect().top - innerHeight + 300)")
    box = word.bounding_box()
    page.mouse.click(x := box["x"] + 20, y := box["y"] + 10)
    page.locator("#file-1-4 .word").first.evaluate(
        f"(word) => scrollBy(0, word.getBoundingClientRect().top - {box['y']})"
    )
    page.mouse.move(x + 2, y)
    assert page.locator(".tag.lit").all_inner_texts() == ["woman #17 0.90"]
    page.mouse.move(x + 25, y)
    assert page.locator(".tag.lit").all_inner_texts() == ["woman #13 0.90"]


@pytest.mark.parametrize("size", [PHONE])
def test_tapping_a_word_does_not_move_the_page(page):
    for scroll, sentence in ((60, 1), (100, 2), (100, 1), (160, 3)):
        page.eval_on_selector(
            "#file-1 .timeline", f"(list) => scrollBy(0, list.getBoundingClientRect().top + {scroll})"
        )
        word = page.locator(f"#file-1-{sentence + 1} .word").last
        before = word.bounding_box()
        page.touchscreen.tap(before["x"] + 10, before["y"] + 12)
        settle(page)
        assert word.bounding_box() == before and 4 * sentence + 3 in rows_in_view(page)


@BOTH
def test_the_graph_shows_long_labels_whole_and_apart(page):
    page.click("#file-1-1 summary")
    labels = page.locator("#file-1-1 figure:visible button")
    assert labels.count() == 10
    fits = "(label) => label.scrollWidth <= label.clientWidth && label.scrollHeight <= label.clientHeight"
    assert labels.evaluate_all(f"(labels) => labels.every({fits})")
    places = rectangles(page, "#file-1-1 figure button")
    for number, (left, top, right, bottom) in enumerate(places):
        assert all(x2 <= left or right <= x1 or y2 <= top or bottom <= y1 for x1, y1, x2, y2 in places[:number])


@BOTH
def test_the_evidence_and_the_timeline_follow_the_playing_time(page):
    page.eval_on_selector("#file-1 video", "(video) => { video.defaultPlaybackRate = video.playbackRate = 3 }")
    page.keyboard.press("k")
    page.locator("#file-1:has([aria-label=Play]) time", has_text="0:04.0").wait_for()
    assert page.locator("#file-1 .segment:has([open])").evaluate_all("(all) => all.map(({ id }) => id)") == ["file-1-5"]
    assert is_uncovered(page.locator("#file-1-5 [aria-pressed=true]")) and rows_in_view(page) >= {16, 17, 18, 19}
    width = page.locator("#file-1 .scrubber").bounding_box()["width"]
    page.click("#file-1 .scrubber", position={"x": 0.3 * width, "y": 18})
    assert is_uncovered(page.locator("#file-1-2 [aria-pressed=true]")) and rows_in_view(page) >= {4, 5, 6, 7}


@pytest.mark.parametrize("size", [LAPTOP])
def test_a_reader_who_scrolls_away_from_a_playing_video_is_left_there(page):
    page.keyboard.press("k")
    page.wait_for_selector("#file-1-1 details[open]")
    place = page.evaluate("scrollTo(0, document.body.scrollHeight), scrollY")
    page.wait_for_selector("#file-1-3.current")
    assert page.evaluate("scrollY") == place
