"""The scene graph of a photo, or of a video's frame; or, with tracking, of a whole video."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from graph_builders.checksums import fingerprint
from graph_builders.devices import choose_device
from graph_builders.frames import Detector
from graph_builders.scene_graph import SceneGraph, SceneObject
from rgl.core.errors import InputError
from rgl.core.files import read_text
from rgl.data.extractor import Networks
from rgl.inference.checker import Checker
from rgl.inference.frame_graphs import GivenObjects, TripletRanker, choose_graph_builder
from rgl.inference.graph_builder import GraphBuilder
from rgl.inference.loading import identity
from rgl.inference.shots import KEY_INTERVAL, check_interval
from rgl.inference.tracking.sam2_tracker import Sam2Tracker
from rgl.inference.video_graph import VideoGraph
from rgl.media import Source, files_in, open_media

WordSource = str | Path | Sequence[str] | None


class SceneGraphDetector:
    """Finds frame graphs, with networks that are loaded once for any number of files.

    Args:
        run: A run of any stage that was trained on photos, videos or triplets, `bundled`, or a `GraphBuilder` or its
            registered name. By default, the graphs are those of the pretrained `SceneGraphGenerator`.
        device: Where the networks run. By default, the machine's accelerator or the CPU.
        classes: Without a run, the only names that objects may get, or a file with one a line.
        predicates: The same for relations.
        precision: The networks': `float32`, `bfloat16` or `int8`. By default, bfloat16 where the hardware has it.
        detector: The detector that the run was trained with, if it is already made or has no registered name.
        cache: A folder that keeps the networks' output for each frame, so that a second pass is quick.

    Example:
        >>> import numpy as np
        >>> from rgl.inference import SceneGraphDetector
        >>> detector = SceneGraphDetector(device="cpu")
        >>> graph = detector(np.zeros((48, 64, 3), np.uint8))
        >>> all(item.box[2] <= 64 for item in graph.objects)
        True
    """

    def __init__(
        self,
        run: str | Path | GraphBuilder | None = None,
        device: str | None = None,
        *,
        classes: WordSource = None,
        predicates: WordSource = None,
        precision: str | None = None,
        detector: Detector | None = None,
        cache: str | Path | None = None,
    ) -> None:
        networks = Networks(detector, None, Path(cache) if cache else None, str(choose_device(device)), precision)
        self._words = _read_words(classes, "classes"), _read_words(predicates, "predicates")
        self._builder = choose_graph_builder(run, networks, *self._words)
        self._checker, self._tracker, self._parts = Checker(networks), Sam2Tracker(networks), (run, detector)

    @cached_property
    def fingerprint(self) -> str:
        """Names the parts and the settings that decide a result, so that a job knows what it may reuse."""
        return fingerprint(self._checker.fingerprint, list(map(identity, self._parts)), self._words)

    def __call__(
        self,
        source: Source,
        time: float | None = None,
        *,
        fps: float = 1.0,
        top: int | None = None,
        boxes: ArrayLike | None = None,
        labels: Sequence[str] | None = None,
    ) -> SceneGraph:
        """Find the objects, attributes and relations of a photo, or of one frame of a video.

        Args:
            source: Any source that a `Describer` takes.
            time: In a video, the frame's time in seconds. By default, the middle.
            fps: The frame rate of frames in a list or an array.
            top: Give so many triplets, best first and with no threshold, and the objects that they need. A pair of
                objects may then have several predicates, and a box several names.
            boxes: With `top`, the objects to relate, as [K, 4] (x1, y1, x2, y2) in the source's pixels. The graph has
                them all, in this order.
            labels: The boxes' labels. By default, each box gets its likeliest.

        Returns:
            The graph, with boxes in the source's pixels. A whole-frame concept, such as a place or a genre, is an
            object whose `region` is None and whose box is the frame.
        """
        image, _ = read_frame(source, time, fps)
        if top is None and boxes is None and labels is None:
            (graph,) = self._builder.build([image])
        elif top is None or top < 1:
            raise InputError(f"the number of triplets, `top`, is {top}; give 1 or more")
        elif not isinstance(self._builder, TripletRanker):
            raise InputError("this graph builder ranks no triplets; give a relations run, or no model")
        elif boxes is None and labels is None:
            graph = self._builder.triplets(image, top, None)
        else:
            pixels = _checked_boxes(boxes, labels)
            given = GivenObjects(pixels / (image.size * 2), labels)
            graph = self._builder.triplets(image, top, given) if len(pixels) else SceneGraph()
            objects = (replace(item, box=tuple(box)) for item, box in zip(graph.objects, pixels.tolist(), strict=True))
            return replace(graph, objects=tuple(objects))
        return replace(graph, objects=tuple(_in_pixels(item, image) for item in graph.objects))

    def track(
        self, source: Source, *, fps: float = 1.0, key_interval: float = KEY_INTERVAL, masks: bool = False
    ) -> VideoGraph:
        """Follow a video's objects, and find their attributes, relations and motion, each with its spans of time.

        Args:
            source: Any source that a `Describer` takes. A photo is tracked as a video of one frame.
            fps: The frame rate of frames in a list or an array.
            key_interval: The seconds between the frames that the detector sees.
            masks: Whether each entry of a track has the object's mask.

        Returns:
            One graph for the whole video, with boxes in the source's pixels. It has no whole-frame concepts.
        """
        check_interval(key_interval)
        media = open_media(source, fps)
        grounder = self._checker.grounder  # It is never loaded, as there is no sentence.
        return self._tracker.track(media, (), grounder, self._builder, key_interval=key_interval, masks=masks)[1]


def detect(
    source: Source,
    model: str | Path | GraphBuilder | None = None,
    time: float | None = None,
    *,
    classes: WordSource = None,
    predicates: WordSource = None,
    top: int | None = None,
    fps: float = 1.0,
    device: str | None = None,
    precision: str | None = None,
    track: bool = False,
    key_interval: float = KEY_INTERVAL,
    masks: bool = False,
) -> SceneGraph | VideoGraph | dict[str, SceneGraph | VideoGraph]:
    """Find the scene graph of a photo, of one frame of a video, or of each photo and video under a folder.

    Args:
        source: Any source that a `Describer` takes, or a folder.
        model: As the `run` of a `SceneGraphDetector`.
        time: In a video, the frame's time in seconds. By default, the middle.
        classes: Without a model, the only names that objects may get, or a file with one a line.
        predicates: The same for relations.
        top: Give so many triplets of a frame, best first and with no threshold, and the objects that they need.
        fps: The frame rate of frames in a list or an array.
        device: Where the networks run. By default, the machine's accelerator or the CPU.
        precision: The networks': `float32`, `bfloat16` or `int8`. By default, bfloat16 where the hardware has it.
        track: Whether to follow the objects through the whole video, instead of looking at one frame.
        key_interval: With `track`, the seconds between the frames that the detector sees.
        masks: Whether each entry of a track has the object's mask. It implies `track`.

    Returns:
        The graph, with boxes in the source's pixels; for a folder, each file's graph by its path. With `track`, a
        graph is a `VideoGraph`.

    Example:
        >>> from PIL import Image
        >>> from rgl.inference import detect
        >>> Image.radial_gradient("L").save("photo.png")
        >>> list(detect("."))
        ['photo.png']
    """
    track = track or masks
    if track and time is not None:
        raise InputError("a time names one frame, and tracking covers the whole video; give only one of them")
    if track and top is not None:
        raise InputError("unpruned triplets are those of one frame, and tracking covers the whole video; give only one")
    detector = SceneGraphDetector(model, device, classes=classes, predicates=predicates, precision=precision)

    def graph_of(file: Source) -> SceneGraph | VideoGraph:
        if track:
            return detector.track(file, fps=fps, key_interval=key_interval, masks=masks)
        return detector(file, time, fps=fps, top=top)

    return {str(file): graph_of(file) for file in files} if (files := files_in(source)) else graph_of(source)


def read_frame(source: Source, time: float | None = None, fps: float = 1.0) -> tuple[Image.Image, float | None]:
    """A photo, with no time; or a video's frame and its time, by default the middle."""
    media = open_media(source, fps)
    if (info := media.info).is_photo:
        time = None
    elif time is None:
        time = info.duration / 2
    elif not 0 <= time <= info.duration:
        raise InputError(f"{media.name}: has no frame at {time:g} s; give a time from 0 to {info.duration:g}")
    [image] = media.frames_at([time or 0.0])
    return image, time


