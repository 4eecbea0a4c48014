"""A description as WebVTT subtitles."""

import html
from pathlib import Path

from rgl.core.outputs import write_output_text
from rgl.inference.description import Description

_SECONDS_FOR_AN_INSTANT = 2.0


def write_subtitles(description: Description, path: Path | str, *, overwrite: bool = False) -> None:
    """Write a cue a sentence. A photo's, or that of a segment of no length, stays for two seconds.

    Args:
        description: The sentences and their times.
        path: The WebVTT file to write.
        overwrite: Whether to replace a file that RGL did not write, or that has been edited since.

    Example:
        >>> from rgl.inference import Description, SegmentDescription
        >>> from rgl.report import write_subtitles
        >>> write_subtitles(Description("clip.mp4", 640, 360, (SegmentDescription(0, 4, "A dog runs."),)), "clip.vtt")
        >>> print(open("clip.vtt").read().splitlines()[2])
        00:00:00.000 --> 00:00:04.000
    """
    blocks = ["WEBVTT"]
    for segment in sorted(description.segments, key=lambda segment: segment.start):
        # A line break could end the cue. Escaping `>` also disarms `-->`.
        if text := html.escape(" ".join(segment.sentence.split()), quote=False):
            end = segment.end if segment.end - segment.start >= 0.001 else segment.start + _SECONDS_FOR_AN_INSTANT
            blocks.append(f"{_stamp(segment.start)} --> {_stamp(end)}\n{text}")
    write_output_text(Path(path), "\n\n".join(blocks) + "\n", [description.file], overwrite)


def _stamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds / 1000:06.3f}"
