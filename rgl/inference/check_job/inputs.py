"""The captions of a job, each with the photo or video that it names."""

from pathlib import Path
from typing import Any, NamedTuple

from rgl.captions import pair_captions
from rgl.inference.check_job.results import CheckResult


class Task(NamedTuple):
    """A caption to check, and its file. One whose file was not found has no path, and its result has the error."""

    result: CheckResult
    path: Path | None


def read_tasks(captions: Any, media: Path) -> list[Task]:
    """Each caption in the input's order. `media` is a folder, or the one file that all the captions are about."""
    return [
        Task(
            CheckResult(paired.id, paired.file, paired.text, paired.start, paired.end, error=paired.error), paired.path
        )
        for paired in pair_captions(captions, media)
    ]
