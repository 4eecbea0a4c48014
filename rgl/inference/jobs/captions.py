"""The job that checks captions. A file, or a timed caption's part of a video, is encoded once for all its captions."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platformdirs import user_cache_path

from graph_builders.checksums import fingerprint
from rgl.captions import caption_files, pair_captions
from rgl.core import processes
from rgl.core.errors import InputError
from rgl.core.progress import note
from rgl.core.threads import in_a_thread
from rgl.inference.check_results import CheckResult
from rgl.inference.checks import CheckedCaption
from rgl.inference.jobs.job import Job, JobTask, Saving, Work
from rgl.media import Media, Span, is_path, open_media

if TYPE_CHECKING:
    from rgl.inference.checker import Checker, Watched
    from rgl.inference.shots import Shot

DAYS_KEPT = 14
_MOST_ERRORS_NOTED = 10
_PLAIN_CAPTION = "A dog."


def check_captions(
    captions: Any,
    media: str | os.PathLike[str] | None = None,
    *,
    grounder: str | Path | None = None,
    quick: bool = False,
    device: str | None = None,
    precision: str | None = None,
    cache: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = True,
    overwrite: bool = False,
) -> Job[CheckResult]:
    """Check any system's captions against their photos and videos, with no references. This is `rgl check`.

    A file that is missing or damaged is named on stderr, its captions get an `error`, and the others are still checked.

    Args:
        captions: A file of captions in any layout that `rgl score` reads, or the value that such a JSON file would
            hold, such as a list of `{"file", "caption"}`. A file may have any number of captions.
        media: The folder that holds the photos and videos, or the one file that all the captions are about. By
            default, the captions' own folder.
        grounder: The folder of a grounder that `rgl train-grounder` wrote. By default, the bundled one.
        quick: Whether to take a caption's support from its claims alone, so that SigLIP is not needed.
        device: Where the networks run. By default, the machine's accelerator or the CPU.
        precision: The networks': `float32`, `bfloat16` or `int8`. By default, bfloat16 where the hardware has it.
        cache: A folder that keeps the encoded frames and the results. Without one, the results alone are kept, in the
            user's cache folder, for two weeks.
        out: A JSON Lines file that gets each result as it is done. The results are then kept beside it.
        resume: Whether to reuse the results of an earlier run of this job. A result is never reused if its caption,
            its file, the weights or the settings have changed.
        overwrite: Whether to replace an `out` that RGL did not write, or that has been edited since.

    Returns:
        The job: an iterator with a result for each caption, in the input's order. The work is done as it is read.

    Example:
        >>> from PIL import Image
        >>> from rgl.inference import check_captions
        >>> Image.new("RGB", (64, 48), "white").save("blank.png")
        >>> for result in check_captions([{"file": "blank", "caption": "A giraffe."}], ".", cache="cache"):
        ...     print(result.file, [claim.labels for claim in result.checked.unsupported])
        blank.png [('giraffe',)]
    """
    device = processes.launched_device(device)
    paired = pair_captions(captions, media) if processes.is_first() else []
    tasks = [JobTask(row.path, (row.start, row.end), (row.id, row.file, row.text, row.error)) for row in paired]
    saving = Saving(None if out is None else Path(out), None, resume, overwrite)
    missing = list(dict.fromkeys(row.error for row in paired if row.path is None))
    for error in missing[:_MOST_ERRORS_NOTED]:
        note(f"rgl: {error}")
    if missing[_MOST_ERRORS_NOTED:]:
        note(f"rgl: {len(missing) - _MOST_ERRORS_NOTED:,} more files are not found; each one's captions say so")
    cache = None if cache is None else Path(cache)
    if out is None:
        # A file of captions goes by its path, so that correcting one caption keeps the results of the others.
        source = os.path.realpath(captions) if is_path(captions) else [task.details for task in tasks]
        saving = replace(saving, folder=_results_folder(cache, fingerprint(source, media and os.path.realpath(media))))
    checker = _load_checker(grounder, device, precision, cache)
    work = Work("Checking captions", [checker.fingerprint, quick], partial(_check, checker, quick))
    return Job(tasks, work, saving, caption_files(Path(captions)) if is_path(captions) and paired else ())


def _results_folder(cache: Path | None, name: str) -> Path | None:
    """The folder for a job with no file of its own. Where it cannot be written the job continues, and is not kept."""
    folder = (cache or user_cache_path("rgl")) / "checks" / f"{name}.job"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "used").write_bytes(b"")
    except OSError as error:
        note(f"{folder.parent}: cannot be written ({error.strerror}), so this job cannot be resumed")
        return None
    for used in folder.parent.glob("*.job/used") if cache is None else ():
        with suppress(OSError):
            if time.time() - used.stat().st_mtime > DAYS_KEPT * 24 * 3600:
                shutil.rmtree(used.parent)
    return folder


def _load_checker(
    grounder: str | Path | None, device: str | None, precision: str | None, cache: Path | None
) -> Checker:
    """It imports torch, which takes seconds, so it comes after the input has been found to be usable."""
    from rgl.data.extractor import Networks
    from rgl.inference.checker import Checker

    return Checker(Networks(cache=cache, device=device, precision=precision), grounder)


def _check(checker: Checker, quick: bool, tasks: Sequence[JobTask]) -> Iterator[CheckResult]:
    """Memory holds one encoding, and the frames of the next few."""
    # An opened file holds no frames. It remembers its size and its cuts, which its other spans need too.
    read = partial(_read, checker, lru_cache(maxsize=64)(open_media))
    groups = (list(group) for _, group in groupby(tasks, lambda task: (task.path, task.span)))
    for results, media, shots in in_a_thread(map(read, groups)):
        if media is None:
            yield from results
            continue
        try:
            watched = None if shots is None else checker.watch_windows(media, shots, quick)
        except InputError as error:  # A long video's later windows are decoded here.
            if not str(error).startswith(f"{media.name}:"):
                raise
            yield from _failed(results, error)
            continue
        yield from (_checked(checker, media, watched, result) for result in results)
        del watched


def _read(
    checker: Checker, open_file: Callable[[Path], Media], tasks: list[JobTask]
) -> tuple[list[CheckResult], Media | None, Iterator[Shot] | None]:
    """The unchecked results of tasks with one file and one span, with their frames or else with their error."""
    path, (start, end), _ = tasks[0]
    results = [CheckResult(name, file, text, start, end, error=error) for _, _, (name, file, text, error) in tasks]
    if path is None:
        return results, None, None
    try:
        span = _span(media := open_file(path), start, end)
        return results, media, checker.read(media, span) if any(row.caption.strip() for row in results) else None
    except InputError as error:
        return _failed(results, error), None, None


def _failed(results: Sequence[CheckResult], error: InputError) -> list[CheckResult]:
    note(f"rgl: {error}")
    return [replace(result, error=str(error)) for result in results]


def _checked(checker: Checker, media: Media, watched: Watched | None, result: CheckResult) -> CheckResult:
    text = result.caption
    if watched is None or not text.strip():
        return replace(result, checked=CheckedCaption(media.name, text, None, (), media.info.width, media.info.height))
    try:
        return replace(result, checked=checker.check(watched, text))
    except InputError as error:
        checker.check(watched, _PLAIN_CAPTION)  # If this fails too, the caption is not at fault.
        message = f"{media.name}: its caption {text[:40]!r} cannot be checked: {error}"
        note(f"rgl: {message}")
        return replace(result, error=message)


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
