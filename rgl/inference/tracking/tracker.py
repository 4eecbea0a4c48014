"""What every tracker offers."""

from collections.abc import Sequence
from typing import Protocol

from rgl.inference.description import SegmentDescription
from rgl.inference.graph_builder import GraphBuilder
from rgl.inference.grounding.grounder import Grounder
from rgl.inference.video_graph import VideoGraph
from rgl.media import Media


class Tracker(Protocol):
    """Follows objects through a video. A photo is a video of one frame.

    Example:
        >>> from rgl.inference import Tracker, VideoGraph
        >>> class Idle(Tracker):
        ...     def track(self, media, segments, grounder, graph_builder, *, key_interval, masks):
        ...         return tuple(segments), VideoGraph(media.name, media.info.width, media.info.height)
    """

    def track(
        self,
        media: Media,
        segments: Sequence[SegmentDescription],
        grounder: Grounder,
        graph_builder: GraphBuilder | None,
        *,
        key_interval: float,
        masks: bool,
    ) -> tuple[tuple[SegmentDescription, ...], VideoGraph]:
        """Follow what the segments' words name, and what the key frames' graphs hold.

        Args:
            media: The video.
            segments: Described and grounded. With none, the whole video is tracked.
            grounder: Looks for a segment's words again on a key frame.
            graph_builder: Finds the other objects of a key frame. With None, only what the words name is followed.
            key_interval: The seconds between key frames.
            masks: Whether each point of a track gets its mask.

        Returns:
            The segments, with an `id` and a `track` for every grounding, and the graph whose nodes those ids name.
        """
        raise NotImplementedError
