"""Choosing the device and joining the other processes."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import torch

from rgl.core.errors import InputError

if TYPE_CHECKING:
    from accelerate import Accelerator


def default_device() -> torch.device:
    """The machine's accelerator, or the CPU."""
    device = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    return device or torch.device("cpu")


def start_accelerator(precision: str | None = None) -> Accelerator:
    """Accelerate, alone or as `torchrun` or `accelerate launch` set it up. With no `precision`, theirs is used."""
    from accelerate import Accelerator, DistributedDataParallelKwargs
    from accelerate.state import AcceleratorState, is_initialized

    on_cpu = default_device().type == "cpu"
    if on_cpu and precision == "fp16":
        raise InputError("train.precision is fp16, which needs a GPU; set it to bf16 or fp32")
    mixed = "no" if precision == "fp32" else precision or os.environ.get("ACCELERATE_MIXED_PRECISION", "no")
    if is_initialized() and AcceleratorState(cpu=on_cpu).mixed_precision != mixed:
        AcceleratorState._reset_state()  # Accelerate would keep the first call's precision for the whole process.
    # The context LSTM is idle in a batch of single sentences, and so is a loss's head where nothing is annotated.
    handlers = [DistributedDataParallelKwargs(find_unused_parameters=True)]
    return Accelerator(cpu=on_cpu, mixed_precision=mixed, kwargs_handlers=handlers)
