"""The jobs that give one result for each photo or video: `describe` and `detect`."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rgl.core import processes
from rgl.core.errors import InputError
from rgl.core.threads import in_a_thread
from rgl.inference.description import Description, SegmentDescription
from rgl.inference.jobs.job import Job, JobTask, Saving, Work
from rgl.inference.jobs.results import DetectedFrame, FailedFile
from rgl.inference.video_graph import VideoGraph
from rgl.media import files_in

if TYPE_CHECKING:
    from PIL import Image

    from rgl.inference.describer import Describer
    from rgl.inference.detection import SceneGraphDetector

AnyPath = str | os.PathLike[str]


def describe_job(
    model: Describer,
    paths: AnyPath | Iterable[AnyPath],
    *,
    out: AnyPath | None = None,
    resume: bool = True,
    overwrite: bool = False,
    on_segment: Callable[[SegmentDescription], None] | None = None,
    **options: Any,
) -> Job[Description | FailedFile]:
    """Describe any number of files, of which a damaged one costs only its own result. This is `rgl describe`.

    Args:
        model: What `rgl.load` gave.
        paths: Photos, videos, or folders of them.
        out: A JSON Lines file that gets each result as it is done. A later job with this file does only what has
            changed or failed.
        resume: Whether to reuse the results of an earlier job with this `out`.
        overwrite: Whether to replace an `out` that RGL did not write, or that has been edited since.
        on_segment: Called with each segment as soon as its words are final.
        **options: Those of `model.describe`, such as `track=True`. A result is reused only if they are the same.

    Returns:
        The job, with a `Description` or a `FailedFile` for each file.

    Example:
        >>> import rgl
        >>> from PIL import Image
        >>> from rgl.inference import describe_job
        >>> Image.radial_gradient("L").save("photo.png")
        >>> [result.file for result in describe_job(rgl.load("bundled"), ".", out="descriptions.jsonl")]
        ['photo.png']
    """

    def run(tasks: Sequence[JobTask]) -> Iterator[Description | FailedFile]:
        files = [str(task.path) for task in tasks]
        for file, result in zip(files, model.describe_files(files, on_segment=on_segment, **options), strict=True):
            yield FailedFile(file, str(result)) if isinstance(result, InputError) else result

    saving = Saving(None if out is None else Path(out), None, resume, overwrite)
    settings = out and [model.fingerprint, _changed(options, model.describe_files)]
    return Job(_tasks(paths), Work("Describing files", settings, run), saving)


def detect_job(
    detector: SceneGraphDetector,
    paths: AnyPath | Iterable[AnyPath],
    *,
    out: AnyPath | None = None,
    resume: bool = True,
    overwrite: bool = False,
    time: float | None = None,
    track: bool = False,
    **options: Any,
) -> Job[DetectedFrame | VideoGraph | FailedFile]:
    """Find the scene graphs of any number of files, as `describe_job` describes them. This is `rgl detect`.

    Args:
        detector: What finds the graphs.
        paths: Photos, videos, or folders of them.
        out: A JSON Lines file that gets each result as it is done. A later job with this file does only what has
            changed or failed.
        resume: Whether to reuse the results of an earlier job with this `out`.
        overwrite: Whether to replace an `out` that RGL did not write, or that has been edited since.
        time: In a video, the frame's time in seconds. By default, the middle.
        track: Whether to follow the objects through each whole video, instead of looking at one frame.
        **options: Those of calling the detector, or of `detector.track`. A result is reused only if they are the same.

    Returns:
        The job, with a `DetectedFrame`, with `track` a `VideoGraph`, or a `FailedFile` for each file.

    Example:
        >>> from PIL import Image
        >>> from rgl.inference import SceneGraphDetector, detect_job
        >>> Image.radial_gradient("L").save("photo.png")
        >>> [(result.file, result.time) for result in detect_job(SceneGraphDetector(), ".")]
        [('photo.png', None)]
    """
    if track and time is not None:
        raise InputError("a time names one frame, and tracking covers the whole video; give only one of them")

    def run(tasks: Sequence[JobTask]) -> Iterator[DetectedFrame | VideoGraph | FailedFile]:
        files = (str(task.path) for task in tasks)
        if track:
            yield from (_tracked(detector, file, options) for file in files)
            return
        for read in in_a_thread(_frame(file, time) for file in files):
            yield read if isinstance(read, FailedFile) else DetectedFrame(*read[:2], detector(read[2], **options))

    saving = Saving(None if out is None else Path(out), None, resume, overwrite)
    settings = out and [detector.fingerprint, time, track, _changed(options, detector.track if track else detector)]
    return Job(_tasks(paths), Work("Finding scene graphs", settings, run), saving)


def _tasks(paths: AnyPath | Iterable[AnyPath]) -> list[JobTask]:
    """Only the first process looks for the files. The others get their shares from it."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [JobTask(file) for path in given for file in files_in(path) or [Path(path)]] if processes.is_first() else []


def _changed(options: dict[str, Any], function: Callable[..., Any]) -> dict[str, Any]:
    """The options that differ from a function's defaults, so that spelling a default out does not redo a job."""
    defaults = {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}
    return {name: value for name, value in options.items() if name not in defaults or value != defaults[name]}


def _frame(file: str, time: float | None) -> tuple[str, float | None, Image.Image] | FailedFile:
    from rgl.inference.detection import read_frame

    try:
        image, time = read_frame(file, time)
    except InputError as error:
        return FailedFile(file, str(error))
    return file, time, image


def _tracked(detector: SceneGraphDetector, file: str, options: dict[str, Any]) -> VideoGraph | FailedFile:
    try:
        return detector.track(file, **options)
    except InputError as error:
        if not str(error).startswith(f"{file}:"):  # The fault is not this file's, so the others would meet it too.
            raise
        return FailedFile(file, str(error))
