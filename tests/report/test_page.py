import base64
import io
import shutil
from dataclasses import replace

import pytest
from PIL import Image

from graph_builders.scene_graph import Relation, SceneGraph, SceneObject
from rgl.inference.description import Description, Grounding, SegmentDescription, WeightedGraph
from rgl.report import write_page
from tests.numbered_videos import number_of

SECOND = "#file-1-2"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the PATH")
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=flags)


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page(has_touch=True, viewport={"width": 1200, "height": 1600})
    page.problems = []
    page.on("pageerror", lambda error: page.problems.append(error))
    page.on("console", lambda message: page.problems.append(message.text))
    page.on("request", lambda request: request.url.endswith("/page.html") or page.problems.append(request.url))
    return page


@pytest.fixture
def show(tab, tmp_path):
    """Open a page, and check afterwards that it raised no error and fetched nothing."""

    def run(*descriptions, **more):
        write_page(descriptions, tmp_path / "page.html", **more)
        tab.mouse.move(0, 0)
        tab.goto((tmp_path / "page.html").as_uri())
        return tab

    tab.problems.clear()
    yield run
    assert tab.problems == []


def frame_on_show(page):
    source = page.get_attribute(f"{SECOND} .stage img", "src")
    assert source.startswith("data:image/jpeg")
    return number_of(Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))))


def lit_box(page):
    """The lit box, in the clip's pixels, as the browser has laid it out."""
    stage, box = (page.locator(f"{SECOND} {part}").bounding_box() for part in (".stage", ".box.lit:visible"))
    x, y, scale = box["x"] - stage["x"], box["y"] - stage["y"], 80 / stage["width"]
    return [round(edge * scale) for edge in (x, y, x + box["width"], y + box["height"])]


@pytest.mark.parametrize("action", ["hover", "tap", "focus"])
def test_pointing_at_a_word_lights_its_box_on_its_frame(show, clip, action):
    page = show(clip)
    for word, frame, box in (("ball", 37, [48, 6, 72, 24]), ("dog", 25, [8, 12, 40, 36])):
        getattr(page.get_by_role("button", name=word), action)()
        assert (frame_on_show(page), lit_box(page)) == (frame, box)
        assert page.locator(".box:visible").count() == 1
        assert page.inner_text(".selection .lit .label") == word


def test_the_keyboard_alone(show, clip):
    page = show(clip)
    for _ in range(4):  # The paragraph's two sentences, then the two words.
        page.keyboard.press("Tab")
    assert frame_on_show(page) == 37
    page.keyboard.press("ArrowLeft")
    assert (frame_on_show(page), page.locator(".lit").count()) == (35, 0)
    assert page.get_attribute(f"{SECOND} figure:visible", "data-frame") == "7"


def test_the_evidence(show, clip):
    page = show(clip, title="Results", scores={"CIDEr": 61.234, "Videos": 3})
    assert page.locator(".scores dd").all_inner_texts() == ["61.2", "3"]
    assert page.inner_text(".references li") == "A terrier plays."
    assert page.locator(".kept li").all_inner_texts() == ["dog 90%", "brown 100%", "dog chase lamp 80%"]
    assert page.locator(".concepts .dropped li").all_inner_texts() == ["lamp 10%", "lamp near dog 20%"]
    assert page.locator("figure:visible .dropped text").all_text_contents() == ["lamp", "near"]
    regions, graph = (
        page.locator(f'.selection [data-word="1"] .from-{name}').bounding_box() for name in ("regions", "graph")
    )
    assert regions["height"] / graph["height"] == pytest.approx(3, abs=0.05)
    page.hover("figure:visible .objects.dropped")
    assert page.is_visible(f"{SECOND} .region")


@pytest.mark.parametrize("contents", [None, b"no longer a video"])
def test_without_pixels_the_boxes_still_work(show, clip, tmp_path, contents):
    if contents:
        (tmp_path / "v_gone").write_bytes(contents)
    page = show(replace(clip, file=str(tmp_path / "v_gone")))
    page.get_by_role("button", name="ball").hover()
    assert lit_box(page) == [48, 6, 72, 24]
    assert page.is_visible(f"{SECOND} .blank")


def test_a_photo_is_stretched_to_the_described_size_and_fits_a_phone(show, clip, tmp_path):
    Image.new("RGB", (50, 50), "red").save(tmp_path / "a.png")
    page = show(Description(str(tmp_path / "a.png"), 300, 100, (SegmentDescription(0, 0, "Red."),)), clip)
    size = page.locator("#file-1 .stage img").bounding_box()
    assert size["width"] / size["height"] == pytest.approx(3, abs=0.01)
    page.set_viewport_size({"width": 360, "height": 800})
    width = page.evaluate("document.documentElement.scrollWidth")
    page.set_viewport_size({"width": 1200, "height": 1600})
    assert width == 360


def test_markup_stays_text(show):
    markup = "</title></script>\"'><em id=made>{{7*7}}&amp;"
    graph = SceneGraph((SceneObject(markup, attributes=(markup,)),) * 5, (Relation(0, markup, 1),))
    weighted = WeightedGraph(graph, (0.2,) * 5, (0.2,) * 5, (1.0,))
    grounding = Grounding(markup, 0, 0, (0, 0, 5, 5), 1)
    segment = SegmentDescription(0, 1, markup, (markup,), (grounding,), (markup,), (0,), ((0.5, 0.5),), (weighted,))
    name = markup.replace("/", "")
    page = show(Description(name, 10, 10, (segment, segment)), title=markup, scores={markup: markup})
    assert page.locator("em").count() == 0
    assert (page.title(), page.text_content("h2")) == (markup, name)
    for part in ("h1", "dt", "dd", ".paragraph a", ".sentence", ".references li", ".label"):
        assert page.text_content(part) == markup
