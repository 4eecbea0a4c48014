"""The scene graph of a photo, or of a video's frame."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from PIL import Image

from graph_builders.frames import Detector, load_detector
from graph_builders.scene_graph import SceneGraph, SceneObject
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe
from rgl.core.runs import open_run
from rgl.data.features import load_head, video_features
from rgl.data.media import frames_at, probe


class SceneGraphDetector:
    """The detector and the relation head of a run, loaded once for any number of files.

    Args:
        run: A run of any stage that was trained on photos, videos or triplets. By default, the bundled model.
        device: Where the detector runs: by default a GPU, if there is one.
    """

    def __init__(self, run: str | Path | None = None, device: str | None = None) -> None:
        folder = open_run(run)
        self._recipe = Recipe.load(folder)
        if self._recipe.detector is None:
            made = "captions alone" if self._recipe.kind == "captions" else "released features"
            raise InputError(f"{folder}: was trained on {made}, so it has no detector; give another run as the model")
        self._settings, self._device = self._recipe.detector, device
        self._head = load_head(folder)

    @cached_property
    def detector(self) -> Detector:
        """The region detector. It loads on first use, so that a wrong path is refused at once."""
        return load_detector(self._settings, self._recipe.classes, device=self._device)

    def __call__(self, source: str | Path | Image.Image, time: float | None = None) -> SceneGraph:
        """The graph of an image, a photo's file, or a video's frame at `time` seconds, with boxes in its pixels."""
        image = source if isinstance(source, Image.Image) else read_frame(Path(source), time)[0]
        graph = video_features([self.detector.detect([image])], self._recipe, self._head).frame_graphs[0][0]
        return replace(graph, objects=tuple(_in_pixels(item, image) for item in graph.objects))


def detect(source: str | Path | Image.Image, model: str | Path | None = None, time: float | None = None) -> SceneGraph:
    """The scene graph of a photo, or of a video's frame, with boxes in its pixels.

    Args:
        source: A file, or an image.
        model: A run. By default, the bundled model.
        time: In a video, the frame's time in seconds. By default, the middle.
    """
    return SceneGraphDetector(model)(source, time)


def read_frame(path: Path, time: float | None = None) -> tuple[Image.Image, float | None]:
    """A photo, with no time; or a video's frame and its time, by default the middle."""
    media = probe(path)
    if media.is_photo:
        time = None
    elif time is None:
        time = media.duration / 2
    elif not 0 <= time <= media.duration:
        raise InputError(f"{path}: has no frame at {time:g} s; give a time from 0 to {media.duration:g}")
    [image] = frames_at(path, [time or 0.0])
    return image, time


def _in_pixels(item: SceneObject, image: Image.Image) -> SceneObject:
    assert item.box is not None
    x1, y1, x2, y2 = (round(side * size, 1) for side, size in zip(item.box, image.size * 2, strict=True))
    return replace(item, box=(x1, y1, x2, y2))
