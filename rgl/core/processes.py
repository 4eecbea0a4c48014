"""The processes that `torchrun` or `accelerate launch` started. Without a launcher there is one."""

import atexit
import os
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

from rgl.core.errors import InputError
from rgl.core.progress import note

T = TypeVar("T")


def _launched(cpu: bool = False) -> Any:
    """Accelerate's state, which is one for the whole process. The first call decides whether it works on the CPU."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return None
    from accelerate import PartialState

    from graph_builders.devices import default_device

    _leave_group_at_exit()
    # One process may wait for hours while another ends its share, or trains the relation head.
    return PartialState(cpu=cpu or default_device().type in ("cpu", "mps"), timeout=timedelta(days=7))


@cache
def _leave_group_at_exit() -> None:
    """End the process group before Python does. Its threads can otherwise abort a process whose work is done."""
    from torch import distributed

    atexit.register(lambda: distributed.is_initialized() and distributed.destroy_process_group())


def process_index() -> int:
    """This process's number among those of all machines, from 0."""
    return 0 if _launched() is None else int(_launched().process_index)


def process_count() -> int:
    """How many processes there are on all machines."""
    return 1 if _launched() is None else int(_launched().num_processes)


def is_first() -> bool:
    """Whether this process is the one that commits and reports."""
    return process_index() == 0


def launched_device(name: str | None = None) -> str | None:
    """The device `name`; or, under a launcher, the device of that kind that this process was given."""
    if (state := _launched(cpu=name == "cpu")) is None:
        return name
    from graph_builders.devices import choose_device

    wanted = choose_device(name)
    if name is None and wanted.type == "mps":
        note("Several processes cannot share Apple's GPU, so they run on the CPU")
    if name is not None and wanted.index is not None:
        raise InputError(f"each of several processes takes its own device; give --device {wanted.type}, not {name}")
    if name is not None and wanted.type != state.device.type:
        raise InputError(f"{state.num_processes} processes cannot work together on {name}; start one, or use the CPU")
    return "cpu" if state.device.type == "cpu" else str(state.device)


def wait_for_all() -> None:
    """Continue when every process is here."""
    if _launched() is not None:
        _launched().wait_for_everyone()


def from_first(value: T) -> T:
    """The value that the first process gave, in every process."""
    if _launched() is None:
        return value
    from accelerate.utils import broadcast_object_list

    return broadcast_object_list([value])[0]


def gather(value: T) -> list[T]:
    """Every process's value, in the order of their numbers."""
    if _launched() is None:
        return [value]
    from accelerate.utils import gather_object

    return list(gather_object([value]))


def total(numbers: Mapping[str, Any]) -> dict[str, Any]:
    """The sum of each named number over the processes that have it."""
    sums: Counter[str] = Counter()
    for part in gather(dict(numbers)):
        sums.update(part)
    return dict(sums)
