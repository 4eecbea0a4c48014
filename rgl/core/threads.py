"""Decoding beside the networks."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
_AHEAD = 2


def in_a_thread(items: Iterator[T]) -> Iterator[T]:
    """Yield `items`, none of which is None, while a thread makes the next few. Its errors are raised here."""
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item
