"""A list of tasks, each of which is done once: by any process, in this run or in an earlier one."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from graph_builders.checksums import fingerprint
from rgl.core import processes
from rgl.core.errors import InputError
from rgl.core.files import check_writable, sole_writer
from rgl.core.outputs import InputPaths, check_apart, make_records_folder
from rgl.core.progress import note, track
from rgl.core.version import __version__
from rgl.inference.jobs.journal import Journal, file_state
from rgl.inference.jobs.lines import LinesFile
from rgl.inference.jobs.results import LAYOUT, FailedFile, json_line

Result = TypeVar("Result")


class JobTask(NamedTuple):
    """What gives one result.

    Attributes:
        path: The photo or video, or None if it was not found.
        span: Its part. Tasks of one file and one span go to one process, one after another.
        details: JSON values of whatever else the result depends on, such as a caption.
    """

    path: Path | None
    span: tuple[float | None, float | None] = (None, None)
    details: Any = None


@dataclass(frozen=True)
class Work:
    """What a job does.

    Attributes:
        title: What the progress bar says.
        settings: JSON values of all that decides a result, but for its task. Only their checksum is saved.
        run: Gives one result for each task, in order. A result with an `error` is never reused.
    """

    title: str
    settings: Any
    run: Callable[[Sequence[JobTask]], Iterable[Any]]


@dataclass(frozen=True)
class Saving:
    """Where a job keeps its results: in `out` and beside it, or else in `folder`, or else only while it exists."""

    out: Path | None = None
    folder: Path | None = None
    resume: bool = True
    overwrite: bool = False

    def check(self, inputs: InputPaths) -> None:
        """Refuse, before any work, a file that cannot be written or must not be replaced."""
        if self.out is None:
            if processes.process_count() > 1:
                raise InputError("several processes need a file for their results; give --out FILE.jsonl")
        elif processes.is_first():
            check_apart([self.out], inputs)
            check_writable(self.out)
            LinesFile(self.out, self.overwrite).check()


class Job(Iterator[Result]):
    """An iterator with a result for each input, in the input's order. The work is done as it is read.

    `describe_job`, `detect_job` and `check_captions` make one. Under `torchrun` or `accelerate launch` every process
    must read it to its end. The first one gets all the results, and the others get none.

    Attributes:
        inputs: The files that it reads.

    Example:
        >>> from rgl.inference import SceneGraphDetector, detect_job
        >>> job = detect_job(SceneGraphDetector(), ["gone.jpg"], out="graphs.jsonl")
        >>> [type(result).__name__ for result in job], len(job.results())
        (['FailedFile'], 0)
    """

    def __init__(self, tasks: Sequence[JobTask], work: Work, saving: Saving, also_read: Iterable[Path] = ()) -> None:
        self.inputs = [*also_read, *dict.fromkeys(task.path for task in tasks if task.path is not None)]
        saving.check(self.inputs)
        lines = None if saving.out is None else LinesFile(saving.out, saving.overwrite)
        folder = lines.folder if lines else saving.folder
        journal = Journal(folder or Path(tempfile.mkdtemp(prefix="rgl-")))
        if folder is None:
            weakref.finalize(journal, shutil.rmtree, journal.folder, ignore_errors=True)
        # The generator has no reference to the job, so dropping a job frees its lock and its networks at once.
        run = _Run(work, journal, lines, is_kept=folder is not None)
        self._saved = _SavedResults(journal, [])
        self._coming = run.lead(tasks, saving.resume, self._saved.keys) if processes.is_first() else run.follow()

    def __next__(self) -> Result:
        return next(self._coming)

    def results(self) -> Sequence[Any]:
        """Finish the job, and give its results for a page or an export.

        Returns:
            Every result that is not a `FailedFile`. Each is read from disk when it is used.
        """
        for _ in self:
            pass
        return self._saved


@dataclass(frozen=True)
class _SavedResults(Sequence[Any]):
    journal: Journal
    keys: list[str]

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, place: Any) -> Any:
        keys = self.keys[place]
        return _SavedResults(self.journal, keys) if isinstance(place, slice) else self.journal[keys]


@dataclass(frozen=True)
class _Run:
    """One process's part in one run of a job. The first process plans it, and alone writes the lines."""

    work: Work
    journal: Journal
    lines: LinesFile | None
    is_kept: bool

    def lead(self, tasks: Sequence[JobTask], resume: bool, yielded: list[str]) -> Iterator[Any]:
        """Yield every task's result, and list in `yielded` the keys of those that are not failed files."""
        if self.lines:
            make_records_folder(self.lines.path)
        with sole_writer(self.journal.folder) if self.lines else nullcontext():
            # Whoever deletes the job's file means to start again.
            if not resume or (self.lines and not self.lines.path.exists()):
                self.journal.clear()
            settings = fingerprint(__version__, LAYOUT, self.work.title, self.work.settings)
            keys = [fingerprint(settings, str(task.path), task.span, task.details) for task in tasks]
            self.journal.reuse({key: task.path for key, task in zip(keys, tasks, strict=True)})
            if reused := sum(key in self.journal for key in keys):
                note(f"Resuming: {reused:,} of {len(keys):,} results are saved from an earlier run")
            left = {key: task for key, task in zip(keys, tasks, strict=True) if key not in self.journal}
            done = self._collect(keys, left)
            steps = track(done, self.work.title, len(left)) if len(left) > 1 else done
            for key in keys:
                while key not in self.journal:
                    next(steps)
                if not isinstance(result := self.journal[key], FailedFile):
                    yielded.append(key)
                yield result
            for _ in steps:
                pass

    def follow(self) -> Iterator[Any]:
        """Do this process's share, and yield nothing."""
        for _ in self._do_share({}):
            pass
        yield from ()

    def _collect(self, keys: list[str], left: dict[str, JobTask]) -> Iterator[None]:
        """Yield once for each new result of any process, when it is in the job's file. Then put that in order."""
        if self.lines and not self.lines.path.exists():
            self.lines.replace(())
        is_begun = False
        for _ in self._do_share(left):
            for key in filter(left.__contains__, self.journal.new_keys()):
                if self.lines and is_begun:
                    self.lines.add(json_line(self.journal[key]))
                elif self.lines:  # Only now do stale lines go, so a run that cannot start leaves the file as it was.
                    self.lines.replace(json_line(self.journal[key]) for key in keys if key in self.journal)
                is_begun = True
                yield
        if any(key not in self.journal for key in left):
            raise InputError(f"{self.journal.folder}: lacks some results; give --out a folder that all machines share")
        if self.lines:
            self.lines.replace(json_line(self.journal[key]) for key in keys)

    def _do_share(self, left: dict[str, JobTask]) -> Iterator[None]:
        """Yield after each result that this process has saved, and once more when every process has saved its own."""
        groups: dict[Any, list[tuple[str, JobTask]]] = {}
        for key, task in processes.from_first(left).items():
            groups.setdefault((task.path, task.span), []).append((key, task))
        process = processes.process_index()
        share = [pair for group in list(groups.values())[process :: processes.process_count()] for pair in group]
        states = [file_state(task.path) for _, task in share]
        results = self.work.run([task for _, task in share]) if share else ()
        for (key, task), state, result in zip(share, states, results, strict=True):
            self.journal.add(process, key, result, task.path if self.is_kept else None, state)
            yield
        processes.wait_for_all()
        yield
