"""One step of the optimiser, over any number of processes and passes."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import nullcontext

import torch
from accelerate import Accelerator

from rgl.core.batch import COUNTS, Batch, to_device
from rgl.core.errors import TrainingError
from rgl.models.captioner.model import Model
from rgl.training.config import TrainConfig
from rgl.training.losses import TOTAL
from rgl.training.objectives import Likelihood
from rgl.training.speedups.switch import SPEEDUPS, speedups


def make_optimizer(model: Model, config: TrainConfig, lr: float, *, transferred: bool) -> torch.optim.Optimizer:
    """Adam. The region classifier learns more slowly if it was `transferred` from the detector."""
    groups: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
    for name, weight in model.named_parameters():
        slow = transferred and name.startswith("region_encoder.classifier.")
        decay = config.weight_decay if weight.dim() > 1 and not slow else 0.0
        share = config.context_lr if name.startswith("context.lstm.") else 1.0
        if weight.requires_grad:
            groups.setdefault((lr * (config.transferred_lr if slow else share), decay), []).append(weight)
    settings = [{"params": own, "peak_lr": peak, "weight_decay": decay} for (peak, decay), own in groups.items()]
    return torch.optim.AdamW(settings, lr=lr, fused=True)


class Updater:
    """Takes steps that do not depend on how a batch is shared out.

    Shares hold different numbers of words and boxes, so each loss's sum is divided by the whole batch's count.
    """

    def __init__(
        self,
        accelerator: Accelerator,
        objective: Likelihood,
        optimizer: torch.optim.Optimizer,
        clip: float,
        speedups: Collection[str] = SPEEDUPS,
    ) -> None:
        self._accelerator, self._objective, self._clip, self._speedups = accelerator, objective, clip, speedups
        self._wrapped, self._optimizer = accelerator.prepare(objective, optimizer)

    def total(self, values: Sequence[float]) -> list[float]:
        """Sums over the processes."""
        if self._accelerator.num_processes == 1:
            return list(values)
        return list(self._accelerator.reduce(torch.tensor(values, device=self._accelerator.device), "sum").tolist())

    def step(self, pieces: Sequence[Batch], rate: float) -> dict[str, float]:
        """Learn from this process's pieces of a batch at a share of the learning rate, and give the batch's losses."""
        accelerator = self._accelerator
        own = [float(sum(piece.counts.get(name, 0) for piece in pieces)) for name in COUNTS]
        counts = dict(zip(COUNTS, map(int, self.total(own)), strict=True))
        self._wrapped.train()
        self._optimizer.zero_grad()
        losses: Counter[str] = Counter()
        for piece in pieces:
            with nullcontext() if piece is pieces[-1] else accelerator.no_sync(self._wrapped):
                with speedups(self._objective.model, self._speedups):
                    means = self._objective.means(self._wrapped(to_device(piece, accelerator.device)), counts)
                real = float(bool(piece.counts))
                # Gradients are averaged over the processes, and the shares' parts must be summed.
                factor = real * accelerator.num_processes * accelerator.gradient_accumulation_steps
                accelerator.backward(means[TOTAL] * factor)
            losses.update(dict(zip(means, (torch.stack(list(means.values())).detach() * real).tolist(), strict=True)))
        totals = self._total_losses(losses)
        norm = accelerator.clip_grad_norm_(self._objective.parameters(), self._clip)
        # Under loss scaling an infinite gradient is routine: the scaler skips that step.
        checked = totals if accelerator.scaler is not None else totals | {"gradient": float(norm)}
        if bad := [name for name, value in checked.items() if not abs(value) < float("inf")]:
            raise TrainingError(f"not finite: {', '.join(bad)}")
        for group in self._optimizer.param_groups:
            group["lr"] = group["peak_lr"] * rate
        self._optimizer.step()
        return totals

    def _total_losses(self, losses: Counter[str]) -> dict[str, float]:
        """Each loss's sum over the processes. A loss may apply to the shares of only some of them."""
        names = [*self._objective.losses, TOTAL]
        sums = self.total([value for name in names for value in (float(losses[name]), float(name in losses))])
        return {name: total for name, total, present in zip(names, sums[::2], sums[1::2], strict=True) if present}
