"""The processes that `torchrun` or `accelerate launch` started. Without a launcher there is one."""

import os
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


@cache
def _launched() -> Any:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return None
    from accelerate import PartialState

    from graph_builders.devices import default_device
    from rgl.core.devices import leave_group_at_exit

    leave_group_at_exit()
    # One process may wait for hours while another ends its share, or trains the relation head.
    # Processes cannot share the work on Apple's GPUs, so there they use the CPU.
    return PartialState(cpu=default_device().type in ("cpu", "mps"), timeout=timedelta(days=7))


def process_index() -> int:
    """This process's number among those of all machines, from 0."""
    return 0 if _launched() is None else int(_launched().process_index)


def process_count() -> int:
    """How many processes there are on all machines."""
    return 1 if _launched() is None else int(_launched().num_processes)


def is_first() -> bool:
    """Whether this process is the one that commits and reports."""
    return process_index() == 0


def launched_device() -> str | None:
    """The device that the launcher gave this process."""
    return None if _launched() is None else str(_launched().device)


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
