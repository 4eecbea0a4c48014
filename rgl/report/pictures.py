"""Frames with their boxes drawn on and their sentence below: one as a picture, or all as a video."""

import math
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from rgl.core.errors import InputError
from rgl.core.outputs import writing_output
from rgl.core.progress import track
from rgl.inference.description import Description, SegmentDescription
from rgl.inference.video_graph import TrackedObject
from rgl.media import open_media, write_frames
from rgl.media.sound import Sound
from rgl.report.canvas import Canvas, LabelledBox
from rgl.report.frames import frames_between
from rgl.report.objects import boxes_of, is_tracked, key_frame, moment, point_at, tracked_objects
from rgl.report.words import bare, frame_of, frame_times, object_colour, word_colours


def write_picture(description: Description, path: Path | str, segment: int = 0, *, overwrite: bool = False) -> None:
    """Draw a photo, or a segment's frame with the most boxes, with its sentence.

    Args:
        description: What to draw.
        path: The file to write. Its suffix chooses PNG or JPEG.
        segment: The place of the segment in the description.
        overwrite: Whether to replace a file that RGL did not write, or that has been edited since.

    Example:
        >>> from PIL import Image
        >>> from rgl.inference import Description, SegmentDescription
        >>> from rgl.report import write_picture
        >>> Image.new("RGB", (64, 48), "blue").save("sky.png")
        >>> write_picture(Description("sky.png", 64, 48, (SegmentDescription(0, 0, "A blue sky."),)), "drawn.png")
    """
    path, shown = Path(path), description.segments[segment]
    _check_suffix(path, (".png", ".jpg", ".jpeg"))
    objects = tracked_objects(description)
    frame = key_frame(shown, objects)
    time = frame_times(shown)[frame]
    [image] = (description.media or open_media(description.file)).frames_at([time])
    boxes = _tracked_boxes(objects, [shown], time) + [
        LabelledBox(box, word.word, word_colours(shown)[word.index])
        for word in shown.groundings
        if not is_tracked(word) and frame_of(shown, word.time) == frame
        for box in boxes_of(word)
    ]
    with writing_output(path, [description.file], overwrite) as temporary:
        Canvas(description, [[shown]]).draw(image, [shown], boxes).save(temporary, optimize=True, quality=90)


def write_video(description: Description, path: Path | str, *, overwrite: bool = False) -> None:
    """Write the video as an MP4, with its sound, its boxes, and each sentence below the picture.

    A tracked object's box, and any mask, follow it. A word with no track shows its box for a moment around its frame.

    Args:
        description: Of a video.
        path: The MP4 file to write.
        overwrite: Whether to replace a file that RGL did not write, or that has been edited since.

    Example:
        >>> from PIL import Image
        >>> from rgl.inference import Description, SegmentDescription
        >>> from rgl.report import write_video
        >>> day, night = (Image.new("RGB", (64, 48), colour) for colour in ("blue", "black"))
        >>> day.save("sky.gif", append_images=[night], save_all=True, duration=500)
        >>> write_video(Description("sky.gif", 64, 48, (SegmentDescription(0, 1, "Night falls."),)), "drawn.mp4")
    """
    path, source = Path(path), description.media or open_media(description.file)
    _check_suffix(path, (".mp4",))
    if (info := source.info).is_photo:
        raise InputError(f"{source.name}: is a photo, so it has no annotated video; ask for a picture")
    canvas = Canvas(description, [_running(description, segment.start) for segment in description.segments])
    objects = tracked_objects(description)

    def frames() -> Iterator[tuple[float, Image.Image]]:
        all_frames = frames_between(source, (0, math.inf), canvas.picture)
        for time, image in track(all_frames, f"Drawing {path.name}", round(info.duration * info.rate)):
            segments = _running(description, time)
            boxes = _tracked_boxes(objects, segments, time) + _untracked_boxes(segments, time, 1 / info.rate)
            yield time, canvas.draw(image, segments, boxes)

    sound = None if source.path is None else Sound(source.path)
    with writing_output(path, [description.file], overwrite) as temporary:
        write_frames(temporary, frames(), canvas.size, info.rate, sound=sound, preset="veryfast", crf="20")


def _check_suffix(path: Path, suffixes: tuple[str, ...]) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: cannot be written in that format; end its name in {' or '.join(suffixes)}")


def _running(description: Description, time: float) -> list[SegmentDescription]:
    return [segment for segment in description.segments if segment.start <= round(time, 6) < segment.end]


def _tracked_boxes(objects: list[TrackedObject], segments: list[SegmentDescription], time: float) -> list[LabelledBox]:
    """Each visible object, under the word that the sentence has for it, or else under its own name."""
    words = {word.id: bare(word.word) for segment in segments for word in reversed(segment.groundings)}
    return [
        LabelledBox(point.box, f"{words.get(item.id, item.label)} #{item.id}", object_colour(item.id), point.mask)
        for item in objects
        if (point := point_at(item, time))
    ]


def _untracked_boxes(segments: list[SegmentDescription], time: float, frame_seconds: float) -> list[LabelledBox]:
    boxes = []
    for segment in segments:
        for word in segment.groundings:
            start, end = moment(segment, word)
            is_displayed = start <= time + frame_seconds / 2 <= end or time <= word.time < time + frame_seconds
            if is_displayed and not is_tracked(word):
                boxes += [LabelledBox(box, word.word, word_colours(segment)[word.index]) for box in boxes_of(word)]
    return boxes
