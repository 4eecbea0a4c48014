import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from graph_builders.scene_graph import Relation, SceneGraph, SceneObject
from rgl.inference.description import Absence, Description, Grounding, SegmentDescription, WeightedGraph
from rgl.inference.masks import Mask
from rgl.inference.video_graph import TimedLabel, TimedRelation, TrackedObject, TrackPoint, VideoGraph
from rgl.media import sample_times
from tests.numbered_videos import write_numbered


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Four seconds of numbered frames. In the second segment the dog is on frame 25, and the ball on frame 37."""
    path = write_numbered(tmp_path_factory.mktemp("clip") / "my clip.mp4", 40)
    times = tuple(sample_times(2, 4))
    graph = SceneGraph(
        (SceneObject("dog", attributes=("brown",), box=(8, 12, 40, 36)), SceneObject("lamp", box=(0, 0, 20, 24))),
        (Relation(0, "chase", 1), Relation(1, "near", 0)),
    )
    second = SegmentDescription(
        2,
        4,
        "A dog chases a ball.",
        ("a", "dog", "chases", "a", "ball"),
        (
            Grounding("dog", 1, times[2], (8, 12, 40, 36), 0.9, 2),
            Grounding("ball", 4, times[8], (48, 6, 72, 24), 0.6, 8),
        ),
        ("A terrier plays.",),
        times,
        ((0.5, 0.5), (0.75, 0.25), (0.1, 0.9), (0.5, 0.5), (1.0, 0.0)),
        (WeightedGraph(graph, (0.09, 0.01), (0.1, 0.0), (0.08, 0.02)),) * 10,
    )
    return Description(str(path), 80, 48, (SegmentDescription(0, 1.5, "Nothing happens."), second))


@pytest.fixture(scope="session")
def tracked(clip):
    """The clip with tracks. From frame 20 the dog moves right, a pixel a frame, and it hides on frames 30 to 32."""
    frames = [number for number in range(20, 40) if not 30 <= number <= 32]
    track = tuple(TrackPoint(n / 10, (n - 17, 12, n + 15, 36), n) for n in frames)
    motion = (TimedLabel("move right", ((2, 3),)),)
    dog = TrackedObject(1, "dog", 0.9, track, ((2, 3), (3.3, 4)), (TimedLabel("brown", ((2, 4),)),), motion)
    track = tuple(TrackPoint(n / 10, (48, 6, 72, 24), n) for n in range(35, 40))
    ball = TrackedObject(2, "ball", 0.6, track, ((3.5, 4),))
    relations = (TimedRelation(1, "move toward", 2, ((3.5, 4),)),)
    graph = VideoGraph(clip.file, 80, 48, (dog, ball), relations, tuple(n / 10 for n in range(40)))
    first, second = clip.segments
    groundings = tuple(
        replace(word, id=item.id, track=item.track, phrase=f"a {word.word}")
        for word, item in zip(second.groundings, graph.objects, strict=True)
    )
    return replace(clip, segments=(first, replace(second, groundings=groundings)), graph=graph)


@pytest.fixture(scope="session")
def masked(tracked):
    """The tracks, with the left half of each box as its mask."""

    def with_mask(point):
        (x1, y1, x2, y2), pixels = point.box, np.zeros((48, 80), bool)
        pixels[y1:y2, x1 : (x1 + x2) // 2] = True
        return replace(point, mask=Mask.from_array(pixels))

    objects = tuple(replace(item, track=tuple(map(with_mask, item.track))) for item in tracked.graph.objects)
    return replace(tracked, graph=replace(tracked.graph, objects=objects))


@pytest.fixture(scope="module")  # Playwright holds an event loop open, which other modules must not meet.
def tab():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the PATH")
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    flags += ["--disable-software-rasterizer", "--disable-smooth-scrolling"]
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=program, args=flags).new_page(
            has_touch=True, reduced_motion="reduce"
        )
        page.problems = []
        page.on("pageerror", lambda error: page.problems.append(error))
        page.on("console", lambda message: page.problems.append(message.text))
        page.on(
            "request", lambda r: r.url.startswith("blob:") or r.url.endswith(".html") or page.problems.append(r.url)
        )
        yield page


@pytest.fixture(scope="session")
def doubted(tmp_path_factory):
    """A photo as the grounder sees a sentence: a plural with two members, an absent object, and no run's evidence."""
    Image.new("RGB", (80, 48), "black").save(path := tmp_path_factory.mktemp("photo") / "dogs.png")
    members = ((8, 12, 24, 36), (48, 16, 72, 40))
    dogs = Grounding("dogs", 1, 0, members[0], 0.9, phrase="Two dogs", members=members)
    sentence = "Two dogs watch a giraffe."
    absent = (Absence("giraffe", 4, 0.02),)
    segment = SegmentDescription(0, 0, sentence, tuple(sentence.split()), (dogs,), times=(0,), absent=absent)
    return Description(str(path), 80, 48, (segment,))
