"""Decoding a video by presentation time. It holds two frames at once, however long the video is."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self, cast

import av
import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter
from PIL import Image

from rgl.core.errors import InputError
from rgl.media.colour import HLG, PQ, VIDEO_GAMMA, apply_tags, is_high_definition, over_white
from rgl.media.container import format_name, frame_rate, lead_in, measure_duration, open_video, tick
from rgl.media.info import ROUNDING, LazyFrame, MediaInfo, check_pixels

_SECONDS_WORTH_A_SEEK = 1.0
_SECONDS_WORTH_A_BLIND_SEEK = 20.0
_SEEK_MARGINS = (0, 1, 8, 64)
_DAMAGED_SECONDS_ALLOWED = 1.0
_PIXELS_WORTH_THREADS = 320 * 240
_NO_MATRIX = 2
# FFmpeg's quick conversion is a level too dark, which tone mapping would make three.
_EXACT = Interpolation.AREA | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
# The colour matrices that FFmpeg decodes but cannot convert, by their numbers in ITU-T H.273.
_RARE_MATRICES = {8: "YCgCo", 10: "BT.2020 with constant luminance", 11: "SMPTE 2085", 14: "ICtCp"}
# By the signs of the display matrix's a, b, c and d, which take (x, y) to (ax + cy, bx + dy).
_TURNS = {
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
}


class TimedFrame(NamedTuple):
    time: float
    frame: VideoFrame


class VideoReader:
    """An open video. Times are those of a player's clock, and `size` is the size at which a player shows it."""

    _frames: Iterator[TimedFrame]
    _shown: TimedFrame
    _next: TimedFrame | None

    def __init__(self, path: Path) -> None:
        self.path = path
        self._resources = ExitStack()
        self._converter = VideoReformatter()
        self._decoded_to = 0.0
        try:
            self._rewind()
            first = self._shown.frame
            signs = _display_signs(first)
            self._turn, self._sideways = _TURNS.get(signs), signs in _TURNS and signs[0] == 0
            width = max(1, round(first.width * (self._stream.sample_aspect_ratio or 1)))
            check_pixels(path, width, first.height)
            self.size: tuple[int, int] = (first.height, width) if self._sideways else (width, first.height)
            self._image(first, (16, 16))  # A video whose colours cannot be converted is refused before any work.
        except BaseException:
            self._resources.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def info(self) -> MediaInfo:
        return MediaInfo(*self.size, measure_duration(self.path), self.rate)

    def frames_at(self, times: Iterable[float]) -> Iterator[Image.Image]:
        """The frame that is displayed at each time, in any order. A frame that repeats is the same object."""
        shown = None
        for frame in map(self._frame_at, times):
            if frame is not shown:
                shown, image = frame, self._image(frame)
            yield image

    def lazy_frames(self, start: float = 0.0) -> Iterator[tuple[float, LazyFrame]]:
        """Each frame with its time, from the one that is displayed at `start` to the last."""
        self._frame_at(start)
        yield self._shown.time, partial(self._image, self._shown.frame)
        while self._advance():
            yield self._shown.time, partial(self._image, self._shown.frame)

    def _frame_at(self, time: float) -> VideoFrame:
        """The frame that is displayed at `time`: the last one that starts no later."""
        time = max(time + ROUNDING, self._start)
        if time < self._shown.time or self._seek_pays(time):
            self._seek(time)
        while self._next is not None and self._next.time <= time:
            self._advance()
        return self._shown.frame

    def _image(self, frame: VideoFrame, size: tuple[int, int] | None = None) -> Image.Image:
        """A frame as upright sRGB, at `size` or as displayed."""
        width, height = (size or self.size)[:: -1 if self._sideways else 1]
        assumes_709 = frame.colorspace == _NO_MATRIX and is_high_definition(frame.width, frame.height)
        has_alpha = any(component.is_alpha for component in frame.format.components)
        try:
            rgb = self._converter.reformat(
                _deinterlaced(frame) if frame.interlaced_frame else frame,
                width,
                height,
                "rgba" if has_alpha else "rgb24",
                src_colorspace=Colorspace.ITU709 if assumes_709 else None,
                interpolation=_EXACT if frame.color_trc in (PQ, HLG) else Interpolation.AREA,
                threads=1,
            )
        except av.FFmpegError as error:
            colours = _RARE_MATRICES.get(frame.colorspace, f"{frame.format.name}, colour matrix {frame.colorspace}")
            raise InputError(
                f"{self.path}: its colours ({colours}) cannot be converted to RGB; export it again in BT.709"
            ) from error
        image = apply_tags(Image.fromarray(rgb.to_ndarray()), frame.color_trc, frame.color_primaries, VIDEO_GAMMA)
        image = over_white(image)
        return image if self._turn is None else image.transpose(self._turn)

    def _advance(self) -> bool:
        if self._next is None:
            return False
        self._shown, self._next = self._next, next(self._frames, None)
        return True

    def _play(self, first: TimedFrame, rest: Iterator[TimedFrame]) -> None:
        self._frames = rest
        self._shown = first
        self._next = next(rest, None)

    def _rewind(self) -> None:
        """Start again by opening the file afresh, which works in formats that cannot seek."""
        self._resources.close()
        self._container, self._stream = self._resources.enter_context(open_video(self.path))
        self.rate = frame_rate(self._stream)
        self._format, self._tick = format_name(self._container), tick(self._stream)
        self._start = lead_in(self._container, self._stream)
        self._origin: float | None = None
        self._stream.thread_type = "AUTO"
        if self._stream.width * self._stream.height < _PIXELS_WORTH_THREADS:
            self._stream.codec_context.thread_count = 1
        if self._format == "matroska" and self._container.duration:
            # Its index is read only at the first seek.
            with suppress(av.FFmpegError, OSError):
                self._container.seek(0)
        frames = self._timed_frames()
        if (first := next(frames, None)) is None:
            raise InputError(f"{self.path}: has no frame that can be decoded; copy it again, or convert it to MP4")
        self._play(first, frames)

    def _seek_pays(self, time: float) -> bool:
        """Whether a key frame lies well after the present frame and before `time`."""
        ahead = time - self._shown.time
        if ahead < _SECONDS_WORTH_A_SEEK or self._origin is None or self._next is None:
            return False
        if self._format in ("mpegts", "mpeg"):
            return ahead > _SECONDS_WORTH_A_BLIND_SEEK
        index = self._stream.index_entries
        place = index.search_timestamp(int((time + self._origin) / self._tick))
        return place >= 0 and index[place].timestamp * self._tick - self._origin > self._next.time + 4 / self.rate

    def _seek(self, time: float) -> None:
        """Go to a key frame at or before `time`. Demuxers may land late, so check, and aim earlier if need be."""
        for margin in _SEEK_MARGINS:
            if self._origin is None or time - margin <= self._start:
                break
            try:
                self._container.seek(int((time - margin + self._origin) / self._tick), stream=self._stream)
            except (av.FFmpegError, OSError):
                break
            frames = self._timed_frames(after_seek=True)
            if (first := next(frames, None)) is not None and first.time <= time:
                self._play(first, frames)
                return
        self._rewind()

    def _timed_frames(self, after_seek: bool = False) -> Iterator[TimedFrame]:
        """Frames with rising times. One with no usable stamp follows the one before at the frame rate."""
        last: float | None = None
        for frame in self._decoded_frames(after_seek):
            # AVI stores no presentation times, and FFmpeg's guesses at them are out of order around B-frames.
            stamp = frame.dts if self._format == "avi" or frame.pts is None else frame.pts
            if last is None and after_seek and (stamp is None or not frame.key_frame):
                continue
            if last is None and not after_seek and stamp is not None:
                self._origin = stamp * self._tick - self._start
            time = None if stamp is None or self._origin is None else stamp * self._tick - self._origin
            if time is None or (last is not None and time <= last):
                time = self._start if last is None else last + 1 / self.rate
            last = self._decoded_to = time
            yield TimedFrame(time, frame)

    def _decoded_frames(self, after_seek: bool) -> Iterator[VideoFrame]:
        """Frames in order of display. Like a player, it skips a moment's damage; it refuses a longer stretch."""
        damaged, started = 0, False
        try:
            for packet in self._container.demux(self._stream):
                if after_seek and not started and not packet.is_keyframe:
                    continue
                try:
                    frames = self._stream.decode(packet)
                except av.InvalidDataError:
                    damaged += 1
                    if started and damaged > max(1, _DAMAGED_SECONDS_ALLOWED * self.rate):
                        raise
                    continue
                started = True
                damaged = 0 if frames else damaged
                yield from frames
        except (av.FFmpegError, OSError, IndexError) as error:
            place = f" after {self._decoded_to:.1f} s" if self._decoded_to else ""
            raise InputError(f"{self.path}: is damaged{place}; copy it again, or convert it to MP4") from error


def _deinterlaced(frame: VideoFrame) -> VideoFrame:
    """A whole picture from the frame's first field. It needs no other frame, so seeking gives the same as playing."""
    graph = av.filter.Graph()
    source = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1000"
    graph.link_nodes(
        graph.add("buffer", f"{source}:colorspace={frame.colorspace}:range={frame.color_range}"),
        graph.add("estdif", "mode=frame"),
        graph.add("buffersink"),
    ).configure()
    graph.push(frame)
    graph.push(None)
    return cast(VideoFrame, graph.pull())


def _display_signs(frame: VideoFrame) -> tuple[int, int, int, int]:
    """The nearest quarter turn or flip to the frame's display matrix."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1, 0, 0, 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        return 0, int(np.sign(b)), int(np.sign(c)), 0
    return int(np.sign(a)), 0, 0, int(np.sign(d))
