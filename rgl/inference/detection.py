"""The scene graph of a photo, or of a video's frame; or, with tracking, of a whole video."""

from dataclasses import replace
from pathlib import Path

from PIL import Image

from graph_builders.devices import choose_device
from graph_builders.frames import Detector
from graph_builders.scene_graph import SceneGraph, SceneObject
from rgl.core.errors import InputError
from rgl.core.runs import open_run
from rgl.data.extractor import Networks
from rgl.inference.frame_graphs import PretrainedGraphs, RunGraphs
from rgl.inference.shots import KEY_INTERVAL, check_interval
from rgl.inference.tracking.old.tracker import Tracker
from rgl.inference.video_graph import VideoGraph
from rgl.media import Source, files_in, is_path, open_media


class SceneGraphDetector:
    """Finds frame graphs, with networks that are loaded once for any number of files.

    Args:
        run: A run of any stage that was trained on photos, videos or triplets, or `bundled`. By default, the graphs
            are those of the pretrained `FrameVocabulary`.
        device: Where the networks run. By default, the machine's accelerator or the CPU.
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
        run: str | Path | None = None,
        device: str | None = None,
        *,
        precision: str | None = None,
        detector: Detector | None = None,
        cache: str | Path | None = None,
    ) -> None:
        networks = Networks(detector, None, Path(cache) if cache else None, str(choose_device(device)), precision)
        self._builder = (PretrainedGraphs if run is None else RunGraphs)(open_run(run), networks)

    @property
    def detector(self) -> Detector:
        """The region detector. It loads on first use, so that a wrong path is refused at once."""
        return self._builder.extractor.detector

    @detector.setter
    def detector(self, detector: Detector) -> None:
        self._builder.extractor.detector = detector

    def __call__(self, source: Source, time: float | None = None, *, fps: float = 1.0) -> SceneGraph:
        """Find the objects, attributes and relations of a photo, or of one frame of a video.

        Args:
            source: Any source that a `Describer` takes.
            time: In a video, the frame's time in seconds. By default, the middle.
            fps: The frame rate of frames in a list or an array.

        Returns:
            The graph, with boxes in the source's pixels. A whole-frame concept, such as a place or a genre, is an
            object whose `region` is None and whose box is the frame.
        """
        image, _ = read_frame(source, time, fps)
        (graph,) = self._builder.graphs(self._builder.detect([image]))
        return replace(graph, objects=tuple(_in_pixels(item, image) for item in graph.objects))

    def track(self, source: Source, *, fps: float = 1.0, key_interval: float = KEY_INTERVAL) -> VideoGraph:
        """Follow a video's objects, and find their attributes, relations and motion, each with its spans of time.

        Args:
            source: Any source that a `Describer` takes. A photo is tracked as a video of one frame.
            fps: The frame rate of frames in a list or an array.
            key_interval: The seconds between the frames that the detector sees.

        Returns:
            One graph for the whole video, with boxes in the source's pixels. It has no whole-frame concepts.
        """
        check_interval(key_interval)
        media = open_media(source, fps)
        duration = media.info.duration  # A bad file is refused before the detector is loaded.
        tracker = Tracker(media, self._builder, self._builder.graphs, key_interval)
        tracker.add(0.0, duration)
        return tracker.finish(keep_media=not is_path(source))[0]


def detect(
    source: Source,
    model: str | Path | None = None,
    time: float | None = None,
    *,
    fps: float = 1.0,
    device: str | None = None,
    precision: str | None = None,
    track: bool = False,
    key_interval: float = KEY_INTERVAL,
) -> SceneGraph | VideoGraph | dict[str, SceneGraph | VideoGraph]:
    """Find the scene graph of a photo, of one frame of a video, or of each photo and video under a folder.

    Args:
        source: Any source that a `Describer` takes, or a folder.
        model: A run, `bundled` or `bundled-video`. By default, the pretrained `FrameVocabulary` makes the graphs.
        time: In a video, the frame's time in seconds. By default, the middle.
        fps: The frame rate of frames in a list or an array.
        device: Where the networks run. By default, the machine's accelerator or the CPU.
        precision: The networks': `float32`, `bfloat16` or `int8`. By default, bfloat16 where the hardware has it.
        track: Whether to follow the objects through the whole video, instead of looking at one frame.
        key_interval: With `track`, the seconds between the frames that the detector sees.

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
    if track and time is not None:
        raise InputError("a time names one frame, and tracking covers the whole video; give only one of them")
    detector = SceneGraphDetector(model, device, precision=precision)

    def graph_of(own: Source) -> SceneGraph | VideoGraph:
        return detector.track(own, fps=fps, key_interval=key_interval) if track else detector(own, time, fps=fps)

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


def _in_pixels(item: SceneObject, image: Image.Image) -> SceneObject:
    assert item.box is not None
    x1, y1, x2, y2 = (round(side * size, 1) for side, size in zip(item.box, image.size * 2, strict=True))
    return replace(item, box=(x1, y1, x2, y2))
