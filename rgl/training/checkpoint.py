"""The state that training goes on from: one file, replaced all or nothing.

No generator's state is in it, as each step seeds its own from the run's seed and the step's number.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from rgl.core.errors import InputError
from rgl.core.files import write_bytes
from rgl.core.runs import CHECKPOINT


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
    best: dict[str, float] = field(default_factory=dict)
    scaler: dict[str, Any] = field(default_factory=dict)


def save_checkpoint(folder: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer, progress: Progress) -> None:
    """Write the weights, the optimiser's moments and the progress."""
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    on_host = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    write_bytes(folder / CHECKPOINT, save(on_host, {"progress": json.dumps(asdict(progress))}))


def load_checkpoint(folder: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> Progress:
    """Restore the last checkpoint. With none, training is at its start."""
    if not (path := folder / CHECKPOINT).is_file():
        return Progress()
    weights: dict[str, torch.Tensor] = {}
    moments: dict[int, dict[str, torch.Tensor]] = {}
    try:
        with safe_open(path, "pt") as file:
            for key in file.keys():  # noqa: SIM118 (it is not a mapping)
                kind, *place, name = key.split("/")
                (weights if kind == "model" else moments.setdefault(int(place[0]), {}))[name] = file.get_tensor(key)
            progress = Progress(**json.loads(file.metadata()["progress"]))
        model.load_state_dict(weights)
    except (SafetensorError, RuntimeError) as error:
        raise InputError(f"{path}: is damaged; restore it, or start again with --overwrite") from error
    optimizer.load_state_dict({"state": moments, "param_groups": optimizer.state_dict()["param_groups"]})
    return progress
