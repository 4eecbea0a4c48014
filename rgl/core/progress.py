"""Progress and notes, on stderr."""

import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from graph_builders.terminal import note, printable

__all__ = ["note", "track"]

T = TypeVar("T")
_SECONDS_BETWEEN_LINES = 30.0


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield `items`, with an estimate of the time left: a bar on a terminal, and a line now and then in a log."""
    console = Console(stderr=True, soft_wrap=True)
    if console.is_terminal:
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        # Results that go to the same terminal are printed above the bar.
        with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
            yield from bar.track(items, total=total, description=escape(printable(description)))
        return
    began = told = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if done < total and (now := time.monotonic()) - told >= _SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - began) * (total - done) / done))
            note(f"{description}: {done}/{total}, about {left} left")
            told = now
