"""The loop that trains every network in the library. It lies this low because preparing a store may train one."""

import math
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from rgl.core import processes
from rgl.core.devices import autocast, seeded
from rgl.core.errors import TrainingError
from rgl.core.progress import track
from rgl.core.schedule import Schedule

TOTAL = "loss"
"""The name of the loss that is minimised. A task's other losses are only reported."""


@dataclass
class Progress:
    """How far a training is. No generator's state is needed, as each step seeds its own.

    Attributes:
        epoch: The epochs that are done.
        batch: The batches that are done of the next.
        step: The steps taken in all.
        scaler: The state of the loss scaling in float16.
    """

    epoch: int = 0
    batch: int = 0
    step: int = 0
    scaler: dict[str, Any] = field(default_factory=dict)


class Task(nn.Module):
    """What `fit` trains. It holds the network as a submodule, and must define `batches` and `forward`."""

    def batches(self, epoch: int) -> Sequence[Any]:
        """The batches of an epoch, which is counted from 0. A batch may be as little as its examples' places."""
        raise NotImplementedError

    def load(self, batches: Sequence[Any]) -> Generator[Sequence[Any], None, None]:
        """The pieces of each batch, whose gradients are added up. By default a batch is its own only piece."""
        yield from ([batch] for batch in batches)

    def forward(self, piece: Any) -> dict[str, Tensor]:
        """A piece's part in its batch's losses, of which `TOTAL` is minimised."""
        raise NotImplementedError

    def after_step(self, progress: Progress, losses: dict[str, float], epoch: float, rate: float) -> None:
        """Take note of a step, which ended at the point `epoch` and used the share `rate` of the learning rate."""

    def after_epoch(self, progress: Progress) -> None:
        """Validate, save or report."""

    def advice(self, batch: Any) -> str:
        """What to tell the user when a batch's loss is not finite."""
        return "lower the learning rate with --set lr=..."


def fit(
    task: Task,
    optimizer: torch.optim.Optimizer,
    schedule: Schedule,
    *,
    seed: int,
    clip: float = math.inf,
    precision: str = "fp32",
    progress: Progress | None = None,
    shared: bool = False,
    title: str = "Training",
) -> None:
    """Train a task on the device that its weights are on. The caller's random numbers are left alone.

    Args:
        optimizer: Each of its groups' `lr` is that group's peak rate.
        clip: The largest norm of the gradient.
        precision: `fp32`, `bf16` or `fp16`.
        progress: Where to resume. It is updated in place.
        shared: Whether a launcher's processes train together, each with its own pieces of every batch.
        title: What the progress bar says.

    Raises:
        TrainingError: A loss or a gradient is not finite. The weights are those from before that step.
    """
    progress, rank = progress or Progress(), processes.process_index() if shared else 0
    updater = Updater(task, optimizer, clip, precision, shared=shared)
    if progress.scaler:
        updater.scaler.load_state_dict(progress.scaler)
    while progress.epoch < schedule.epochs:
        batches = task.batches(progress.epoch)
        left = batches[progress.batch :]
        shown = title if schedule.epochs == 1 else f"{title}, epoch {progress.epoch + 1} of {schedule.epochs}"
        with closing(task.load(left)) as loaded:
            for pieces in loaded if rank else track(loaded, shown, len(left)):
                rate = schedule.share(progress.epoch + (progress.batch + 0.5) / len(batches))
                step_seed = int(np.random.SeedSequence([seed, progress.step, rank]).generate_state(1)[0])
                try:
                    with seeded(step_seed, updater.device):
                        losses = updater.step(pieces, rate)
                except TrainingError as error:
                    place = f"epoch {progress.epoch + 1}, batch {progress.batch + 1}"
                    advice = task.advice(batches[progress.batch])
                    raise TrainingError(f"training stopped at {place} ({error}); {advice}") from error
                progress.batch, progress.step = progress.batch + 1, progress.step + 1
                progress.scaler = updater.scaler.state_dict()
                task.after_step(progress, losses, progress.epoch + progress.batch / len(batches), rate)
        progress.epoch, progress.batch = progress.epoch + 1, 0
        task.after_epoch(progress)
    task.eval()


class Updater:
    """Takes one step of the optimiser. The step is the same however its batch is cut into pieces and processes."""

    def __init__(
        self, task: Task, optimizer: torch.optim.Optimizer, clip: float, precision: str, *, shared: bool = False
    ) -> None:
        self.task, self.device = task, next(task.parameters()).device
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=precision == "fp16")
        self._optimizer, self._clip, self._precision = optimizer, clip, precision
        self._peaks = [group["lr"] for group in optimizer.param_groups]
        self._parallel = None
        if shared and processes.process_count() > 1:
            # The context LSTM is idle in a batch of single sentences, and so is a loss's head where nothing is boxed.
            self._parallel = DistributedDataParallel(task, find_unused_parameters=True)

    def step(self, pieces: Sequence[Any], rate: float) -> dict[str, float]:
        """Learn from this process's pieces of a batch at a share of the peak rate, and give the batch's losses."""
        self.task.train()
        self._optimizer.zero_grad()
        losses = self._backward(pieces)
        self.scaler.unscale_(self._optimizer)
        norm = nn.utils.clip_grad_norm_(self.task.parameters(), self._clip)
        # Under loss scaling an infinite gradient is routine: the scaler skips that step.
        checked = losses if self.scaler.is_enabled() else losses | {"gradient": float(norm)}
        if broken := [name for name, value in checked.items() if not math.isfinite(value)]:
            raise TrainingError(f"not finite: {', '.join(broken)}")
        for group, peak in zip(self._optimizer.param_groups, self._peaks, strict=True):
            group["lr"] = peak * rate
        self.scaler.step(self._optimizer)
        self.scaler.update()
        return losses

    def _backward(self, pieces: Sequence[Any]) -> dict[str, float]:
        parallel, totals = self._parallel, Counter[str]()
        for number, piece in enumerate(pieces, 1):
            with parallel.no_sync() if parallel and number < len(pieces) else nullcontext():
                with autocast(self.device, self._precision):
                    losses = (parallel or self.task)(piece)
                # PyTorch averages the processes' gradients, and their parts of the batch must be summed.
                self.scaler.scale(losses[TOTAL] * (processes.process_count() if parallel else 1)).backward()
            totals.update(dict(zip(losses, torch.stack(list(losses.values())).tolist(), strict=True)))
        return processes.total(totals) if parallel else dict(totals)
