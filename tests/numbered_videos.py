"""Videos whose frames show their own number, as ten black or white bars."""

from fractions import Fraction

import av
import numpy as np

BITS = 10


def numbered(number, size=(80, 48)):
    """The bars, with a red block in the top left corner that shows which way is up."""
    width, height = size
    pixels = np.zeros((height, width, 3), np.uint8)
    pixels[:] = (255 * (number >> (np.arange(width) * BITS // width) & 1))[None, :, None]
    pixels[: height // 4] = 0
    pixels[: height // 4, : width // 4] = (255, 0, 0)
    return pixels


def number_of(image):
    row = np.asarray(image.convert("L"))[image.height * 3 // 4]
    return sum(int(row[(2 * bit + 1) * image.width // (2 * BITS)] > 128) << bit for bit in range(BITS))


def write_numbered(path, count=50, *, rate=10, times=None, codec="libx264", size=(80, 48), **more):
    """Frame n comes at n / rate, or at times[n].

    `more` may hold the container's `format` and `options`, `pictures` to show instead, a `pix_fmt`, seconds of `sound`,
    and a function to `adjust` the stream.
    """
    clock = Fraction(1, 1000) if times else Fraction(1, rate)
    with path.open("wb") as file, av.open(file, "w", more.get("format"), more.get("options")) as container:
        stream = container.add_stream(codec, rate)
        stream.width, stream.height, stream.pix_fmt = *size, more.get("pix_fmt", "yuv420p")
        stream.codec_context.time_base = clock
        stream.codec_context.thread_count = 1
        if codec == "libx264":
            stream.options = {"preset": "ultrafast", "x264-params": "keyint=12:bframes=2:b-adapt=0:scenecut=0"}
        more.get("adjust", lambda _: None)(stream)
        sound = container.add_stream("aac", 8000, layout="mono") if "sound" in more else None
        pictures = more.get("pictures") or (numbered(number, size) for number in range(len(times or range(count))))
        for number, pixels in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24").reformat(format=stream.pix_fmt, threads=1)
            frame.pts, frame.time_base = round(times[number] * 1000) if times else number, clock
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if sound:
            write_silence(container, sound, more["sound"])
    return path


def write_silence(container, stream, seconds):
    frame = av.AudioFrame.from_ndarray(np.zeros((1, int(8000 * seconds)), np.float32), format="fltp", layout="mono")
    frame.sample_rate, frame.pts = 8000, 0
    container.mux(stream.encode(frame))
    container.mux(stream.encode())
