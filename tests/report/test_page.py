from dataclasses import replace
from itertools import combinations

import pytest
from PIL import Image

from graph_builders.scene_graph import Relation, SceneGraph, SceneObject
from rgl.inference.description import Description, Grounding, SegmentDescription, WeightedGraph
from rgl.inference.video_graph import TimedLabel, TimedRelation, TrackedObject, TrackPoint, VideoGraph
from rgl.media import open_media
from rgl.report import write_page
from tests.numbered_videos import numbered, write_numbered
from tests.report.browser import BOTH, LAPTOP, PHONE, boxes, frame_displayed, is_uncovered, rectangles, settle, word


@pytest.fixture(scope="module")
def three_files(clip, tracked, tmp_path_factory):
    """The clip without tracks, with tracks, and with two sentences that both have evidence."""
    path = tmp_path_factory.mktemp("page") / "page.html"
    second = clip.segments[1]
    first = replace(second, start=0, end=2, times=tuple(time - 2 for time in second.times), groundings=())
    write_page([clip, tracked, replace(clip, segments=(first, second))], path)
    return path


@pytest.fixture
def show(tab, tmp_path, three_files):
    """Open a page, by default the three files, and check afterwards that it raised no error and fetched nothing."""

    def run(*descriptions, size=LAPTOP, **more):
        if descriptions:
            write_page(descriptions, tmp_path / "page.html", **more)
        tab.mouse.move(0, 0)
        tab.set_viewport_size({"width": size[0], "height": size[1]})
        tab.goto((tmp_path / "page.html" if descriptions else three_files).as_uri())
        return tab

    tab.problems.clear()
    yield run
    assert tab.problems == []


@pytest.mark.parametrize(("size", "actions"), [(LAPTOP, ("hover", "click")), (PHONE, ("focus", "tap"))])
def test_a_word_goes_to_its_box_on_its_frame(show, size, actions):
    page = show(size=size)
    words = (("ball", 37, [48, 6, 72, 24]), ("dog", 25, [8, 12, 40, 36]))
    for action, (text, frame, box) in zip(actions, words, strict=True):
        getattr(word(page, 1, text), action)()
        assert (frame_displayed(page), boxes(page), boxes(page, kind=".box")) == (frame, [box], [box])
        assert page.inner_text(".selection .lit .label") == text
    getattr(word(page, 2, "ball"), actions[1])()
    assert (frame_displayed(page, 2), boxes(page, 2)) == (37, [[48, 6, 72, 24]])
    assert page.locator(".track.lit b").all_inner_texts() == page.locator(".tag.lit b").all_inner_texts() == ["ball"]


def test_boxes_follow_the_playing_video_and_its_sentence_is_lit(show):
    page = show()
    page.evaluate(
        """() => {
            const article = document.querySelector("#file-2"), video = article.querySelector("video");
            const box = article.querySelector(".box");
            window.seen = [];
            const look = (_, frame) => {
                const time = frame.mediaTime;
                requestAnimationFrame(() => video.paused || seen.push([
                    Math.round(time * 10), box.hidden ? null : Math.round(parseFloat(box.style.left) * 0.8),
                    article.querySelector(".paragraph .current")?.textContent ?? null,
                    article.querySelector(".segment.current")?.id ?? null,
                ]));
                video.requestVideoFrameCallback(look);
            };
            video.addEventListener("playing", () => video.requestVideoFrameCallback(look), { once: true });
            video.defaultPlaybackRate = video.playbackRate = 3;
        }"""
    )
    page.click("#file-2 .play")
    page.locator("#file-2:has([aria-label=Play]) time", has_text="0:04.0").wait_for()
    seen = page.evaluate("seen")
    assert page.eval_on_selector("#file-2 video", "(video) => video.played.start(0)") < 0.1
    assert seen[-1][0] >= 20
    for number, left, sentence, segment in seen:
        assert left == (None if number < 20 or 30 <= number <= 32 else number - 17)
        first, second = ["Nothing happens.", "file-2-1"], ["A dog chases a ball.", "file-2-2"]
        assert [sentence, segment] == (first if number < 15 else [None, None] if number < 20 else second)


