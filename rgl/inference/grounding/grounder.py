"""What every grounder offers."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Protocol

import numpy as np

from rgl.inference.description import SegmentDescription
from rgl.inference.shots import Shot, read_shots, shot_spans
from rgl.media import Media, Span

_SECONDS_A_FRAME, _LEAST_FRAMES, _MOST_FRAMES = 3.0, 3, 16
_MOST_WINDOWS = 75  # An hour. The frames of a longer video lie further apart.


class Grounder(Protocol):
    """Gives the object words of a text their boxes.

    Attributes:
        window: The most seconds of video that it is shown at once. A longer video is shown window by window.

    Example:
        >>> from PIL import Image
        >>> import rgl
        >>> from rgl.inference import Grounder, Grounding, SegmentDescription
        >>> class WholeFrame(Grounder):
        ...     def ground(self, shot, text):
        ...         words = tuple(text.split())
        ...         last = Grounding(words[-1], len(words) - 1, shot.times[0], (0, 0, *shot.images[0].size), 1.0)
        ...         return SegmentDescription(shot.start, shot.end, text, words, (last,), times=shot.times)
        >>> (segment,) = rgl.load(grounder=WholeFrame()).ground(Image.new("RGB", (64, 48)), "The night").segments
        >>> segment.groundings[0].box
        (0, 0, 64, 48)
    """

    window: float = _SECONDS_A_FRAME * _MOST_FRAMES

    def ground(self, shot: Shot, text: str) -> SegmentDescription:
        """Find the objects that a text names.

        Args:
            shot: The frames to look at. A tracker gives one key frame at a time.
            text: A sentence or a paragraph, in English.

        Returns:
            The shot's segment with that text, with boxes in the pixels of the shot's images.
        """
        raise NotImplementedError

    def frame_count(self, seconds: float) -> int:
        """Say how many frames it wants of a window.

        Args:
            seconds: The length of the window.

        Returns:
            By default, one for every three seconds, and from 3 to 16 in all.
        """
        return min(max(round(seconds / _SECONDS_A_FRAME), _LEAST_FRAMES), _MOST_FRAMES)


def windows_for(grounder: Grounder, media: Media, span: Span | None = None) -> Iterator[Shot]:
    """The frames that a grounder wants of a photo, a video, or a span of one. Each window is decoded in its turn."""
    ((start, end),) = shot_spans(media, [span or (0.0, media.info.duration)])
    count = min(max(math.ceil((end - start) / grounder.window), 1), _MOST_WINDOWS)
    spans = list(pairwise(np.linspace(start, end, count + 1).tolist()))
    return read_shots(media, spans, grounder.frame_count((end - start) / count))


def ground_media(grounder: Grounder, media: Media, span: Span | None, text: str) -> SegmentDescription:
    """A text's objects in a photo or a video of any length. Each word keeps its surest box of any window."""
    first, *later = windows = [grounder.ground(shot, text) for shot in windows_for(grounder, media, span)]
    if not later:
        return first
    found = {g.index: g for g in sorted((g for seen in windows for g in seen.groundings), key=lambda g: g.score)}
    absent = {a.index: a for a in sorted((a for seen in windows for a in seen.absent), key=lambda a: a.score)}
    overview = [time for seen in windows for time in seen.times][:: len(windows)]
    times = sorted({*overview, *(grounding.time for grounding in found.values())})
    return replace(
        first,
        end=later[-1].end,
        groundings=tuple(replace(found[index], frame=times.index(found[index].time)) for index in sorted(found)),
        absent=tuple(absent[index] for index in sorted(absent.keys() - found)),
        times=tuple(times),
        graphs=(),
    )
