"""Writing frames to a video file, one at a time."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

_CLOCK = 90_000


def write_frames(
    path: Path, frames: Iterable[tuple[float, Image.Image]], size: tuple[int, int], rate: float, **options: str
) -> None:
    """Write a video as H.264 in MP4.

    Args:
        path: The file to write.
        frames: Each RGB image, with the time in seconds at which it appears.
        size: The images' width and height, which must be even.
        rate: Frames a second, which sets how long the last frame lasts.
        **options: The encoder's own options, such as `crf="18"`.

    Example:
        >>> from pathlib import Path
        >>> from PIL import Image
        >>> from rgl.data.media import probe, write_frames
        >>> write_frames(Path("a.mp4"), [(n / 10, Image.new("RGB", (32, 32))) for n in range(20)], (32, 32), 10)
        >>> probe(Path("a.mp4")).duration
        2.0
    """
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), options=dict(options))
        stream.width, stream.height = size
        stream.pix_fmt = "yuv420p"
        stream.time_base = stream.codec_context.time_base = Fraction(1, _CLOCK)
        converter, stamp = VideoReformatter(), -1
        for time, image in frames:
            rgb = av.VideoFrame.from_ndarray(np.asarray(image), format="rgb24")
            frame = converter.reformat(rgb, format="yuv420p", threads=1)
            stamp = max(stamp + 1, round(time * _CLOCK))
            frame.pts, frame.time_base, frame.duration = stamp, Fraction(1, _CLOCK), round(_CLOCK / rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
