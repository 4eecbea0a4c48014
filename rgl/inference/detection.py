"""The scene graph of a photo, or of a video's frame."""

from dataclasses import replace
from pathlib import Path

from PIL import Image

from graph_builders.devices import choose_device
from graph_builders.frames import Detector
from graph_builders.scene_graph import SceneGraph, SceneObject
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe
from rgl.core.runs import open_run
from rgl.data.extractor import Networks, RegionExtractor
from rgl.data.features import load_head, video_features
from rgl.data.media import Source, files_in, open_media


class SceneGraphDetector:
    """The detector and the relation head of a run, loaded once for any number of files.

    Args:
        run: A run of any stage that was trained on photos, videos or triplets. By default, the bundled model.
        device: Where the detector runs. By default, the machine's accelerator or the CPU.
        precision: The detector's: `float32` or `bfloat16`. By default, bfloat16 where the hardware has it.
        detector: The detector that the run was trained with, if it is already made or has no registered name.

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
    ) -> None:
        folder = open_run(run)
        # A frame graph needs no frame features, so the frame encoder is not loaded.
        self._recipe = Recipe.load(folder).model_copy(update={"frame_encoder": None, "frame_encoder_fingerprint": ""})
        networks = Networks(detector, device=str(choose_device(device)), precision=precision)
        self._extractor, self._head = RegionExtractor.of_run(folder, self._recipe, networks), load_head(folder)

    @property
    def detector(self) -> Detector:
        """The region detector. It loads on first use, so that a wrong path is refused at once."""
        return self._extractor.detector

    @detector.setter
    def detector(self, detector: Detector) -> None:
        self._extractor.detector = detector

    def __call__(self, source: Source, time: float | None = None, *, fps: float = 1.0) -> SceneGraph:
        """Find the objects, attributes and relations of a photo, or of one frame of a video.

        Args:
            source: Any source that a `Describer` takes.
            time: In a video, the frame's time in seconds. By default, the middle.
            fps: The frame rate of frames in a list or an array.

        Returns:
            The graph, with boxes in the source's pixels.
        """
        image, _ = read_frame(source, time, fps)
        graph = video_features([self._extractor([image])], self._recipe, self._head).frame_graphs[0][0]
        return replace(graph, objects=tuple(_in_pixels(item, image) for item in graph.objects))


def detect(
    source: Source,
    model: str | Path | None = None,
    time: float | None = None,
    *,
    fps: float = 1.0,
    device: str | None = None,
    precision: str | None = None,
) -> SceneGraph | dict[str, SceneGraph]:
    """Find the scene graph of a photo, of one frame of a video, or of each photo and video under a folder.

    Args:
        source: Any source that a `Describer` takes, or a folder.
        model: A run. By default, the bundled model.
        time: In a video, the frame's time in seconds. By default, the middle.
        fps: The frame rate of frames in a list or an array.
        device: Where the detector runs. By default, the machine's accelerator or the CPU.
        precision: The detector's: `float32` or `bfloat16`. By default, bfloat16 where the hardware has it.

    Returns:
        The graph, with boxes in the source's pixels; for a folder, each file's graph by its path.

    Example:
        >>> from PIL import Image
        >>> from rgl.inference import detect
        >>> Image.radial_gradient("L").save("photo.png")
        >>> list(detect("."))
        ['photo.png']
    """
    detector = SceneGraphDetector(model, device, precision=precision)
    if files := files_in(source):
        return {str(file): detector(file, time) for file in files}
    return detector(source, time, fps=fps)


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
