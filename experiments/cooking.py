"""Paragraphs about YouCook2's videos: with the context LSTM and without it, and fine-tuning beside training afresh.

    python -m experiments.cooking STORE --out DIR [--seeds 3] [--systems NAME...]

STORE is made by `rgl prepare videos DATA/youcook600 --like bundled-video --add-classes`. `rgl` and `rgl-no-cg` are
`rgl-open` through both stages on that store alone, and keep their last epoch. `fine-tuned` starts from `bundled-video`
with the default settings. The same command resumes.
"""

import argparse
from pathlib import Path

from experiments.study import Row, print_tables
from rgl.data import Store
from rgl.evaluation.evaluator import describe_split
from rgl.inference.captioner import Captioner
from rgl.training import train

# The preset is for far more sentences, and would know too few words and train too little.
SCRATCH = ["text.min_count=2", "model.graph.min_count=2", "train={pretrain_epochs: 2, epochs: 8, batch_size: 32}"]
AFRESH = {"rgl": SCRATCH, "rgl-no-cg": [*SCRATCH, "model.context=false"]}


def trained(system: str, seed: int, store: Path, out: Path, init: str) -> Path:
    run, seeding = out / f"{system}-{seed}", f"train.seed={seed}"
    if system in AFRESH:
        first = out / f"{system}-{seed}-language"
        train("language", "rgl-open", store, first, overrides=[*AFRESH[system], seeding], resume=True)
        train("visual-mapping", None, store, run, init=first, resume=True)
    else:
        train("fine-tuning", None, store, run, init=init, overrides=[seeding], resume=True)
    return run


def scored(run: Path | str, store: Path) -> Row:
    captioner = Captioner.load(run)
    results = describe_split(captioner, Store(store), "val", captioner.config.search, grounding="none")
    paragraphs = results.text_scores("paragraphs")
    row = {f"Paragraphs, {name}": (paragraphs, name) for name in ("CIDEr", "BLEU-4", "ROUGE-L", "RE@4")}
    return {"Sentences, CIDEr": (results.text_scores("dense"), "CIDEr"), **row}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--init", default="bundled-video")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--systems", nargs="+", choices=[*AFRESH, "fine-tuned"], default=[*AFRESH, "fine-tuned"])
    options = parser.parse_args()
    store, seeds = options.store, range(options.seeds)
    rows = {
        system: [scored(trained(system, seed, store, options.out, options.init), store) for seed in seeds]
        for system in options.systems
    }
    print_tables("val", rows | {Path(options.init).name: [scored(options.init, store)]})


if __name__ == "__main__":
    main()
