"""Checking many captions: each file is encoded once, results come in the input's order, and a stopped job resumes."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rgl import __version__
from rgl.core.errors import InputError
from rgl.core.progress import note, track
from rgl.inference.check_job.inputs import Task, read_tasks
from rgl.inference.check_job.journal import Journal, digest, file_state
from rgl.inference.check_job.results import CheckResult
from rgl.inference.checks import CheckedCaption
from rgl.media import Media, Span, is_path, open_media

if TYPE_CHECKING:
    from rgl.inference.checker import Checker

_MOST_ERRORS_NOTED = 10
_PLAIN_CAPTION = "A dog."


def check_captions(
    captions: Any,
    media: str | os.PathLike[str],
    *,
    grounder: str | Path | None = None,
    quick: bool = False,
    device: str | None = None,
    precision: str | None = None,
    cache: str | os.PathLike[str] | None = None,
    resume: bool = True,
) -> Iterator[CheckResult]:
    """Check any system's captions against their photos and videos, with no references. This is `rgl check`.

    A file, or a timed caption's part of a video, is encoded once for all its captions. A file that is missing or
    damaged is named on stderr, its captions get an `error`, and the others are still checked.

    Args:
        captions: A file of captions in any layout that `rgl score` reads, or the value that such a JSON file would
            hold, such as a list of `{"file", "caption"}`. A file may have any number of captions.
        media: The folder that holds the photos and videos, or the one file that all the captions are about.
        grounder: The folder of a grounder that `rgl train-grounder` wrote. By default, the bundled one.
        quick: Whether to take a caption's support from its claims alone, so that SigLIP is not needed.
        device: Where the networks run. By default, the machine's accelerator or the CPU.
        precision: The networks': `float32`, `bfloat16` or `int8`. By default, bfloat16 where the hardware has it.
        cache: A folder that keeps the encoded frames and the results. Without one, the results alone are kept, in the
            user's cache folder, for two weeks.
        resume: Whether to reuse the results of an earlier run of this job. A result is never reused if its caption,
            its file, the weights or the settings have changed.

    Returns:
        An iterator with a result for each caption, in the input's order. The work is done as it is read.

    Example:
        >>> from PIL import Image
        >>> from rgl.inference import check_captions
        >>> Image.new("RGB", (64, 48), "white").save("blank.png")
        >>> for result in check_captions([{"file": "blank", "caption": "A giraffe."}], ".", cache="cache"):
        ...     print(result.file, [claim.labels for claim in result.checked.unsupported])
        blank.png [('giraffe',)]
    """
    tasks = read_tasks(captions, Path(media))
    missing = list(dict.fromkeys(task.result.error for task in tasks if task.path is None))
    for error in missing[:_MOST_ERRORS_NOTED]:
        note(f"rgl: {error}")
    if missing[_MOST_ERRORS_NOTED:]:
        note(f"rgl: {len(missing) - _MOST_ERRORS_NOTED:,} more files are not found; each one's captions say so")
    folder = None if cache is None else Path(cache)
    checker = _load_checker(grounder, device, precision, folder)
    # A file of captions goes by its path, so that correcting one caption keeps the results of the others.
    source = os.path.realpath(captions) if is_path(captions) else [task.result.to_dict() for task in tasks]
    journal = Journal(folder, [source, os.path.realpath(media), checker.fingerprint, quick, __version__])
    if not resume:
        journal.clear()
    return _Job(tasks, checker, journal, quick).in_order()


def _load_checker(
    grounder: str | Path | None, device: str | None, precision: str | None, cache: Path | None
) -> Checker:
    """It imports torch, which takes seconds, so it comes after the input has been found to be usable."""
    from rgl.data.extractor import Networks
    from rgl.inference.checker import Checker

    return Checker(Networks(cache=cache, device=device, precision=precision), grounder)


class _Job:
    """Works on one file or span at a time, so memory holds one encoding, and the results that wait for their turn."""

    def __init__(self, tasks: list[Task], checker: Checker, journal: Journal, quick: bool) -> None:
        self._tasks, self._checker, self._journal, self._quick = tasks, checker, journal, quick
        self._state = functools.cache(file_state)
        # An opened file holds no frames. It remembers its size and its cuts, which its other spans need too.
        self._open = functools.cache(open_media)
        self._noted: set[str] = set()

    def in_order(self) -> Iterator[CheckResult]:
        ready = self._known()
        groups: dict[str, list[int]] = {}
        for place, (result, path) in enumerate(self._tasks):
            if path is not None and place not in ready:
                groups.setdefault(digest([self._state(path), result.start, result.end]), []).append(place)
        work = (pair for places in groups.values() for pair in self._check_group(places))
        finished = track(work, "Checking captions", len(self._tasks) - len(ready))
        for place in range(len(self._tasks)):
            while place not in ready:
                ready.update([next(finished)])
            yield ready.pop(place)
        next(finished, None)  # This removes the progress bar.

    def _known(self) -> dict[int, CheckResult]:
        """The results that need no work, by their places: those with no file, and those in the journal."""
        lines, known, reused = self._journal.read(), {}, 0
        for place, task in enumerate(self._tasks):
            if task.path is None:
                known[place] = task.result
            elif (key := self._key(task)) in lines and (
                checked := self._journal.restored(key, lines[key], str(task.path), task.result.caption)
            ):
                known[place] = replace(task.result, checked=checked)
                reused += 1
        if reused:
            note(f"Resuming: {reused:,} of {len(self._tasks):,} captions were checked by an earlier run")
        return known

    def _check_group(self, places: list[int]) -> Iterator[tuple[int, CheckResult]]:
        """The results of captions that have one file and one span."""
        first, path = self._tasks[places[0]]
        assert path is not None
        try:
            media = self._open(path)
            span = _span(media, first.start, first.end)
            has_words = any(self._tasks[place].result.caption.strip() for place in places)
            seen = self._checker.watch(media, span, self._quick) if has_words else None
        except InputError as error:
            if str(path) not in str(error):  # The fault is not this file's, so the others would meet it too.
                raise
            yield from ((place, self._failed(self._tasks[place], str(error))) for place in places)
            return
        for place in places:
            yield place, self._check(self._tasks[place], media, seen)

    def _check(self, task: Task, media: Media, seen: Any) -> CheckResult:
        text = task.result.caption
        checked = CheckedCaption(str(task.path), text, 1.0, (), media.info.width, media.info.height)
        if text.strip():
            try:
                checked = replace(self._checker.check(seen, text), file=str(task.path), media=None)
            except InputError as error:
                self._checker.check(seen, _PLAIN_CAPTION)  # If this fails too, the caption is not at fault.
                return self._failed(task, f"{task.path}: its caption {text[:40]!r} cannot be checked: {error}")
        self._journal.add(self._key(task), checked)
        return replace(task.result, checked=checked)

    def _failed(self, task: Task, error: str) -> CheckResult:
        if error not in self._noted:
            self._noted.add(error)
            note(f"rgl: {error}")
        return replace(task.result, error=error)

    def _key(self, task: Task) -> str:
        return digest([self._state(task.path), task.result.start, task.result.end, task.result.caption])


def _span(media: Media, start: float | None, end: float | None) -> Span | None:
    """The part of a video that a caption's times cover, at least a frame long. None is the whole file."""
    info = media.info
    if info.is_photo or (start is None and end is None):
        return None
    start, end = start or 0.0, info.duration if end is None else end
    if start >= info.duration or end < max(start, 0):
        raise InputError(f"{media.name}: has no segment {start:g}-{end:g}; give times from 0 to {info.duration:g} s")
    start = max(start, 0.0)
    return start, min(max(end, start + 1 / info.rate), info.duration)
