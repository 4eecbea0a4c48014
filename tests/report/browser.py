"""Reading what a page displays in the browser."""

import pytest

LAPTOP, PHONE = (1366, 768), (390, 720)
BOTH = pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
# The number in the bars of a video's or an image's picture.
NUMBER = """(picture) => {
    const pen = new OffscreenCanvas(80, 48).getContext("2d");
    pen.drawImage(picture, 0, 0, 80, 48);
    const row = pen.getImageData(0, 36, 80, 1).data;
    return [...Array(10).keys()].reduce((sum, bit) => sum + ((row[4 * (8 * bit + 4)] > 128) << bit), 0);
}"""


def frame_displayed(page, file=1):
    """The number on the picture that a reader sees, once the video has finished seeking."""
    return page.eval_on_selector(
        f"#file-{file}",
        f"""async (article) => {{
            const video = () => article.querySelector("video"), still = article.querySelector(".stage img");
            const pause = (done) => setTimeout(done, 10);
            while (video() && (video().seeking || !article.matches(".ready"))) await new Promise(pause);
            if (!video()) await still.decode();
            return ({NUMBER})(video() ?? still);
        }}""",
    )


def rectangles(page, selector):
    script = """(parts) => parts.filter((part) => part.checkVisibility({visibilityProperty: true}))
        .map((part) => part.getBoundingClientRect()).map((r) => [r.left, r.top, r.right, r.bottom])"""
    return page.eval_on_selector_all(selector, script)


def boxes(page, file=1, kind=".box.lit"):
    """The displayed boxes, in the clip's pixels, as the browser has laid them out."""
    [(left, top, right, _)] = rectangles(page, f"#file-{file} .stage")
    return [
        [round((edge - origin) * 80 / (right - left)) for edge, origin in zip(box, (left, top) * 2, strict=True)]
        for box in rectangles(page, f"#file-{file} {kind}")
    ]


def word(page, file, text):
    return page.locator(f"#file-{file} .word", has_text=text)


def settle(page):
    """Let the browser send the pointer events that follow a scroll."""
    page.evaluate("new Promise((done) => setTimeout(() => requestAnimationFrame(done), 120))")


def is_uncovered(locator):
    script = """(part) => { const { left, top, width, height } = part.getBoundingClientRect();
        return [2, height - 2].every((y) => part.contains(document.elementFromPoint(left + width / 2, top + y))) }"""
    return locator.evaluate(script)
