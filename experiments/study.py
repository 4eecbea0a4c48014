"""Train small versions of the papers' systems with equal budgets, and print their table with bootstrap intervals.

    python experiments/study.py STORE --out DIR [--split val test] [--systems rgl ...] [--seeds 2]

Each system is the `rgl-small` preset with only its own change. So none is exactly its paper's
model: docs/reproducing.md lists the differences. `rgl-plus` and its self-critical stage go beyond the papers, and
beyond the others' budget.

A system with no stage 1 reads as many sentences as the two stages do together.

Run the command again after any stop, and it resumes. Commands with different --systems can share DIR and
run at once; a last one with all of them then prints the table.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from rgl.core.config import load_config
from rgl.core.runs import CHECKPOINT, CONFIG, MANIFEST, read_manifest
from rgl.data import Store
from rgl.data.mixture import Mixture
from rgl.evaluation import evaluate
from rgl.evaluation.results import SCORES
from rgl.metrics import Scores, average, compare, intervals, score_captions, score_grounding, score_hallucination
from rgl.training import train
from rgl.training.captioner.config import STAGE_SECTIONS, Config

BEST, CRITICAL = "rgl-plus", "rgl-plus-critical"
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
    preset = BEST if system in (BEST, CRITICAL) else "rgl-small"
    settings = [*SYSTEMS[system], f"train.seed={seed}", *overrides]
    config, run = load_config(Config, preset, settings), out / f"{system}-{seed}"
    if not config.model.graph.needs_language:
        settings.append(f"train.epochs={epochs_of_both_stages(config, store)}")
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


def epochs_of_both_stages(config: Config, store: Path) -> int:
    """Counted in passes over the videos that have pixels. Stage 1 also reads the captions of those that have none."""
    data = Mixture(store)
    read, seen = (
        sum(len(source.store.videos(source.split)) for source in some) for some in (data.sources, data.with_pixels)
    )
    return round(config.epochs("language") * read / seen) + config.epochs("captioning")


def archived(run: Path, config: Config) -> bool:
    """Whether it is a finished run of this config whose checkpoint is gone, so that `train` could not resume it."""
    if not (run / MANIFEST).is_file() or not read_manifest(run).finished or (run / CHECKPOINT).is_file():
        return False
    unused = {section for stage, section in STAGE_SECTIONS.items() if stage != read_manifest(run).stage}
    return load_config(Config, run / CONFIG).model_dump(exclude=unused) == config.model_dump(exclude=unused)


def scored(run: Path, store: Path, split: str, *, oracle: bool) -> Row:
    folder, prefix = run / split, "oracle_" if oracle else ""
    if not (done := folder / SCORES).is_file() or "CIDEr" not in done.read_text():
        evaluate(run, store, split, protocol="captions", oracle=oracle, out=folder)
    sentences = (folder / f"{prefix}captions.json", folder / "caption_references.json")
    objects = Store(store).synonyms or list(Store(store).recipe.classes)
    row = {
        name: (result, name)
        for result in (score_captions(*sentences), score_hallucination(*sentences, objects))
        for name in result
    }
    for column, file, name in (
        ("Attn", "attention_gt.json", "accuracy"),
        ("Grd", "submission_gt.zip", "accuracy"),
        ("F1_all", "submission_gen.zip", "F1_all"),
    ):
        if (boxes := folder / "grounding_references.json").is_file():  # Only annotated boxes are ever written there.
            row[column] = (score_grounding(folder / f"{prefix}{file}", boxes), name)
    return {column: row[column] for column in COLUMNS if column in row}


def over_seeds(rows: Sequence[Row]) -> Row:
    return {column: (average([row[column][0] for row in rows]), name) for column, (_, name) in rows[0].items()}


def print_table(heading: str, columns: Sequence[str], rows: dict[str, list[str]]) -> None:
    for cells in ([heading, *columns], ["---"] * (1 + len(columns)), *([name, *row] for name, row in rows.items())):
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


def print_tables(split: str, seeds: dict[str, list[Row]]) -> None:
    rows = {system: over_seeds(trials) for system, trials in seeds.items()}
    columns = list(next(iter(rows.values())))
    print_table(split.title(), columns, {name: [with_interval(*row[c]) for c in columns] for name, row in rows.items()})
    if "rgl" in rows and len(rows) > 1:
        others = [system for system in rows if system != "rgl"]
        gains = {f"rgl − {name}": [difference(rows[name][c][0], *rows["rgl"][c]) for c in columns] for name in others}
        print_table("Paired bootstrap", columns, gains)
    if several := {system: trials for system, trials in seeds.items() if len(trials) > 1}:
        print_table(
            "By seed", columns, {name: [by_seed(trials, c) for c in columns] for name, trials in several.items()}
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--split", nargs="+", default=["val"])
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS)
    parser.add_argument("--seeds", type=int, default=2, help="for gvd, rgl and rgl-no-sg")
    parser.add_argument("--set", action="append", default=[], dest="overrides", metavar="KEY=VALUE")
    options = parser.parse_args()
    store = options.store
    for split in options.split:
        Store(store).videos(split)  # A wrong name should not wait for hours of training.
    runs = {
        system: [
            trained(system, seed, store, options.out, options.overrides)
            for seed in range(options.seeds if system in SEEDED else 1)
        ]
        for system in options.systems or SYSTEMS
    }
    for split in options.split:
        rows = {
            name: [scored(run, store, split, oracle=name == "rgl-oracle") for run in folders]
            for name, folders in runs.items()
        }
        print_tables(split, rows)


if __name__ == "__main__":
    main()
