"""A description as WebVTT subtitles."""

import html
from pathlib import Path

from rgl.core.files import write_text
from rgl.inference.description import Description

_SECONDS_FOR_AN_INSTANT = 2.0


def write_subtitles(description: Description, path: Path | str) -> None:
    """Write a cue a sentence. A photo's, or that of a segment of no length, stays for two seconds."""
    blocks = ["WEBVTT"]
    for segment in sorted(description.segments, key=lambda segment: segment.start):
        # A line break could end the cue. Escaping `>` also disarms `-->`.
        if text := html.escape(" ".join(segment.sentence.split()), quote=False):
            end = segment.end if segment.end - segment.start >= 0.001 else segment.start + _SECONDS_FOR_AN_INSTANT
            blocks.append(f"{_stamp(segment.start)} --> {_stamp(end)}\n{text}")
    write_text(Path(path), "\n\n".join(blocks) + "\n")


def _stamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds / 1000:06.3f}"
