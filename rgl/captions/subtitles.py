"""SRT, WebVTT and YouTube's SBV. Each cue is a segment of the video that has the file's name."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from rgl.captions.record import CaptionRecord, OnRepair, plain_id
from rgl.captions.times import parse_time
from rgl.core.errors import InputError

SUBTITLE_SUFFIXES = (".srt", ".vtt", ".sbv")
_CLOCK = r"\d+:\d[\d:]*(?:[.,]\d+)?"
_TIMING = re.compile(rf"({_CLOCK})(?:\s*[-–—]+>\s*|,(?=\d+:))({_CLOCK})(?:\s+\w+:\S+)*")
_BROKEN_TIMING = re.compile(rf"-?\d[\d:,. ]*[-–—]+>|\d+:\d+:[\d:.,]+\W+{_CLOCK}$|[-–—]+>\s*{_CLOCK}")
_START = re.compile(rf"\s*(?:WEBVTT\b|(?:\d+\s+)?{_CLOCK} *-->)")
_NO_CUE = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
# clip.en.srt, clip.pt-BR.vtt, clip.eng.sdh.srt
_LANGUAGE = re.compile(r"\.(?:[a-z]{2}|eng)(?:[-_][A-Za-z\d]{2,4})?(?:\.(?:cc|sdh|forced))?$")
# Only the tags that players know, so that "<5 years" stays.
_MARKUP = re.compile(
    rf"""</?(?:[bcisu]|em|strong|ruby|rt)(?:\.[\w.-]+)?> | </?(?:v|lang|font|span)(?:[ .][^<>]*)?> | <{_CLOCK}>
       | \{{\\[^{{}}]*\}} | \{{/?[biu]\}}""",
    re.IGNORECASE | re.VERBOSE,
)
_SPACE = re.compile(r"<br\s*/?>|\\[Nh]")
_ENTITY = re.compile(r"&#?\w+;")
_BLINK = 0.05  # seconds


@dataclass(frozen=True)
class _Cue:
    place: str
    start: float
    end: float
    lines: list[list[str]]

    @property
    def words(self) -> list[str]:
        return [word for line in self.lines for word in line]


def is_subtitles(path: Path, text: str) -> bool:
    """Whether a file is named like subtitles, or begins like them."""
    return path.suffix.lower() in SUBTITLE_SUFFIXES or bool(_START.match(text))


def read_subtitles(path: Path, text: str, on_repair: OnRepair) -> Iterator[CaptionRecord]:
    """A record for each cue that has words, with its lines joined and without its markup."""
    cues = []
    for cue in _cues(path, [line.strip() for line in text.split("\n")]):
        if cue.lines:
            cues.append(cue)
        else:
            on_repair("empty cues, left out", cue.place)
    cues, name = _unrolled(cues), plain_id(_LANGUAGE.sub("", path.stem))
    for key, cue in enumerate(cues):
        segment = str(key) if len(cues) > 1 else ""  # A lone cue can be scored as the caption of its whole clip.
        yield CaptionRecord(name, (" ".join(cue.words),), cue.place, start=cue.start, end=cue.end, segment=segment)


def _cues(path: Path, lines: list[str]) -> Iterator[_Cue]:
    is_vtt = next(filter(None, lines)).startswith("WEBVTT")
    timings = {}
    for at, line in enumerate(lines):
        if timing := _TIMING.fullmatch(line):
            timings[at] = timing
        elif _BROKEN_TIMING.match(line):
            raise InputError(f"{path}, line {at + 1}: the times cannot be read; write 00:00:01.000 --> 00:00:02.500")
    if not timings:
        raise InputError(f"{path}: holds no cue; begin each with its times, as in 00:00:01.000 --> 00:00:02.500")
    for at, following in pairwise([*timings, len(lines)]):
        blocks = "\n".join(["", *lines[at + 1 : following]]).rstrip().split("\n\n")
        if following < len(lines):  # The next cue's number or name comes before its times.
            rest, _, last = blocks[-1].rpartition("\n")
            if last.isdecimal() and not is_vtt and (len(blocks) > 1 or lines[following - 1]):
                blocks[-1] = rest
            elif is_vtt and len(blocks) > 1 and lines[following - 1]:
                blocks.pop()
        said = "\n".join(block for block in blocks if not (is_vtt and _NO_CUE.match(block.lstrip("\n"))))
        plain = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _MARKUP.sub("", _SPACE.sub(" ", said)))
        place = f"{path}, line {at + 1}"
        start, end = (parse_time(time, place) for time in timings[at].groups())
        yield _Cue(place, start, end, [line.split() for line in plain.split("\n") if line.strip()])


def _unrolled(cues: list[_Cue]) -> list[_Cue]:
    """Each line once, where subtitles roll up as YouTube's do, or grow word by word. Other repeats are meant."""
    carried = [0, *(_carried(before, cue) for before, cue in pairwise(cues))][: len(cues)]
    rolling = sum(
        bool(count) and (count < len(cue.words) or cue.end - cue.start < _BLINK)
        for count, cue in zip(carried, cues, strict=True)
    )
    one_line = all(len(cue.lines) == 1 for cue in cues)
    if 2 * rolling < len(cues) or rolling < 1 + one_line:
        return cues
    kept: list[_Cue] = []
    for count, cue in zip(carried, cues, strict=True):
        new = cue.words[count:]
        line_ends = {sum(map(len, cue.lines[:size])) for size in range(len(cue.lines))}
        if count in line_ends:
            kept.append(replace(cue, lines=[new]))
        else:
            kept[-1] = replace(kept[-1], end=cue.end, lines=[kept[-1].words + new])
    return kept


def _carried(before: _Cue, cue: _Cue) -> int:
    """How many of a cue's first words are the last lines of the cue that it replaces."""
    tails = (replace(before, lines=before.lines[first:]).words for first in range(len(before.lines)))
    return next((len(tail) for tail in tails if cue.words[: len(tail)] == tail), 0)