@BOTH
def test_the_timeline_shows_when_each_thing_holds_and_seeks(show, size):
    page = show(size=size)
    lane = page.locator("#file-2 .track .lane").first
    lane.scroll_into_view_if_needed()
    left, _, right, _ = rectangles(page, "#file-2 .scrubber")[0]
    spans = [
        [round(4 * (part[side] - left) / (right - left), 1) for side in (0, 2)] for part in rectangles(page, ".track i")
    ]
    assert spans == [[2, 3], [3.3, 4], [2, 4], [2, 3], [3.5, 4], [3.5, 4]]
    assert page.locator(".name").all_inner_texts() == [
        "dog #1",
        "brown",
        "move right",
        "move toward ball #2",
        "ball #2",
    ]
    getattr(lane, "tap" if size == PHONE else "click")(position={"x": (right - left) * 2.85 / 4, "y": 10})
    assert (frame_displayed(page, 2), boxes(page, 2)) == (28, [[11, 12, 43, 36]])
    page.focus("#file-2 .scrubber")
    for frame, displayed in ((29, [[12, 12, 44, 36]]), (30, [])):
        page.keyboard.press("ArrowRight")
        assert (frame_displayed(page, 2), boxes(page, 2)) == (frame, displayed)
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    assert (frame_displayed(page, 2), boxes(page, 2)) == (37, [[48, 6, 72, 24]])
    page.tap("#file-2 .scrubber", position={"x": (right - left) * 0.55 / 4, "y": 18})
    assert frame_displayed(page, 2) == 5


@pytest.mark.parametrize(("size", "mouse"), [(LAPTOP, (900, 400)), (PHONE, (90, 420))])
def test_tab_lights_each_words_own_box_in_the_window_wherever_the_mouse_rests(show, size, mouse):
    page = show(size=size)
    page.mouse.move(*mouse)
    # Whatever scrolls under the mouse is a word.
    page.add_style_tag(content=".label::after { content: ''; position: absolute; inset: 0 }")
    page.add_style_tag(content=".word { position: relative; z-index: 1 }")
    visited = []
    name = "(part = document.querySelector('.word:focus')) && `${part.closest('article').id.at(-1)} ${part.innerText}`"
    for key, last in (("Tab", "2 ball"), ("Shift+Tab", "1 ball")):
        while visited[-1:] != [last]:
            page.keyboard.press(key)
            if focused := page.evaluate(name):
                visited.append(focused)
                file, text = focused.split()
                settle(page)
                assert page.locator(".tag.lit b").all_inner_texts() == [text]
                [(_, top, _, bottom)] = rectangles(page, f"#file-{file} .box.lit")
                assert 0 <= top < bottom <= size[1]
                assert is_uncovered(word(page, file, text))
    assert visited == ["1 dog", "1 ball", "2 dog", "2 ball", "2 dog", "1 ball"]


@BOTH
def test_labels_do_not_hide_each_other(show, clip, size):
    places = [(0, 0, 80, 48)] * 3 + [(30, 20, 50, 40), (31, 21, 49, 39), (30, 22, 36, 30)] + [(76, 44, 80, 48)] * 3
    words = tuple(f"skateboarder{number}" for number in range(len(places)))
    groundings = tuple(Grounding(words[n], n, 1, box, 0.5) for n, box in enumerate(places))
    page = show(replace(clip, segments=(SegmentDescription(0, 2, " ".join(words), words, groundings),)), size=size)
    labels, [(left, top, right, bottom)] = rectangles(page, ".tag"), rectangles(page, ".stage")
    assert len(labels) == len(places)
    assert all(left - 1 <= x1 and top - 1 <= y1 and x2 <= right + 1 and y2 <= bottom + 1 for x1, y1, x2, y2 in labels)
    for a, b in combinations(labels, 2):
        assert min(a[2], b[2]) - max(a[0], b[0]) < 1 or min(a[3], b[3]) - max(a[1], b[1]) < 1


@BOTH
def test_the_arrow_keys_act_on_what_is_in_the_window_and_do_not_scroll(show, size):
    page = show(size=size)
    page.locator("#file-1-2 .frame").nth(4).click()
    page.keyboard.press("ArrowLeft")
    assert (frame_displayed(page), page.get_attribute("#file-1-2 figure:visible", "data-time")) == (27, "2.7")
    for segment, frame in (("#file-3-1", 13), ("#file-3-2", 27)):  # Another file; then another segment of one file.
        page.eval_on_selector(f"{segment} .strip", "(strip) => scrollBy(0, strip.getBoundingClientRect().top - 40)")
        place = page.evaluate("scrollY")
        page.keyboard.press("ArrowRight")
        assert (frame_displayed(page, 3), frame_displayed(page, 1), page.evaluate("scrollY")) == (frame, 27, place)
        page.eval_on_selector(f"{segment} .frame[aria-pressed=true]", "(part) => part.focus({preventScroll: true})")


