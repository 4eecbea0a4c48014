"""The record of a training: JSON lines, a plot of their curves, and TensorBoard events where they are asked for."""

import json
import math
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from graph_builders.files import replacing, write_text
from rgl.core.errors import InputError
from rgl.core.progress import note
from rgl.core.runs import CURVES, EVENTS, LOG

_NOT_CURVES = ("split", "step", "epoch", "lr", "seconds", "oracle")


def check_tensorboard() -> None:
    """Refuse to start without the extra."""
    if find_spec("tensorboard") is None:
        raise InputError('train.tensorboard needs the tensorboard extra; in the checkout, pip install ".[tensorboard]"')


class Log:
    """Appends to a run's log. Lines from after the checkpoint at `step` are dropped, as those steps are taken again."""

    def __init__(self, folder: Path, step: int, epoch: int, tensorboard: bool) -> None:
        self._folder = folder
        path = folder / LOG
        self._records = [
            record
            for record in (_read(path) if path.is_file() else [])
            if record["step"] <= step and (record["split"] == "train" or record["epoch"] <= epoch)
        ]
        write_text(path, "".join(json.dumps(record) + "\n" for record in self._records))
        self._board = None
        if tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            self._board = SummaryWriter(str(folder / EVENTS), purge_step=step + 1)

    def add(self, split: str, step: int, epoch: float, values: Mapping[str, float]) -> None:
        """Write a line."""
        self._records.append({"split": split, "step": step, "epoch": round(epoch, 4), **values})
        with (self._folder / LOG).open("a", encoding="utf-8") as file:
            file.write(json.dumps(self._records[-1]) + "\n")
        if self._board is not None:
            for name, value in values.items():
                self._board.add_scalar(f"{split}/{name}", value, step)
            self._board.flush()

    def close(self) -> None:
        """Stop TensorBoard's writer."""
        if self._board is not None:
            self._board.close()

    def plot(self) -> None:
        """Draw the losses and the validation scores so far."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(11, 4), layout="constrained")
        for axes, split, title in zip(figure.subplots(1, 2), ("train", "val"), ("Training", "Validation"), strict=True):
            records = [record for record in self._records if record["split"] == split]
            for name in dict.fromkeys(name for record in records for name in record if name not in _NOT_CURVES):
                points = [(record["epoch"], record[name]) for record in records if name in record]
                axes.plot(*zip(*points, strict=True), label=name, marker="." if len(points) < 50 else None)
            axes.set(title=title, xlabel="epoch")
            if records:
                axes.legend(fontsize="small")
        with replacing(self._folder / CURVES) as temporary:
            figure.savefig(temporary, dpi=100)


def _read(path: Path) -> list[dict[str, Any]]:
    """A log's records. Training does not depend on them, so a line that a crash tore or that is damaged is skipped."""
    lines = [_record(line) for line in path.read_bytes().splitlines() if line.strip()]
    if damaged := [number for number, record in enumerate(lines, 1) if record is None]:
        note(f"{path}: line {damaged[0]} is damaged; {len(damaged)} of its {len(lines)} lines are skipped")
    return [record for record in lines if record is not None]


def _record(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line.decode("utf-8-sig"))
        numbers = all(math.isfinite(record[name]) for name in {*record, "step", "epoch"} - {"split"})
        return record if numbers and record["split"] in ("train", "val") else None
    except (ValueError, TypeError, LookupError, OverflowError):
        return None
