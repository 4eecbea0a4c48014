"""Opening a video file so that FFmpeg reads that file alone, and measuring how long it really is."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from rgl.core.errors import InputError
from rgl.media.info import check_pixels, open_local

# Formats that hold their own pictures: no playlists, concat lists or image sequences, which name other files.
_VIDEO_FORMATS = "mov,matroska,avi,flv,asf,mpeg,mpegts,mpegvideo,ogg,mxf,dv,rm,nut,ivf,h264,hevc,m4v,yuv4mpegpipe"
# These are opened only to say that they hold no pictures.
_AUDIO_FORMATS = "mp3,wav,flac,aac,aiff"
_OPTIONS = {"format_whitelist": f"{_VIDEO_FORMATS},{_AUDIO_FORMATS}", "protocol_whitelist": "none"}
_STATE_THEIR_LENGTH = ("mov", "matroska", "avi", "flv", "asf")
_HEIF_BRANDS = ("heic", "heix", "mif1", "avif")
_MISSING_SECONDS_ALLOWED = 1.0
_USUAL_RATE = 25.0
_AVI_LENGTH_UNKNOWN = 2**30
_PACKETS_TO_TELL_A_STILL = 200
MAX_HOURS = 24


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """A video file and its main picture stream."""
    with _opened(path) as container:
        yield container, _main_stream(path, container)


def colour_tags(path: Path) -> tuple[int, int]:
    """The transfer function and the primaries of a file's first picture stream."""
    with _opened(path) as container:
        codecs = [stream.codec_context for stream in container.streams.video if stream.codec_context]
        return (codecs[0].color_trc, codecs[0].color_primaries) if codecs else (0, 0)


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    with open_local(path) as file:
        try:
            container = av.open(file, "r", container_options=dict(_OPTIONS), metadata_errors="replace")
        except (av.FFmpegError, OSError) as error:
            raise InputError(
                f"{path}: is not a photo or a video, or is cut short; copy it again, or convert it to MP4 or JPEG"
            ) from error
        with container:
            yield container


def format_name(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def frame_rate(stream: VideoStream) -> float:
    """Frames a second, on average."""
    return float(stream.average_rate or stream.guessed_rate or _USUAL_RATE)


def tick(stream: av.stream.Stream) -> float:
    """The seconds in one unit of the stream's time stamps."""
    return float(stream.time_base or 0)


def lead_in(container: InputContainer, stream: VideoStream) -> float:
    """The seconds on a player's clock before the first picture, where the sound starts earlier."""
    if stream.start_time is None or container.start_time is None:
        return 0.0
    return max(0.0, round(stream.start_time * tick(stream) - container.start_time / av.time_base, 5))


def measure_duration(path: Path) -> float:
    """When the pictures end, by the last packets. The header may lack a duration, or promise more than is there."""
    for from_start in (False, True):
        with open_video(path) as (container, stream):
            stated = _stated_duration(container, stream)
            if stated and not from_start:
                with suppress(av.FFmpegError, OSError):
                    container.seek((container.start_time or 0) + int(stated * av.time_base))
            pictures_end, all_end = _ends(container, stream)
        if pictures_end > 0 and all_end >= stated - _MISSING_SECONDS_ALLOWED:
            if pictures_end > MAX_HOURS * 3600:
                raise InputError(f"{path}: is longer than {MAX_HOURS} hours; cut it into parts")
            return round(pictures_end, 6)
    raise InputError(
        f"{path}: is cut short, at {all_end:.1f} s of {stated:.1f} s; copy it again, "
        "or keep what is there with `ffmpeg -i IN -c copy OUT.mp4`"
    )


def _main_stream(path: Path, container: InputContainer) -> VideoStream:
    if container.metadata.get("major_brand") in _HEIF_BRANDS:
        # Pillow could not open it, and FFmpeg would give one tile of the photo as if it were the whole.
        raise InputError(f"{path}: the photo is cut short or damaged; copy it again")
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        held = "sound but no pictures" if container.streams.audio else "no pictures"
        raise InputError(f"{path}: holds {held}; give a video or a photo")
    streams = [stream for stream in streams if stream.codec_context is not None]
    if not streams:
        raise InputError(f"{path}: its pictures are in a codec that is not read; convert it to H.264")
    moving = _moving_streams(path) if len(streams) > 1 else set()
    stream = max(streams, key=lambda stream: (stream.index in moving, stream.width * stream.height))
    check_pixels(path, stream.width, stream.height)
    return stream


def _moving_streams(path: Path) -> set[int]:
    """The picture streams with more than one frame. Many files do not mark their cover picture as one."""
    packets: Counter[int] = Counter()
    with _opened(path) as container, suppress(av.FFmpegError, OSError, IndexError):
        for packet in islice(container.demux(container.streams.video), _PACKETS_TO_TELL_A_STILL):
            packets[packet.stream.index] += packet.size > 0
    return {index for index, count in packets.items() if count > 1}


def _stated_duration(container: InputContainer, stream: VideoStream) -> float:
    """The header's duration, or 0 where FFmpeg could only estimate one."""
    name = format_name(container)
    if name not in _STATE_THEIR_LENGTH:
        return 0.0
    if name == "avi":
        # FFmpeg shortens an AVI's duration to fit the file's size, but leaves its count of frames.
        return stream.frames * tick(stream) if stream.frames < _AVI_LENGTH_UNKNOWN else 0.0
    stated = (container.duration or 0) / av.time_base
    # These count their duration from time 0, not from their first packet.
    return stated if name == "mov" else max(0.0, stated - (container.start_time or 0) / av.time_base)


def _ends(container: InputContainer, stream: VideoStream) -> tuple[float, float]:
    """When the pictures end, and when all streams do, by the packets from here on. Nothing is decoded."""
    origin, step = (container.start_time or 0) / av.time_base, 1 / frame_rate(stream)
    by_dts = format_name(container) == "avi"
    pictures_end = all_end = 0.0
    # A broken packet ends the file, and the caller sees that it ends early.
    with suppress(av.FFmpegError, OSError, IndexError):
        for packet in container.demux():
            if not packet.size or packet.is_discard:
                continue
            stamp = packet.dts if by_dts or packet.pts is None else packet.pts
            start = pictures_end if stamp is None else stamp * tick(packet.stream) - origin
            end = start + ((packet.duration or 0) * tick(packet.stream) or step)
            all_end = max(all_end, end)
            if packet.stream.index == stream.index:
                pictures_end = max(pictures_end, end)
    return pictures_end, all_end