def test_a_clicked_frame_stays_when_the_mouse_crosses_its_neighbour_or_a_word(show):
    page = show()
    frames = page.locator("#file-1-2 .frame")
    frames.nth(4).click()
    frames.nth(5).hover()
    assert frame_displayed(page) == 29
    word(page, 1, "ball").hover()
    assert frame_displayed(page) == 37
    page.mouse.move(5, 5)
    assert (frame_displayed(page), boxes(page, kind=".box")) == (29, [])
    word(page, 1, "dog").click()
    page.keyboard.press("Escape")
    assert (frame_displayed(page), page.locator(".lit").count()) == (25, 0)


def test_on_a_phone_all_text_can_be_read_and_nothing_needs_a_hover(show, clip):
    names = [f"long object name {number}" for number in range(6)]
    graph = SceneGraph([SceneObject(name, box=(0, 0, 40, 24)) for name in names], [Relation(0, "near", 1)])
    crowded = replace(clip.segments[1], graphs=(WeightedGraph(graph, (1 / 60,) * 6, None, (0.1,)),) * 10)
    page = show(replace(clip, segments=(crowded,)), size=PHONE)
    smallest = page.evaluate(
        """Math.min(...[...document.querySelectorAll("article *:not(sub)")]
            .filter((part) => part.checkVisibility() && [...part.childNodes].some((child) => child.data?.trim()))
            .map((part) => parseFloat(getComputedStyle(part).fontSize) * (part.getScreenCTM?.().a ?? 1)))"""
    )
    assert smallest >= 12
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE[0]
    assert (page.inner_text(".more"), page.locator(".concept.objects:visible").count()) == ("+3", 3)
    page.tap(".more")
    assert page.locator(".concept.objects:visible").all_inner_texts() == [f"{name} 17%" for name in names]
    page.press(".more", "Enter")
    assert page.locator(".concept.objects:visible").count() == 3
    page.locator("figure:visible button").first.tap()
    assert (page.inner_text("figure:visible output"), boxes(page, kind=".region")) == (
        f"{names[0]}: 1.7%",
        [[0, 0, 40, 24]],
    )
    assert is_uncovered(page.locator(".stage"))
    page.keyboard.press("ArrowDown")
    assert page.inner_text("figure:visible output") == f"{names[1]}: 1.7%"


def test_the_evidence(show, clip):
    page = show(replace(clip, segments=clip.segments * 2), title="Results", scores={"CIDEr": 61.234, "Videos": 3})
    assert page.locator(".scores dd").all_inner_texts() == ["61.2", "3"]
    assert (page.inner_text(".references li"), page.locator(".evidence:visible").count()) == ("A terrier plays.", 0)
    page.click(".expand")
    segment = page.locator("#file-1-2")
    assert segment.locator(".kept li").all_inner_texts() == ["dog 90%", "brown 100%", "dog chase lamp 80%"]
    assert segment.locator(".concepts .dropped li").all_inner_texts() == ["lamp 10%", "lamp near dog 20%"]
    assert segment.locator("figure:visible .dropped button").all_inner_texts() == ["lamp", "near"]
    graph, regions = rectangles(page, '#file-1-2 .selection [data-word="1"] .bar span')
    assert (regions[3] - regions[1]) / (graph[3] - graph[1]) == pytest.approx(3, abs=0.05)
    segment.locator("figure:visible .objects.dropped button").hover()
    assert (frame_displayed(page), boxes(page, kind=".region")) == (25, [[0, 0, 20, 24]])


def test_without_a_video_that_plays_the_words_and_the_tracks_still_work(show, clip, tracked, tmp_path):
    (tmp_path / "v_broken").write_bytes(b"no longer a video")
    in_memory = replace(tracked, file="<frames>", media=open_media([numbered(n) for n in range(40)], fps=10))
    gone, broken = replace(tracked, file="v_gone"), replace(clip, file=str(tmp_path / "v_broken"))
    page = show(in_memory, tracked, tracked, gone, broken, Description("empty", 0, 0, ()), video_seconds=8)
    page.eval_on_selector("#file-2 video", "(video) => video.scrollIntoView()")
    frame_displayed(page, 2)
    page.eval_on_selector("#file-2 video", "(video) => { video.src = URL.createObjectURL(new Blob(['no codec'])) }")
    page.wait_for_selector("#file-2 .unplayable")
    for file in range(1, 6):
        word(page, file, "dog").click()
        assert boxes(page, file) == [[8, 12, 40, 36]]
        assert page.is_visible(f"#file-{file} .blank") == (file > 3)
        assert file > 3 or frame_displayed(page, file) == 25
    assert page.locator(".play").count() == 1
    page.locator("#file-3 button.name").last.click()
    assert (frame_displayed(page, 3), boxes(page, 3)) == (37, [[48, 6, 72, 24]])


