"""Train the papers' systems with equal budgets, and print their table with bootstrap intervals.

    python benchmarks/study.py STORE --out DIR [--split val] [--systems gvd rgl ...] [--seeds 2] [--set KEY=VALUE]

Every system is the `rgl-small` preset with only its own change, and trains for as many epochs as that preset's two
stages together. Run the command again after any stop: it goes on from where it was.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from rgl.core.config import load_config
from rgl.data import Store
from rgl.evaluation import evaluate
from rgl.metrics import Scores, compare, intervals, score_captions, score_grounding, score_hallucination
from rgl.training import train
from rgl.training.config import Config

BASE = "rgl-small"
_GVD = ["model.context=false", "model.graph.kind=none"]
_PLAIN = ["model.regions={grounding_aware: false, layers: 0}", "loss={attention: 0, grounding: 0, classification: 0}"]
SYSTEMS = {
    "butd": [*_GVD, *_PLAIN],
    "gvd": _GVD,
    "rgl": [],
    "rgl-no-sg": ["model.graph.kind=none"],
    "rgl-unrefined": ["model.graph.kind=visual"],
    "rgl-no-ra": ["loss.attention=0"],
    "rgl-no-og": ["loss.grounding=0"],
    "rgl-oracle": ["model.graph.kind=oracle"],
}
SEEDED = ("gvd", "rgl", "rgl-no-sg")
COLUMNS = ("BLEU-4", "CIDEr", "Attn", "Grd", "F1_all", "CHAIR_i", "CHAIR_s", "Recall_o")
Row = dict[str, tuple[Scores, str]]
"""For each column, the scores that hold it, and its name there."""


def trained(system: str, seed: int, store: Path, out: Path, overrides: Sequence[str]) -> Path:
    settings = [*SYSTEMS[system], f"train.seed={seed}", *overrides]
    config, run = load_config(Config, BASE, settings), out / f"{system}-{seed}"
    if config.model.graph.needs_language:
        first = out / f"{system}-{seed}-language"
        train("language", BASE, store, first, overrides=settings, resume=True)
        train("visual-mapping", BASE, store, run, init=first, overrides=settings, resume=True)
    else:
        epochs = config.epochs("language") + config.epochs("captioning")
        train("captioning", BASE, store, run, epochs=epochs, overrides=settings, resume=True)
    return run


def scored(run: Path, store: Path, split: str, *, oracle: bool) -> Row:
    folder, prefix = run / split, "oracle_" if oracle else ""
    if not (done := folder / "scores.json").is_file() or "CIDEr" not in done.read_text():
        evaluate(run, store, split, protocol="captions", oracle=oracle, out=folder)
    sentences = (folder / f"{prefix}captions.json", folder / "caption_references.json")
    objects = Store(store).synonyms or list(Store(store).recipe.classes)
    row = {
        name: (own, name)
        for own in (score_captions(*sentences), score_hallucination(*sentences, objects))
        for name in own
    }
    for column, file, name in (
        ("Attn", "attention_gt.json", "accuracy"),
        ("Grd", "submission_gt.zip", "accuracy"),
        ("F1_all", "submission_gen.zip", "F1_all"),
    ):
        row[column] = (score_grounding(folder / f"{prefix}{file}", folder / "grounding_references.json"), name)
    return row


def print_table(heading: str, rows: dict[str, list[str]]) -> None:
    for cells in ([heading, *COLUMNS], ["---"] * (1 + len(COLUMNS)), *([name, *own] for name, own in rows.items())):
        print("| " + " | ".join(cells) + " |")
    print()


def with_interval(scores: Scores, name: str) -> str:
    low, high = intervals(scores)[name]
    return f"{scores[name]:.1f} ({low:.1f}, {high:.1f})"


def difference(first: Scores, second: Scores, name: str) -> str:
    found = compare(first, second)[name]
    return f"{found.difference:+.1f} ({found.low:+.1f}, {found.high:+.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--split", default="val")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--seeds", type=int, default=2, help=f"for {', '.join(SEEDED)}; the others get one")
    parser.add_argument("--set", action="append", default=[], dest="overrides", metavar="KEY=VALUE")
    options = parser.parse_args()
    rows: dict[tuple[str, int], Row] = {}
    for system in options.systems:
        for seed in range(options.seeds if system in SEEDED else 1):
            run = trained(system, seed, options.store, options.out, options.overrides)
            rows[system, seed] = scored(run, options.store, options.split, oracle=system == "rgl-oracle")
    print_table(
        f"{options.split}, with 95% intervals",
        {f"{system}, seed {seed}": [with_interval(*row[c]) for c in COLUMNS] for (system, seed), row in rows.items()},
    )
    gains = {
        f"rgl − {system}, seed {seed}": [difference(row[c][0], *rows["rgl", seed][c]) for c in COLUMNS]
        for (system, seed), row in rows.items()
        if system != "rgl" and ("rgl", seed) in rows
    }
    if gains:
        print_table("Paired bootstrap", gains)


if __name__ == "__main__":
    main()
