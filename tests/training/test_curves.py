"""Training takes the steps that it took in version 0.1.0, which wrote `curves-v1.json` and `unfinished-v1`."""

import json
import shutil
from pathlib import Path

import pytest

from rgl.training import train

FIXTURES = Path(__file__).parents[1] / "fixtures"
STORE, RUN, UNFINISHED = (FIXTURES / name for name in ("store-v1", "run-v1", "unfinished-v1"))
CURVES = json.loads((FIXTURES / "curves-v1.json").read_text())


def repeat(stage, out, epochs=3, **options):
    init, overrides = RUN if CURVES[stage]["init"] else None, CURVES[stage]["overrides"]
    return train(stage, RUN / "config.yaml", STORE, out, init=init, epochs=epochs, overrides=overrides, **options)


def assert_same_curve(stage, run):
    lines = [json.loads(line) for line in (run / "log.jsonl").read_text().splitlines()]
    for line, recorded in zip(lines, map(dict, CURVES[stage]["log"]), strict=True):
        assert line.pop("split") == recorded.pop("split")
        assert 0 < line.pop("graph_share", 0.5) < 1
        assert line == pytest.approx(recorded, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("stage", CURVES)
def test_each_stage_has_the_recorded_curve(stage, tmp_path):
    repeat(stage, tmp_path)
    assert_same_curve(stage, tmp_path)


def test_a_checkpoint_of_version_1_resumes_to_the_recorded_result(tmp_path, capsys):
    run = shutil.copytree(UNFINISHED, tmp_path / "run")
    assert repeat("visual-mapping", run, resume=True)["CIDEr"] == pytest.approx(197.704, abs=1e-3)
    assert "Epoch 1 of" not in capsys.readouterr().err
    assert_same_curve("visual-mapping", run)
