"""Train small versions of the papers' systems with equal budgets, and print their table with bootstrap intervals.

    python experiments/study.py STORE --out DIR [--split val] [--systems gvd rgl ...] [--seeds 2] [--set KEY=VALUE]

Each system is the `rgl-small` preset with only its own change, and trains for as many epochs as that preset's two
stages together. So none is exactly its paper's model: docs/results.md lists the differences. `rgl-plus` and its
self-critical stage go beyond the papers, and beyond that budget.

Run the command again after any stop, and it resumes. Commands with different --systems can share DIR and
run at once; a last one with all of them then prints the table.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from rgl.core.config import load_config
from rgl.core.runs import CHECKPOINT, CONFIG, MANIFEST, read_manifest
from rgl.data import Store
from rgl.evaluation import evaluate
from rgl.evaluation.results import SCORES
from rgl.metrics import Scores, average, compare, intervals, score_captions, score_grounding, score_hallucination
from rgl.training import train
from rgl.training.config import Config

BASE, BEST, CRITICAL = "rgl-small", "rgl-plus", "rgl-plus-critical"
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
    BEST: [],
    CRITICAL: [],
}
SEEDED = ("gvd", "rgl", "rgl-no-sg")
COLUMNS = ("BLEU-4", "CIDEr", "Attn", "Grd", "F1_all", "CHAIR_i", "CHAIR_s", "Recall_o")
Row = dict[str, tuple[Scores, str]]
"""For each column, the scores that hold it, and its name there."""


def trained(system: str, seed: int, store: Path, out: Path, overrides: Sequence[str]) -> Path:
    preset = BEST if system in (BEST, CRITICAL) else BASE
    settings = [*SYSTEMS[system], f"train.seed={seed}", *overrides]
    config, run = load_config(Config, preset, settings), out / f"{system}-{seed}"
    if not config.model.graph.needs_language:
        settings.append(f"train.epochs={config.epochs('language') + config.epochs('captioning')}")
    if archived(run, load_config(Config, preset, settings)):
        return run
    if system == CRITICAL:
        init = trained(BEST, seed, store, out, overrides)
        train("self-critical", preset, store, run, init=init, overrides=settings, resume=True)
    elif config.model.graph.needs_language:
        first = out / f"{system}-{seed}-language"
        train("language", preset, store, first, overrides=settings, resume=True)
        train("visual-mapping", preset, store, run, init=first, overrides=settings, resume=True)
    else:
        train("captioning", preset, store, run, overrides=settings, resume=True)
    return run


def archived(run: Path, config: Config) -> bool:
    """Whether it is a finished run of this config whose checkpoint is gone, so that `train` could not resume it."""
    if not (run / MANIFEST).is_file() or not read_manifest(run).finished or (run / CHECKPOINT).is_file():
        return False
    unused = set() if read_manifest(run).stage == "self-critical" else {"self_critical"}
    return load_config(Config, run / CONFIG).model_dump(exclude=unused) == config.model_dump(exclude=unused)


def scored(run: Path, store: Path, split: str, *, oracle: bool) -> Row:
    folder, prefix = run / split, "oracle_" if oracle else ""
    if not (done := folder / SCORES).is_file() or "CIDEr" not in done.read_text():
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


def over_seeds(rows: Sequence[Row]) -> Row:
    return {column: (average([row[column][0] for row in rows]), rows[0][column][1]) for column in COLUMNS}


def print_table(heading: str, rows: dict[str, list[str]]) -> None:
    for cells in ([heading, *COLUMNS], ["---"] * (1 + len(COLUMNS)), *([name, *own] for name, own in rows.items())):
        print("| " + " | ".join(cells) + " |")
    print()


def with_interval(scores: Scores, name: str) -> str:
    low, high = intervals(scores)[name]
    return f"{scores[name]:.1f} ±{(high - low) / 2:.1f}"


def difference(first: Scores, second: Scores, name: str) -> str:
    found = compare(first, second)[name]
    return f"{found.difference:+.1f} ({found.low:+.1f}, {found.high:+.1f})"


def by_seed(rows: Sequence[Row], column: str) -> str:
    return ", ".join(f"{scores[name]:.1f}" for scores, name in (row[column] for row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--split", default="val")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--seeds", type=int, default=2, help=f"for {', '.join(SEEDED)}; the others get one")
    parser.add_argument("--set", action="append", default=[], dest="overrides", metavar="KEY=VALUE")
    options = parser.parse_args()
    seeds: dict[str, list[Row]] = {system: [] for system in options.systems}
    for system, own in seeds.items():
        for seed in range(options.seeds if system in SEEDED else 1):
            run = trained(system, seed, options.store, options.out, options.overrides)
            own.append(scored(run, options.store, options.split, oracle=system == "rgl-oracle"))
    rows = {system: over_seeds(own) for system, own in seeds.items()}
    print_table(options.split.title(), {name: [with_interval(*row[c]) for c in COLUMNS] for name, row in rows.items()})
    if "rgl" in rows and len(rows) > 1:
        others = [system for system in rows if system != "rgl"]
        gains = {f"rgl − {name}": [difference(rows[name][c][0], *rows["rgl"][c]) for c in COLUMNS] for name in others}
        print_table("Paired bootstrap", gains)
    if several := {system: own for system, own in seeds.items() if len(own) > 1}:
        print_table("By seed", {name: [by_seed(own, c) for c in COLUMNS] for name, own in several.items()})


if __name__ == "__main__":
    main()
