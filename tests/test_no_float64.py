"""Apple's GPUs have no float64. These tests find the calls that would fail there, on a machine without one."""

import inspect
from pathlib import Path

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from rgl.training import train

PHOTO = Path(__file__).parents[1] / "docs/images/astronaut.jpg"


class Float64OnDevice(TorchFunctionMode):
    """Records each line of ours that sends float64 to a device, or widens a tensor that `cpu()` has not just given."""

    def __init__(self):
        super().__init__()
        self.lines, self._on_host = set(), None

    def __torch_function__(self, function, _, arguments=(), options=None):
        result = function(*arguments, **(options := options or {}))
        if function is Tensor.cpu:
            self._on_host = result = result.view_as(result)
        elif isinstance(result, Tensor) and result.dtype == torch.float64:
            given = [*arguments, *options.values()]
            tensors = [value for value in given if isinstance(value, Tensor)]
            sent = options.get("device") or (
                function is Tensor.to and any(isinstance(v, str | torch.device) for v in given)
            )
            widened = tensors and not any(value.dtype == torch.float64 or value is self._on_host for value in tensors)
            caller = inspect.currentframe().f_back
            if (sent or widened) and caller.f_globals["__name__"].startswith(("rgl", "graph_builders", __name__)):
                self.lines.add(f"{caller.f_code.co_filename}:{caller.f_lineno}")
        return result


def test_the_watch_tells_the_faults_from_their_fixes():
    single, double, device = torch.ones(2), torch.ones(2, dtype=torch.float64), torch.device("cpu")
    with Float64OnDevice() as fixed:
        single.cpu().double().sum()
        double.float().to(device)
        double.to(device, torch.float32)
    with Float64OnDevice() as faulty:
        single.double().cpu()
        double.to(device).float()
        torch.tensor(double.numpy(), device=device)
    assert (len(fixed.lines), len(faulty.lines)) == (0, 3)


@pytest.mark.parametrize("command", [["ground", PHOTO, "A woman holds a black helmet."], ["detect", PHOTO]])
def test_the_default_networks(cli, command):
    with Float64OnDevice() as watch:
        assert cli(*command).status == 0
    assert not watch.lines


def test_training_and_using_a_run(cli, toy_store, toy_runs, tmp_path):
    with Float64OnDevice() as watch:
        train(
            "visual-mapping", "rgl-toy", toy_store, tmp_path, init=toy_runs[0], overrides=["model.hidden=32"], epochs=1
        )
        assert cli("describe", PHOTO, "--model", tmp_path).status == 0
    assert not watch.lines
