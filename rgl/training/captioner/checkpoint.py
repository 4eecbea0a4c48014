"""The state that training resumes from: one file, replaced all or nothing."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from pydantic import TypeAdapter
from torch import Tensor

from rgl.core.errors import InputError
from rgl.core.loop import Progress
from rgl.core.runs import CHECKPOINT
from rgl.core.weights import read_tensors, write_tensors

_ADVICE = "restore it, or start again with --overwrite"


@dataclass
class RunProgress(Progress):
    """How far a run is, with the epoch, from 1, whose weights are kept, and that epoch's validation scores."""

    best_epoch: int = 0
    best: dict[str, float | bool] = field(default_factory=dict)
    highest: float = 0.0  # The best CIDEr of any epoch, kept or not.


def save_checkpoint(
    folder: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer, progress: RunProgress
) -> None:
    """Write the weights, the optimiser's moments, the progress, and a checksum of them all."""
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    write_tensors(folder / CHECKPOINT, tensors, progress=json.dumps(asdict(progress)))


def read_checkpoint(folder: Path) -> tuple[dict[str, Tensor], RunProgress]:
    """A run's checkpoint, if it is intact. Format 1 has no checksum, so its values are only checked to be finite."""
    tensors, metadata = read_tensors(folder / CHECKPOINT, _ADVICE)
    try:
        values = asdict(RunProgress(**json.loads(metadata["progress"])))
        return tensors, TypeAdapter(RunProgress).validate_python(values)
    except (KeyError, TypeError, ValueError) as error:
        raise _damaged(folder) from error


def load_checkpoint(folder: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> RunProgress:
    """Restore the last checkpoint. With none, training is at its start."""
    if not (folder / CHECKPOINT).is_file():
        return RunProgress()
    tensors, progress = read_checkpoint(folder)
    weights = {key.removeprefix("model/"): tensors.pop(key) for key in list(tensors) if key.startswith("model/")}
    moments = {}
    for index, weight in enumerate(weight for group in optimizer.param_groups for weight in group["params"]):
        shapes = {"step": (), "exp_avg": weight.shape, "exp_avg_sq": weight.shape}
        if all(
            getattr(tensors.get(f"optimizer/{index}/{name}"), "shape", None) == size for name, size in shapes.items()
        ):
            moments[index] = {name: tensors.pop(f"optimizer/{index}/{name}") for name in shapes}
    if tensors or {k: v.shape for k, v in weights.items()} != {k: v.shape for k, v in model.state_dict().items()}:
        raise _damaged(folder)
    model.load_state_dict(weights)
    optimizer.load_state_dict({"state": moments, "param_groups": optimizer.state_dict()["param_groups"]})
    return progress


def _damaged(folder: Path) -> InputError:
    return InputError(f"{folder / CHECKPOINT}: is damaged; {_ADVICE}")
