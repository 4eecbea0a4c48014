"""Training and decoding speed at the papers' sizes, in units that do not depend on the machine.

    python benchmarks/speed.py [PRESET...] [--json] [--precision fp32 bf16] [--scaling]

A unit is the time of one 2048 × 2048 × 2048 float32 matrix product, taken just before and after each timing. The input
is random, in the layout of GVD's release: videos of 4 segments and 236 temporal rows, 1,000 valid proposals of 2,048
values a segment, sentences of 7 to 20 words, 4,905 words and 431 classes. A batch has 8 segments. Each row runs in a
process of its own, which keeps its freed memory as `rgl train` and `rgl evaluate` do. There is a row for bfloat16
beside each for float32, unless the hardware would have to emulate it.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

PRESETS = ("gvd", "rgl", "rgl-fast")
WORDS, BATCH_VIDEOS = 4905, 2
CLOCK = time.process_time if "--cpu-time" in sys.argv else time.perf_counter


def seconds(work: Callable[[], object]) -> float:
    began = CLOCK()
    work()
    return CLOCK() - began


def peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def full_model(config: Any, store: Any) -> Any:
    """The preset's last stage, with the paper's number of words, and with every label of the detector."""
    from dataclasses import replace

    from graph_builders import SceneGraph, SceneObject
    from rgl.data.mixture import Mixture
    from rgl.graphs import GraphVocabulary
    from rgl.inference.captioner import Captioner
    from rgl.training.captioner.stages import start

    first = start("language" if config.model.graph.needs_language else "captioning", config, Mixture(store.path), None)
    words = (*first.vocabulary.words, *(f"word{number}" for number in range(len(first.vocabulary.words), WORDS)))
    shapes = replace(first.model.shapes, words=WORDS)
    if config.model.graph.kind == "refined":
        graphs = [graph for segment in store.frame_graphs(store.videos("train")[0]) for graph in segment]
        graphs.append(SceneGraph([SceneObject(label) for label in store.recipe.labels]))
        shapes = replace(shapes, frame_labels=GraphVocabulary.from_graphs(graphs))
    captioner = Captioner(config, store.recipe, replace(first.vocabulary, words=words), shapes)
    captioner.model.region_encoder.load_state_dict(first.model.region_encoder.state_dict())
    if config.model.graph.needs_language:
        captioner.model.freeze_language()
    return captioner


def measure(preset: str, data: Path, repeats: int, precision: str) -> dict[str, object]:
    """A training step, with its optimiser, and greedy decoding of 20 words, with its encoders. Neither reads data."""
    import torch

    from graph_builders.devices import default_device
    from rgl.core.batch import to_device
    from rgl.core.config import load_config
    from rgl.core.devices import autocast
    from rgl.core.loop import Task, Updater
    from rgl.data import Store
    from rgl.data.batch.loader import Share, load_example, load_steps
    from rgl.data.batch.schedule import Step
    from rgl.data.mixture import TrainingSplit
    from rgl.training.captioner.config import Config
    from rgl.training.captioner.objectives import BatchPiece, Likelihood, make_optimizer

    class Steps(Task):
        def forward(self, piece: BatchPiece) -> dict[str, torch.Tensor]:
            return self.objective.means(piece)

    config, store, device = load_config(Config, preset), Store(data), default_device()
    captioner = full_model(config, store)
    model, videos = captioner.model, store.videos("train")
    optimizer = make_optimizer(model.to(device), config.train, config.train.lr, transferred=True)
    task = Steps()
    task.objective = Likelihood(captioner, config)
    updater = Updater(task, optimizer, config.train.clip, precision)
    left, right = torch.randn(2, 2048, 2048, device=device)
    result = torch.empty_like(left)

    def unit() -> float:
        return statistics.median(seconds(lambda: torch.mm(left, right, out=result)[0, 0].item()) for _ in range(5))

    def in_units(work: Callable[[], object]) -> float:
        before, taken, after = unit(), seconds(work), unit()  # On both sides, so that a drift in speed cancels.
        return taken / statistics.mean([before, after]) / segments

    places = [range(step * BATCH_VIDEOS, (step + 1) * BATCH_VIDEOS) for step in range(repeats + 1)]
    segments = sum(len(videos[place].segments) for place in places[0])
    steps = load_steps([Step(TrainingSplit(store), batch) for batch in places], captioner.collator, 20, Share(), 0)
    training, loading = [], []
    for _ in places:
        pieces: list = []
        loading.append(seconds(lambda: pieces.extend(BatchPiece.of(next(steps)))))  # noqa: B023 (called at once)
        training.append(in_units(lambda: updater.step(pieces, 1.0)))  # noqa: B023
    peak = torch.cuda.max_memory_allocated() / 1e9 if device.type == "cuda" else peak_gb()

    model.eval().decoder.output.bias.data[0] = -1e4  # No sentence ends early.
    examples = [load_example(store, videos[place], captioner.collator, language=False) for place in places[0]]
    batch, dangling = captioner.collator.for_writing(examples), captioner.dangling.to(device)

    @torch.no_grad()
    def write() -> None:
        inputs = to_device(batch, device)
        with autocast(device, precision):
            model.write(model.encode(inputs), inputs.order, config.search, dangling).ids.tolist()

    greedy = [in_units(write) for _ in range(1 + repeats)]
    return {
        "preset": preset,
        "precision": precision,
        "train_units": round(statistics.median(training[1:]), 2),
        "greedy_units": round(statistics.median(greedy[1:]), 2),
        "peak_gb": round(peak, 2),
        "loader_segments_per_s": round(segments / statistics.median(loading[1:]), 1),
        "unit_s": round(unit(), 4),
    }


def epoch(preset: str, data: Path) -> dict[str, object]:
    """An epoch as `rgl pretrain-language-gcn` runs it, with its checkpoint."""
    from rgl.data import Store
    from rgl.training import train

    settings = ["text.min_count=1", "train.batch_size=8"]
    with tempfile.TemporaryDirectory() as run:
        taken = seconds(lambda: train("language", preset, data, run, epochs=1, overrides=settings))
    videos = len(Store(data).videos("train"))
    return {"preset": preset, "videos": videos, "epoch_s": round(taken, 1), "peak_gb": round(peak_gb(), 2)}


def one_row(options: argparse.Namespace) -> dict[str, object]:
    from rgl.training.allocator import keep_freed_memory

    keep_freed_memory()
    (preset,), (precision,) = options.presets, options.precision
    if options.scaling:
        return epoch(preset, options.store)
    return measure(preset, options.store, options.repeats, precision)


def in_new_process(*arguments: object) -> dict[str, object]:
    return json.loads(subprocess.check_output([sys.executable, __file__, *map(str, arguments)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("presets", nargs="*", metavar="PRESET")
    parser.add_argument("--json", action="store_true", help="print a line for each preset and precision")
    parser.add_argument("--repeats", type=int, default=3, help="timed steps and decodings, after a warm-up")
    parser.add_argument("--precision", choices=("fp32", "bf16"), nargs="+", help="by default, those of the hardware")
    parser.add_argument("--cpu-time", action="store_true", help="count processor time, for a busy machine")
    parser.add_argument("--scaling", action="store_true", help="time an epoch of 8 videos and one of 80")
    parser.add_argument("--store", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--write", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        import torch
        from paper_sized import write_store

        from graph_builders.devices import choose_dtype, default_device

        write_store(options.store, options.write)
        print(json.dumps({"has_bf16": choose_dtype(None, default_device()) == torch.bfloat16}))
    elif options.store:
        print(json.dumps(one_row(options)))
    else:
        report(options)


def report(options: argparse.Namespace) -> None:
    """The parent stays small, as a child's peak memory starts from its parent's."""
    presets = options.presets or (PRESETS[-1:] if options.scaling else PRESETS)
    flags = ["--repeats", options.repeats, *["--scaling"] * options.scaling, *["--cpu-time"] * options.cpu_time]
    for videos in (8, 80) if options.scaling else (BATCH_VIDEOS * (options.repeats + 1),):
        with tempfile.TemporaryDirectory() as folder:
            machine = in_new_process("--store", Path(folder) / "store", "--write", videos)
            precisions = options.precision or ["fp32", *["bf16"] * bool(machine["has_bf16"] and not options.scaling)]
            for preset, precision in product(presets, precisions):
                row = in_new_process(preset, "--store", Path(folder) / "store", "--precision", precision, *flags)
                print(json.dumps(row) if options.json else "  ".join(f"{k} {v}" for k, v in row.items()), flush=True)


if __name__ == "__main__":
    main()
