"""What every grounder offers."""

from typing import Protocol

from rgl.inference.description import SegmentDescription
from rgl.inference.shots import Shot, read_shots, shot_spans
from rgl.media import Media, Span

_SECONDS_A_FRAME, _LEAST_FRAMES, _MOST_FRAMES = 3.0, 3, 16


class Grounder(Protocol):
    """Gives the object words of a text their boxes.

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
        """Say how many frames it wants of a video.

        Args:
            seconds: The length of the video, or of the segment that a sentence is about.

        Returns:
            By default, one for every three seconds, and from 3 to 16 in all.
        """
        return min(max(round(seconds / _SECONDS_A_FRAME), _LEAST_FRAMES), _MOST_FRAMES)


def shot_for(grounder: Grounder, media: Media, span: Span | None = None) -> Shot:
    """The frames that a grounder wants of a photo, a video, or a span of one."""
    ((start, end),) = spans = shot_spans(media, [span or (0.0, media.info.duration)])
    return next(read_shots(media, spans, grounder.frame_count(end - start)))
