"""Every later version must open the run in `fixtures`, and get from it what the version that wrote it did."""

from pathlib import Path

import pytest

import rgl
from rgl.data import Store
from rgl.data.batch.loader import load_example
from rgl.evaluation import evaluate
from rgl.graphs import SceneGraphEncoder
from rgl.inference.captioner import Captioner
from rgl.training import train

STORE, RUN = (Path(__file__).parent / "fixtures" / name for name in ("store-v1", "run-v1"))


def test_a_run_of_version_1_computes_what_it_did():
    captioner, store = Captioner.load(RUN), Store(STORE)
    example = load_example(store, store.videos("val")[0], captioner.collator, language=False)
    written = captioner.write([example])[0][1].words
    assert " ".join(written) == "a yellow diamond beside a square is moving down after the yellow one"
    fed = [caption.log_probability for _, caption in sorted(captioner.read([example]).items())]
    assert fed == pytest.approx([-2.56133, -2.29733, -1.953], abs=1e-3)


def test_a_run_of_version_1_serves_every_use(toy_store, tmp_path):
    assert evaluate(RUN, STORE, "val")["BLEU-1"] > 30
    assert "yellow" in rgl.load(RUN).describe(Store(toy_store).videos("val")[0].path, [(0, 2), (2, 4)]).paragraph
    assert "diamond" in SceneGraphEncoder.from_run(RUN, "language").vocabulary.objects
    assert train("self-critical", None, STORE, tmp_path, init=RUN, epochs=1)["BLEU-4"] > 0
