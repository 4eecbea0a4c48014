"""What `test_processes.py` runs alone and under torchrun: an epoch of stage 2, then an evaluation."""

import sys
from pathlib import Path

from rgl.evaluation import evaluate
from rgl.training import train


def run(store, first, out, *overrides):
    # Ten videos of two or three sentences, in batches of five at most: shares are uneven, and some are empty.
    settings = ["train={batch_size: 5, lr: 0.003, log_every: 1}", *overrides]
    train("visual-mapping", None, store, out / "run", init=first, epochs=2, overrides=settings)
    evaluate(out / "run", store, "val", out=out / "val")


if __name__ == "__main__":
    run(*map(Path, sys.argv[1:]))