def _read_words(given: WordSource, kind: str) -> tuple[str, ...] | None:
    if given is None:
        return None
    lines = read_text(Path(given)).splitlines() if isinstance(given, str | Path) else given
    if not (words := tuple(dict.fromkeys(" ".join(line.split()) for line in lines if line.strip()))):
        raise InputError(f"{given}: has no {kind}; give at least one, and in a file one a line")
    return words


def _checked_boxes(boxes: ArrayLike | None, labels: Sequence[str] | None) -> np.ndarray:
    pixels = np.asarray(np.nan if boxes is None else boxes, float)
    pixels = pixels if pixels.size else pixels.reshape(0, 4)
    if pixels.shape[1:] != (4,) or not np.isfinite(pixels).all() or (pixels[:, 2:] < pixels[:, :2]).any():
        raise InputError("the boxes are not rows of (x1, y1, x2, y2) with x1 ≤ x2 and y1 ≤ y2; give them so, in pixels")
    if labels is not None and (
        isinstance(labels, str) or len(labels) != len(pixels) or not all(map(str.strip, labels))
    ):
        raise InputError(f"there are {len(pixels)} boxes; give a list with a label for each, or no labels")
    return pixels


def _in_pixels(item: SceneObject, image: Image.Image) -> SceneObject:
    assert item.box is not None
    x1, y1, x2, y2 = (round(side * size, 1) for side, size in zip(item.box, image.size * 2, strict=True))
    return replace(item, box=(x1, y1, x2, y2))
