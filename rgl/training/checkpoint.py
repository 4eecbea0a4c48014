"""The state that training resumes from: one file, replaced all or nothing.

No generator's state is in it, as each step seeds its own from the run's seed and the step's number.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter
from torch import Tensor

from rgl.core.errors import InputError
from rgl.core.runs import CHECKPOINT
from rgl.core.weights import read_tensors, write_tensors

_ADVICE = "restore it, or start again with --overwrite"


@dataclass
class Progress:
    """How far training is.

    Attributes:
        epoch: The epochs that are done.
        batch: The batches that are done of the next.
        step: The steps taken in all.
        best_epoch: The epoch, from 1, whose weights are kept, and `best` its validation scores.
        scaler: The state of the loss scaling in half precision.
    """

    epoch: int = 0
    batch: int = 0
    step: int = 0
    best_epoch: int = 0
    best: dict[str, float | bool] = field(default_factory=dict)
    scaler: dict[str, Any] = field(default_factory=dict)


def save_checkpoint(folder: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer, progress: Progress) -> None:
    """Write the weights, the optimiser's moments, the progress, and a checksum of them all."""
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    write_tensors(folder / CHECKPOINT, tensors, progress=json.dumps(asdict(progress)))


def read_checkpoint(folder: Path) -> tuple[dict[str, Tensor], Progress]:
    """A run's checkpoint, if it is intact. Format 1 has no checksum, so its values are only checked to be finite."""
    tensors, metadata = read_tensors(folder / CHECKPOINT, _ADVICE)
    try:
        return tensors, TypeAdapter(Progress).validate_python(asdict(Progress(**json.loads(metadata["progress"]))))
    except (KeyError, TypeError, ValueError) as error:
        raise _damaged(folder) from error


def load_checkpoint(folder: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> Progress:
    """Restore the last checkpoint. With none, training is at its start."""
    if not (folder / CHECKPOINT).is_file():
        return Progress()
    tensors, progress = read_checkpoint(folder)
    weights = {key.removeprefix("model/"): tensors.pop(key) for key in list(tensors) if key.startswith("model/")}
    moments = {}
    for index, weight in enumerate(weight for group in optimizer.param_groups for weight in group["params"]):
        shapes = {"step": (), "exp_avg": weight.shape, "exp_avg_sq": weight.shape}
        if all(getattr(tensors.get(f"optimizer/{index}/{name}"), "shape", None) == own for name, own in shapes.items()):
            moments[index] = {name: tensors.pop(f"optimizer/{index}/{name}") for name in shapes}
    if tensors or {k: v.shape for k, v in weights.items()} != {k: v.shape for k, v in model.state_dict().items()}:
        raise _damaged(folder)
    model.load_state_dict(weights)
    optimizer.load_state_dict({"state": moments, "param_groups": optimizer.state_dict()["param_groups"]})
    return progress


def _damaged(folder: Path) -> InputError:
    return InputError(f"{folder / CHECKPOINT}: is damaged; {_ADVICE}")