def test_a_long_timeline_scrolls_to_the_chosen_object_and_sound_can_be_muted(show, tracked, tmp_path):
    dog, ball = tracked.graph.objects
    graph = replace(tracked.graph, objects=(dog, ball, *(replace(dog, id=number) for number in range(3, 15))))
    first, second = tracked.segments
    tracked = replace(tracked, segments=(first, replace(second, groundings=(replace(second.groundings[0], id=14),))))
    page = show(replace(tracked, file=str(write_numbered(tmp_path / "a.mp4", 40, sound=4)), graph=graph))
    assert page.locator(".fact:visible").count() == 0
    word(page, 1, "dog").click()
    assert page.locator(".fact:visible").all_inner_texts() == ["brown", "move right"]
    assert is_uncovered(page.locator(".track.lit"))
    assert frame_displayed(page) == 25
    page.click(".mute")
    page.keyboard.press("k")
    page.wait_for_selector(".controls time:not(:text('0:02.5'))")
    assert page.eval_on_selector("video", "(video) => [video.muted, video.webkitAudioDecodedByteCount > 0]") == [1, 1]


def test_a_photo_is_stretched_to_the_described_size_and_has_no_player(show, tmp_path):
    Image.new("RGB", (50, 50), "red").save(tmp_path / "a.png")
    red = SegmentDescription(0, 0, "A wall.", groundings=(Grounding("wall", 1, 0, (8, 4, 40, 16), 0.5),))
    page = show(Description(str(tmp_path / "a.png"), 80, 20, (red,)), size=PHONE)
    [(left, top, right, bottom)] = rectangles(page, ".stage img")
    assert (right - left) / (bottom - top) == pytest.approx(4, abs=0.01)
    page.tap(".tag")
    assert (boxes(page), page.inner_text(".word.lit")) == ([[8, 4, 40, 16]], "wall")
    assert page.locator(".controls, video, .frame:visible").count() == 0


def test_the_grounders_words_are_found_or_not_and_a_plural_has_a_box_for_each_member(show, doubted, clip):
    page = show(doubted)
    assert page.locator("article h3").all_text_contents() == ["Found", "Not found"]
    assert page.locator(".verdicts li").all_inner_texts() == ["Two dogs 0.90", "giraffe 0.02"]
    assert (page.inner_text(".absent"), page.locator("details").count()) == ("giraffe", 0)
    page.hover(".absent")
    assert page.locator(".box.lit").count() == 0 and page.locator(".tag").all_inner_texts() == ["dogs ×2 0.90"]
    page.click(".found")
    assert boxes(page, kind=".lit .member") == [[8, 12, 24, 36], [48, 16, 72, 40]]
    assert "probability" in page.inner_text("footer") and "share" not in page.inner_text("footer")
    assert "probability" not in show().inner_text("footer")


def test_markup_stays_text(show):
    markup = "</title></script>\"'><em id=made>{{7*7}}&amp;<!--"
    graph = SceneGraph((SceneObject(markup, attributes=(markup,)),) * 5, (Relation(0, markup, 1),))
    weighted = WeightedGraph(graph, (0.2,) * 5, (0.2,) * 5, (1.0,))
    track, spans, name = (TrackPoint(0, (0, 0, 5, 5)),), ((0, 1),), markup.replace("/", "")
    grounding = Grounding(markup, 0, 0, (0, 0, 5, 5), 1, id=1, track=track)
    segment = SegmentDescription(0, 1, markup, (markup,), (grounding,), (markup,), (0,), ((0.5, 0.5),), (weighted,))
    item = TrackedObject(1, markup, 1, track, spans, (TimedLabel(markup, spans),))
    video = VideoGraph(name, 10, 10, (item,), (TimedRelation(1, markup, 1, spans),))
    page = show(Description(name, 10, 10, (segment, segment), graph=video), title=markup, scores={markup: markup})
    page.focus(".node button")
    assert page.locator("em").count() == 0
    assert (page.title(), page.text_content("h2"), page.text_content("output")) == (markup, name, f"{markup}: 20.0%")
    parts = ("h1", "dt", "dd", ".paragraph a", ".sentence", ".references li", ".label", ".node button")
    for part in (*parts, ".tag b", ".name b", ".fact .name"):
        assert page.text_content(part) == markup
