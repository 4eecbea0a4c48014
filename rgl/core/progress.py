"""Progress and notes, on stderr."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from graph_builders.terminal import note, printable

__all__ = ["note", "track"]

T = TypeVar("T")
_SECONDS_BETWEEN_LINES = 30.0
_SECONDS_AVERAGED = 3600.0  # Over Rich's own half minute, steps that take longer than that would show no time left.
_displayed: list[Progress] = []


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield `items`, with an estimate of the time left: a bar on a terminal, and a line now and then in a log."""
    console = Console(stderr=True, soft_wrap=True)
    if console.is_terminal:
        yield from _with_a_bar(items, escape(printable(description)), total, console)
        return
    began = told = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if done < total and (now := time.monotonic()) - told >= _SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - began) * (total - done) / done))
            note(f"{description}: {done}/{total}, about {left} left")
            told = now


def _with_a_bar(items: Iterable[T], description: str, total: int, console: Console) -> Iterator[T]:
    """A step within a step, even in another thread, gets a second row of the one display."""
    with ExitStack() as stack:
        if (bar := next(iter(_displayed), None)) is None:
            columns = (*Progress.get_default_columns(), MofNCompleteColumn())
            # Results that go to the same terminal are printed above the bar.
            bar = Progress(
                *columns,
                console=console,
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
                speed_estimate_period=_SECONDS_AVERAGED,
            )
            _displayed.append(stack.enter_context(bar))
            stack.callback(_displayed.remove, bar)
        stack.callback(bar.remove_task, task := bar.add_task(description, total=total))
        for item in items:
            yield item
            bar.advance(task)
