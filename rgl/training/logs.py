"""The record of a training: JSON lines, a plot of their curves, and TensorBoard events where they are asked for."""

import json
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rgl.core.errors import InputError
from rgl.core.files import replacing, write_text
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
        self._records: list[dict[str, Any]] = []
        if (path := folder / LOG).is_file():
            for line in path.read_text(encoding="utf-8").splitlines():
                with suppress(json.JSONDecodeError):  # A crash can tear the last line.
                    record = json.loads(line)
                    if record["step"] <= step and (record["split"] == "train" or record["epoch"] <= epoch):
                        self._records.append(record)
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
