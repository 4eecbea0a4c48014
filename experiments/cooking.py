"""Fine-tuning `bundled-video` on YouCook2's videos, beside both stages from scratch.

    python experiments/cooking.py STORE --out DIR

STORE is made by `rgl prepare videos DATA/youcook600 --like bundled-video --add-classes`.
"""

import argparse
from pathlib import Path

from rgl.evaluation import evaluate
from rgl.training import train

# The presets are for far more sentences, and would know too few words and train too little.
SCRATCH = ["text.min_count=2", "model.graph.min_count=2", "train={pretrain_epochs: 2, epochs: 8, batch_size: 32}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--init", default="bundled-video")
    options = parser.parse_args()
    store, out = options.store, options.out
    train("fine-tuning", None, store, out / "fine-tuned", init=options.init, resume=True)
    train("language", "rgl-open", store, out / "language", overrides=SCRATCH, resume=True)
    train("visual-mapping", None, store, out / "scratch", init=out / "language", resume=True)
    for run in (options.init, out / "fine-tuned", out / "scratch"):
        print(f"{Path(run).name}: CIDEr {evaluate(run, store, 'val')['CIDEr']:.1f}")


if __name__ == "__main__":
    main()
