"""The frames and the video that a page holds inside itself, as Base64."""

import base64
import io
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from PIL import Image

from rgl.core.errors import InputError
from rgl.core.progress import note, track
from rgl.media import Media, Span, write_frames
from rgl.media.sound import Sound, has_sound
from rgl.report.frames import even, find_media, frames_between

_VIDEO_SIDE = 720
_SOUND_BITS = 48_000
# H.264 and AAC in MP4 are what every browser plays. Without B-frames the file needs no edit list to start at time 0,
# and with a key frame every two seconds a jump is quick.
_ENCODER = {"preset": "veryfast", "profile": "main", "bf": "0", "maxrate": "700k", "bufsize": "1400k"}
_KEY_FRAME_SECONDS = 2
# A small picture will be enlarged, and its artefacts with it.
_SMALL_SIDE = 256
# A browser limits the length of one string, so the video is in parts.
_PART_BYTES = 3 * 2**20


@dataclass(frozen=True)
class Clip:
    """A stretch of a video as an MP4 file. `start` is the time, in the source, of its first frame."""

    path: Path
    start: float
    end: float
    rate: float
    has_sound: bool

    def parts(self) -> Iterator[str]:
        """The file in Base64, in parts that each decode alone."""
        with self.path.open("rb") as file:
            for part in iter(partial(file.read, _PART_BYTES), b""):
                yield base64.b64encode(part).decode()


@contextmanager
def temporary_clip(media: Media | None, span: Span) -> Iterator[Clip | None]:
    """Encode a span of a video, small enough for a page. It gives None for no video, or for a damaged one."""
    with tempfile.TemporaryDirectory(prefix="rgl-") as folder:
        try:
            clip = _encode(media, span, Path(folder) / "clip.mp4") if media else None
        except InputError as error:
            note(f"The page lacks the video. {error}")
            clip = None
        yield clip


def readable_media(file: str, media: Media | None) -> Media | None:
    """A result's photo or video, or None if it is gone or damaged."""
    media = find_media(file, media)
    try:
        return media if media and media.info else None
    except InputError as error:
        note(f"The page lacks frames. {error}")
        return None


def stills(media: Media | None, times: Sequence[float]) -> Iterator[Image.Image | None]:
    """The frame at each time, and None from where the file fails."""
    try:
        yield from media.frames_at(times) if media else ()
    except InputError as error:
        note(f"The page lacks frames. {error}")
    while True:
        yield None


def as_jpeg(image: Image.Image, side: int) -> str:
    """A data URL of the image, with its longer side at most `side`."""
    options = {"quality": 92, "subsampling": 0} if max(image.size) < _SMALL_SIDE else {"quality": 78}
    if (scale := side / max(image.size)) < 1:
        image = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))), reducing_gap=2)
    data = io.BytesIO()
    image.save(data, "JPEG", **options)
    return "data:image/jpeg;base64," + base64.b64encode(data.getvalue()).decode()


def _encode(media: Media, span: Span, path: Path) -> Clip:
    info = media.info
    scale = min(1, _VIDEO_SIDE / max(info.width, info.height))
    size = even(info.width * scale), even(info.height * scale)
    end = min(span[1], info.duration)
    frames = frames_between(media, span, size)
    start, _ = first = next(frames)
    counted = track(chain([first], frames), f"Adding {Path(media.name).name}", round((end - start) * info.rate) + 1)
    options = {"crf": "18" if max(size) < _SMALL_SIDE else "26", "g": str(1 + round(_KEY_FRAME_SECONDS * info.rate))}
    sound = None if media.path is None else Sound(media.path, start, _SOUND_BITS)
    shifted = ((time - start, image) for time, image in counted)
    write_frames(path, shifted, size, info.rate, sound=sound, **_ENCODER, **options)
    return Clip(path, start, end, info.rate, has_sound(path))
