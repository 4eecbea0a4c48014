"""Many files through a writer as one stream of shots, which are decoded in a thread while the networks work."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter

from rgl.core.errors import InputError
from rgl.core.progress import track
from rgl.core.threads import in_a_thread
from rgl.inference.shots import Shot, read_shots, shot_spans
from rgl.inference.writers.writer import Writer, Written
from rgl.media import Media, Source, Span, open_media

_HELD = 16  # Of a writer that is further behind than this, the oldest shots are decoded again when their texts come.


@dataclass(frozen=True)
class SourceShot:
    """A shot of the source at `place`, whether it is that source's last, and whether it is its only one."""

    place: int
    media: Media
    shot: Shot
    last: bool
    whole: bool


@dataclass(frozen=True)
class Unreadable:
    """The source at `place` cannot be read, or cannot be read any further."""

    place: int
    error: InputError


def draft_shots(
    writer: Writer, sources: Iterable[Source], segments: Sequence[Span] | None, fps: float
) -> Iterator[tuple[SourceShot, Written] | Unreadable]:
    """Each shot of each source with what the writer makes of it, in order."""
    waiting: deque[SourceShot | Unreadable] = deque()

    def handed_over() -> Iterator[SourceShot]:
        for item in in_a_thread(_read(sources, segments, fps, writer.frames)):
            waiting.append(item)
            if len(waiting) > _HELD and isinstance(old := waiting[-_HELD - 1], SourceShot):
                waiting[-_HELD - 1] = replace(old, shot=replace(old.shot, images=()))
            if isinstance(item, SourceShot):
                yield item

    videos = (map(attrgetter("shot"), group) for _, group in groupby(handed_over(), attrgetter("place")))
    for written in writer.write_many(videos):
        while isinstance(item := waiting.popleft(), Unreadable):
            yield item
        images = item.shot.images or tuple(item.media.frames_at(item.shot.times))
        yield replace(item, shot=replace(item.shot, images=images)), written
    for item in waiting:
        if isinstance(item, SourceShot):
            raise InputError(f"the writer {writer.name} must give one text for each shot")
        yield item


def _read(
    sources: Iterable[Source], segments: Sequence[Span] | None, fps: float, frames: int
) -> Iterator[SourceShot | Unreadable]:
    for place, source in enumerate(sources):
        try:
            spans = shot_spans(media := open_media(source, fps), segments)
            shots = read_shots(media, spans, frames)
            for number, shot in enumerate(track(shots, f"Describing {media.name}", len(spans)) if spans[1:] else shots):
                yield SourceShot(place, media, shot, number == len(spans) - 1, len(spans) == 1)
        except InputError as error:
            yield Unreadable(place, error)
