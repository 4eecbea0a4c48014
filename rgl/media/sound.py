"""Carrying a video's sound into an MP4 file that is being written, on the same clock as its frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
from av.audio.stream import AudioStream
from av.container import InputContainer, OutputContainer

from rgl.core.progress import note
from rgl.media.container import format_name, open_video, tick
from rgl.media.photos import open_picture

_RATE = 48_000
_BITS_A_CHANNEL = 80_000
# In these, each AAC packet has an exact time stamp, so packets can be copied as they are.
_WELL_STAMPED = ("mov", "matroska")


@dataclass(frozen=True)
class Sound:
    """Where a new video's sound comes from.

    Attributes:
        path: A video file. If it has no sound, the new video has none.
        start: The time in that file which is time 0 in the new video.
        bit_rate: Convert the sound to one channel of this many bits a second. By default, AAC is copied unchanged,
            and other codecs, which MP4 or its players may not take, are converted to AAC in one or two channels.
    """

    path: Path
    start: float = 0.0
    bit_rate: int | None = None


class SoundCopier:
    """Writes the sound a little at a time, so that it is interleaved with the frames and never all in memory."""

    def __init__(self, sound: Sound, source: InputContainer, stream: AudioStream, target: OutputContainer) -> None:
        self._sound, self._source, self._stream, self._target = sound, source, stream, target
        self._origin = (source.start_time or 0) / av.time_base + sound.start
        is_whole = sound.bit_rate is None and not sound.start
        self._copies = is_whole and stream.codec_context.name == "aac" and format_name(source) in _WELL_STAMPED
        if self._copies:
            self._written = target.add_stream_from_template(stream)
        else:
            is_mono = sound.bit_rate is not None or stream.layout.nb_channels == 1
            self._written = target.add_stream("aac", _RATE, layout="mono" if is_mono else "stereo")
            self._written.bit_rate = sound.bit_rate or _BITS_A_CHANNEL * (1 if is_mono else 2)
        self._steps = self._copy() if self._copies else self._convert()
        self._reached = -1.0

    def write_until(self, time: float) -> None:
        """Write the sound up to a time in the new video."""
        while self._reached < time:
            self._reached = next(self._steps, float("inf"))

    def finish(self) -> None:
        """Write what the encoder still holds."""
        if not self._copies:
            self._target.mux(self._written.encode(None))

    def _packets(self) -> Iterator[av.Packet]:
        try:
            yield from (packet for packet in self._source.demux(self._stream) if packet.size)
        except (av.FFmpegError, IndexError):
            note(f"{self._sound.path}: its sound is damaged, and ends early")

    def _copy(self) -> Iterator[float]:
        seconds, last = tick(self._stream), None
        for packet in self._packets():
            if packet.pts is not None and (last is None or packet.pts > last):
                last = packet.pts
                packet.pts = packet.dts = stamp = last - round(self._origin / seconds)
                end = (stamp + (packet.duration or 0)) * seconds
                packet.stream = self._written
                self._target.mux(packet)
                yield end

    def _convert(self) -> Iterator[float]:
        for frame in self._resampled():
            end = (frame.time or 0) + frame.samples / _RATE
            self._target.mux(self._written.encode(frame))
            yield end

    def _resampled(self) -> Iterator[av.AudioFrame]:
        """Sound without a break from time 0. A broadcast may change its channels midway, which needs a new filter."""
        graph, kind, samples = None, None, 0
        for frame in self._decoded():
            if kind != (kind := (frame.format.name, frame.layout.name, frame.sample_rate)) or graph is None:
                graph = self._filter(frame, samples)
            graph.push(frame)
            while True:
                try:
                    resampled = cast(av.AudioFrame, graph.pull())
                except av.BlockingIOError:
                    break
                resampled.pts, resampled.time_base = samples, Fraction(1, _RATE)
                samples += resampled.samples
                yield resampled

    def _decoded(self) -> Iterator[av.AudioFrame]:
        """Frames stamped on the new video's clock. Damaged packets are skipped, and become silence."""
        seconds, end = tick(self._stream), -self._sound.start
        for packet in self._packets():
            if packet.pts is not None and packet.pts * seconds < self._origin - 1:
                continue
            try:
                frames = self._stream.decode(packet)
            except av.FFmpegError:
                continue
            for frame in frames:
                time = end if frame.pts is None else frame.pts * seconds - self._origin
                end = time + frame.samples / frame.sample_rate
                frame.pts, frame.time_base = round(time * frame.sample_rate), Fraction(1, frame.sample_rate)
                yield frame

    def _filter(self, frame: av.AudioFrame, first_sample: int) -> av.filter.Graph:
        """FFmpeg's resampler, set to fill gaps with silence and to drop what comes before `first_sample`."""
        graph, first = av.filter.Graph(), round(first_sample * frame.sample_rate / _RATE)
        graph.link_nodes(
            graph.add_abuffer(
                format=frame.format.name,
                sample_rate=frame.sample_rate,
                layout=frame.layout.name,
                time_base=frame.time_base,
            ),
            graph.add("aresample", f"{_RATE}:async=1:min_hard_comp=0.03:first_pts={first}"),
            graph.add("aformat", f"sample_fmts=fltp:channel_layouts={self._written.layout.name}"),
            graph.add("abuffersink"),
        ).configure()
        return graph


@contextmanager
def copying_sound(sound: Sound | None, target: OutputContainer) -> Iterator[SoundCopier | None]:
    """Add the sound's stream to a file that has no packets yet. It gives None where there is no sound to add."""
    if sound is None or not has_sound(sound.path):
        yield None
        return
    with open_video(sound.path) as (source, _):
        stream = cast(AudioStream | None, source.streams.best("audio"))
        if stream is None or stream.codec_context is None:
            note(f"{sound.path}: its sound is in a codec that is not read, and is left out")
            yield None
            return
        copier = SoundCopier(sound, source, stream, target)
        yield copier
        copier.finish()


def has_sound(path: Path) -> bool:
    """Whether a file has a sound track."""
    with open_picture(path) as picture:
        if picture is not None:
            return False
    with open_video(path) as (container, _):
        return bool(container.streams.audio)
