"""SRT and WebVTT. Each cue is a segment of the video that has the file's name."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

import webvtt
from webvtt.errors import MalformedCaptionError, MalformedFileError

from rgl.captions.record import CaptionRecord, plain_id
from rgl.captions.times import parse_time
from rgl.core.errors import InputError

SUBTITLE_SUFFIXES = (".srt", ".vtt")
_START = re.compile(r"\s*(?:WEBVTT\b|\d+\s+[\d:,.]+ *-->)")
_TIMING = re.compile(r"\s*[\d:,.]+\s*-+>")
_LANGUAGE = re.compile(r"\.[a-z]{2}(?:-[A-Za-z]{2,4})?$")  # clip.en.srt, clip.pt-BR.vtt
_POSITION = re.compile(r"\{\\[^{}]*\}")  # {\an8}, which some editors write into SRT


def is_subtitles(path: Path, text: str) -> bool:
    """Whether a file is named like subtitles, or begins like them."""
    return path.suffix.lower() in SUBTITLE_SUFFIXES or bool(_START.match(text))


def read_subtitles(path: Path, text: str) -> Iterator[CaptionRecord]:
    """A record for each cue, with its lines joined and without its markup."""
    is_vtt = text.lstrip().startswith("WEBVTT")
    kind = "WebVTT" if is_vtt or path.suffix.lower() == ".vtt" else "SRT"
    lines = text.strip().split("\n")
    try:
        cues = webvtt.from_buffer(lines if is_vtt else map(str.strip, lines), "vtt" if is_vtt else "srt").captions
    except (MalformedFileError, MalformedCaptionError) as error:
        first = "the line WEBVTT" if kind == "WebVTT" else "a cue's number, and then its times"
        raise InputError(f"{path}: is not valid {kind} ({str(error)[:60]}); it must begin with {first}") from error
    # The library skips a cue whose times it cannot read.
    numbers = [number for number, line in enumerate(text.split("\n"), 1) if _TIMING.match(line)]
    if len(cues) < len(numbers):
        example = "00:00:01.000 --> 00:00:02.500" if is_vtt else "a number, and below it 00:00:01,000 --> 00:00:02,500"
        raise InputError(f"{path}: {len(numbers) - len(cues)} of its cues cannot be read; begin each with {example}")
    name = _LANGUAGE.sub("", path.stem)
    for key, (number, cue) in enumerate(zip(numbers, cues, strict=True)):
        place = f"{path}, line {number}"
        words = html.unescape(cue.text) if is_vtt else _POSITION.sub("", cue.text)
        start, end = parse_time(cue.start, place), parse_time(cue.end, place)
        segment = str(key) if len(cues) > 1 else ""  # A lone cue can be scored as the caption of its whole clip.
        yield CaptionRecord(plain_id(name), (" ".join(words.split()),), place, start=start, end=end, segment=segment)
