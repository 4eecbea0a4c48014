"""What the graph adds to a small `rgl-open`, with equal text and equal updates for every system.

    python -m experiments.graph_study STORES --out DIR [--seeds 3]

STORES has `clips`, `flickr7k` and `coco` as `tools/bundled_video.py` makes them, and `coco400`, which is prepared
`--like` the first. `no graph` reads empty graphs, `bag` the same nodes with no structure, and `unrefined` has no Eq. 4.
`another's graph` is `rgl`, given the next file's frame graphs at inference. A system's seeds share its first stage.
The same command resumes.
"""

import argparse
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

from experiments.study import by_seed, difference, print_table, with_interval
from rgl.core.batch import Batch
from rgl.data import Store
from rgl.data.batch.collator import Collator, Example
from rgl.evaluation.evaluator import describe_split
from rgl.evaluation.references import captions
from rgl.inference.captioner import Captioner
from rgl.metrics import Scores, average, score_captions
from rgl.training import train

SMALL = [
    "model={styles: [flickr], frame_words: false}",
    "text.min_count=50",
    "train={epochs: 1, text: 0.15, batch_size: 64}",
]
FIRST, SECOND = {"clips": 0.8, "coco": 0.25, "flickr7k": 1}, {"clips": 1.2, "coco": 0.25, "flickr7k": 0.5}
# Each system's changes to both stages, and to the second alone.
SYSTEMS = {
    "rgl": ([], []),
    "no graph": (["model.graph.blank=true"], []),
    "bag": (["model.graph.bag=true"], []),
    "unrefined": ([], ["loss.mapping=0"]),
}
SEARCH = ["search.support=0", "search.beam=3"]
SPLITS = {"coco400": ("test",), "clips": ("val", "test")}


class OthersGraphs(Collator):
    def for_writing(self, examples: Sequence[Example], *, chained: bool = False) -> Batch:
        batch, others = (
            Collator.for_writing(self, some, chained=chained) for some in (examples, [*examples[1:], examples[0]])
        )
        return replace(batch, visual=replace(batch.visual, graphs=others.visual.graphs))


def trained(system: str, seed: int, stores: Path, out: Path) -> Path:
    both, second = SYSTEMS[system]
    first, run = out / f"{system if both else 'rgl'}-language", out / f"{system}-{seed}"
    data = [{stores / name: weight for name, weight in weights.items()} for weights in (FIRST, SECOND)]
    train("language", "rgl-open", data[0], first, overrides=[*SMALL, *both], resume=True)
    train(
        "visual-mapping",
        None,
        data[1],
        run,
        init=first,
        overrides=[*second, "train.lr=2e-3", f"train.seed={seed}"],
        resume=True,
    )
    return run


def scored(run: Path, stores: Path, swapped: bool = False) -> dict[str, tuple[Scores, str]]:
    """The search does not look at the graphs here, so that only the model does."""
    captioner, row = Captioner.load(run), {}
    if swapped:
        captioner.collator = OthersGraphs(*(getattr(captioner.collator, part.name) for part in fields(Collator)))
    for name, splits in SPLITS.items():
        store, search, written, references = Store(stores / name), captioner.search_with(SEARCH), {}, {}
        for results in (describe_split(captioner, store, split, search, grounding="none") for split in splits):
            written, references = written | results.sentences(annotated=True), references | captions(results.videos)
        row[name] = score_captions(written, references), "CIDEr"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stores", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    seeds, stores = range(options.seeds), options.stores
    runs = {system: [trained(system, seed, stores, options.out) for seed in seeds] for system in SYSTEMS}
    trials = {system: [scored(run, stores) for run in folders] for system, folders in runs.items()}
    trials["another's graph"] = [scored(run, stores, swapped=True) for run in runs["rgl"]]
    for name in SPLITS:
        means = {system: average([row[name][0] for row in rows]) for system, rows in trials.items()}
        cells = {
            system: [
                with_interval(mean, "CIDEr"),
                difference(mean, means["rgl"], "CIDEr"),
                by_seed(trials[system], name),
            ]
            for system, mean in means.items()
        }
        print_table(name, ["CIDEr", "rgl − this", "By seed"], cells)


if __name__ == "__main__":
    main()
