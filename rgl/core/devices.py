"""Accelerate, for the length of one call: the device, the precision, and the other processes of a launcher."""

from __future__ import annotations

import atexit
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import torch

from graph_builders.devices import choose_device, default_device
from rgl.core.errors import InputError
from rgl.core.progress import note

if TYPE_CHECKING:
    from accelerate import Accelerator


@contextmanager
def own_accelerator(device: str | torch.device | None = None, precision: str | None = None) -> Iterator[Accelerator]:
    """An accelerator for this block, alone or as `torchrun` or `accelerate launch` set it up.

    Afterwards the caller's Accelerate state, thread count and random state are as they were. Only a launcher's process
    group stays, since the processes could not join a second time.

    Args:
        device: By default the machine's accelerator, or the CPU.
        precision: `fp32`, `bf16` or `fp16`; by default the launcher's.
    """
    from accelerate import Accelerator, DistributedDataParallelKwargs
    from accelerate.state import AcceleratorState, GradientState, PartialState
    from accelerate.utils import patch_environment

    processes = int(os.environ.get("WORLD_SIZE", 1)) if "LOCAL_RANK" in os.environ else 1
    chosen = choose_device(device) if processes == 1 else _shared_device(device)
    if chosen.type == "cpu" and precision == "fp16":
        raise InputError("train.precision is fp16, which needs a GPU; set it to bf16 or fp32")
    mixed = "no" if precision == "fp32" else precision or os.environ.get("ACCELERATE_MIXED_PRECISION", "no")
    # The context LSTM is idle in a batch of single sentences, and so is a loss's head where nothing is annotated.
    handlers = [DistributedDataParallelKwargs(find_unused_parameters=True)]

    with ExitStack() as stack:
        for kind in (PartialState, AcceleratorState, GradientState):  # Each keeps one state for the whole process.
            stack.enter_context(_set_aside(kind._shared_state))
        stack.callback(_restore_threads, torch.get_num_threads())
        with patch_environment(**{"ACCELERATE_TORCH_DEVICE": str(chosen)} if device and processes == 1 else {}):
            accelerator = Accelerator(cpu=chosen.type == "cpu", mixed_precision=mixed, kwargs_handlers=handlers)
        leave_group_at_exit()
        if processes > 1 and (accelerator.num_processes < processes or accelerator.device.type != chosen.type):
            raise InputError(f"{processes} processes cannot work together on {chosen.type}; start one, or use the CPU")
        own = accelerator.device.type
        devices = [] if own == "cpu" else range(torch.get_device_module(own).device_count())
        stack.enter_context(torch.random.fork_rng(devices, device_type=own))
        yield accelerator


@cache
def leave_group_at_exit() -> None:
    """End any process group before Python does. Its threads can otherwise abort a process whose work is done."""

    @atexit.register
    def leave() -> None:
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()


def seed_device(seed: int, device: torch.device) -> None:
    """Seed the generators that work on `device` draws from. Work on a CPU leaves those of a GPU alone."""
    (torch.default_generator.manual_seed if device.type == "cpu" else torch.manual_seed)(seed)


def _shared_device(name: str | torch.device | None) -> torch.device:
    """The kind of device for a launcher's processes. Accelerate gives each its own, but cannot join them on MPS."""
    if name is None and default_device().type == "mps":
        note("Several processes cannot share Apple's GPU, so they run on the CPU")
        return torch.device("cpu")
    if (device := choose_device(name)).index is not None and name is not None:
        raise InputError(f"each of several processes takes its own device; give --device {device.type}, not {device}")
    return device


@contextmanager
def _set_aside(state: dict[str, Any]) -> Iterator[None]:
    """The dictionary is changed in place, as the caller's Accelerate objects share it."""
    before = dict(state)
    state.clear()
    try:
        yield
    finally:
        state.clear()
        state.update(before)


def _restore_threads(count: int) -> None:
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)
