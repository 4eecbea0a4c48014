"""The time of a training step of a run's model on real data, beside that of another checkout.

    python benchmarks/training_step.py STORE --earlier CHECKOUT [--run RUN] [--set KEY=VALUE]

Both checkouts must be able to read the store, so make it with the earlier one:

    rgl prepare msr-vtt DATA/msrvtt4k --like bundled-video --splits train --limit 64 --out STORE

Each checkout continues stage 2 from the run, with the run's settings, in a process of its own. A step includes the
reading of its batch. The checkouts take turns, so that a drift in the machine's speed falls on both.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WARM_UP = 6
# As `rgl train` sets glibc's allocator.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": str(2**31 - 1), "MALLOC_MMAP_THRESHOLD_": str(30 << 20)}


def mean_step(options: argparse.Namespace) -> float:
    """A custom loss is called once a step, which shows the time without a look into the library."""
    from rgl.training import Loss, train

    clock, marks = time.process_time if options.cpu_time else time.perf_counter, []
    settings = ["text.min_count=1000000", *options.set]  # No new word has to be embedded.
    with tempfile.TemporaryDirectory() as out:
        losses = {"clock": Loss(lambda _: marks.append(clock()))}
        data = {options.store: options.passes}
        train("visual-mapping", None, data, out, init=options.run, epochs=1, overrides=settings, losses=losses)
    return (marks[-1] - marks[WARM_UP]) / (len(marks) - 1 - WARM_UP)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=lambda path: Path(path).resolve())
    parser.add_argument("--earlier", type=Path, help="the checkout to compare with")
    parser.add_argument("--run", help="by default the earlier checkout's bundled-video, which both can read")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--passes", type=int, default=30, help="over the store, in each turn")
    parser.add_argument("--turns", type=int, default=2)
    parser.add_argument("--cpu-time", action="store_true", help="count processor time, for a busy machine")
    options = parser.parse_args()
    if options.earlier is None:
        print(mean_step(options))
        return
    run = options.run or options.earlier.resolve() / "rgl" / "bundled-video"
    command = [sys.executable, Path(__file__).resolve(), options.store, "--run", run]
    command += [f"--passes={options.passes}", *(f"--set={setting}" for setting in options.set)]
    command += ["--cpu-time"] * options.cpu_time
    checkouts = {"earlier": options.earlier.resolve(), "this": Path(__file__).resolve().parents[1]}
    seconds: dict[str, list[float]] = {name: [] for name in checkouts}
    for _ in range(options.turns):
        for name, checkout in checkouts.items():
            environment = os.environ | ALLOCATOR | {"PYTHONPATH": str(checkout)}
            seconds[name].append(float(subprocess.check_output(command, cwd=checkout, env=environment).split()[-1]))
    earlier, this = map(statistics.mean, seconds.values())
    print(f"earlier {1000 * earlier:.0f} ms a step, this checkout {1000 * this:.0f} ms: {this / earlier:.2f} times")


if __name__ == "__main__":
    main()
