"""Writing frames to a video file, one at a time."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter
from PIL import Image

from rgl.media.colour import is_high_definition
from rgl.media.sound import Sound, copying_sound

_CLOCK = 90_000
# Each colour matrix, for the converter and as its number in ITU-T H.273.
_BT_601, _BT_709 = (Colorspace.ITU601, 6), (Colorspace.ITU709, 1)


def write_frames(
    path: Path,
    frames: Iterable[tuple[float, Image.Image]],
    size: tuple[int, int],
    rate: float,
    *,
    sound: Sound | None = None,
    **options: str,
) -> None:
    """Write a video as H.264 in MP4, with its colours tagged.

    Args:
        path: The file to write.
        frames: Each RGB image, with the time in seconds at which it appears.
        size: The images' width and height, which must be even.
        rate: Frames a second, which sets how long the last frame lasts.
        sound: The file whose sound plays with the frames, until the last one ends. By default, the video is silent.
        **options: The encoder's own options, such as `crf="18"`.
    """
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), options=dict(options))
        stream.width, stream.height = size
        stream.pix_fmt = "yuv420p"
        stream.time_base = stream.codec_context.time_base = Fraction(1, _CLOCK)
        # The matrix is the one that players assume for the size, so that even those that ignore tags are right.
        matrix, tag = _BT_709 if is_high_definition(*size) else _BT_601
        codec = stream.codec_context
        codec.colorspace, codec.color_range = tag, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        converter, stamp = VideoReformatter(), -1
        with copying_sound(sound, container) as copier:
            for time, image in frames:
                rgb = av.VideoFrame.from_ndarray(np.asarray(image), format="rgb24")
                frame = converter.reformat(
                    rgb, format="yuv420p", dst_colorspace=matrix, dst_color_range=ColorRange.MPEG, threads=1
                )
                stamp = max(stamp + 1, round(time * _CLOCK))
                frame.pts, frame.time_base, frame.duration = stamp, Fraction(1, _CLOCK), round(_CLOCK / rate)
                container.mux(stream.encode(frame))
                if copier:
                    copier.write_until(time + 1 / rate)
            container.mux(stream.encode())
