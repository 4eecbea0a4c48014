"""What a lower precision does to preparing photos: the time a photo, and `bundled`'s scores on val.

    python benchmarks/precision.py time DATA/flickr7k --precision int8 [--photos 16] [--earlier CHECKOUT]
    python benchmarks/precision.py scores DATA/flickr7k --out DIR --precision bfloat16 [--cache DIR]

`--earlier` times another checkout's `rgl prepare` beside this one's.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from rgl.data import prepare
from rgl.evaluation import evaluate

# The first command loads the networks' code, so that the second times the work of a running process.
_TIMED = """
import sys, time
from rgl.cli import main
source, out, photos, *options = sys.argv[1:]
seconds = []
for number, limit in enumerate([2, 2, 2 + int(photos)]):
    began = time.perf_counter()
    try:
        main(["prepare", "flickr30k-entities", source, "--out", f"{out}/{number}", "--like", "bundled",
              "--splits", "val", "--limit", str(limit), *options])
    except SystemExit as stop:
        assert not stop.code
    seconds.append(time.perf_counter() - began)
print((seconds[2] - seconds[1]) / int(photos))
"""


def seconds_a_photo(checkout: Path, source: Path, photos: int, *options: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-c", _TIMED, str(source.resolve()), out, str(photos), *options]
        printed = subprocess.check_output(command, cwd=checkout, env=os.environ | {"PYTHONPATH": str(checkout)})
    return float(printed.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["time", "scores"])
    parser.add_argument("source", type=Path)
    parser.add_argument("--photos", type=int, default=16)
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--precision", default="bfloat16", help="`time` sets it beside float32")
    parser.add_argument("--cache", type=Path)
    given = parser.parse_args()
    if given.measure == "time":
        here = Path(__file__).resolve().parents[1]
        rows = {name: (here, "--precision", name) for name in ("float32", given.precision)}
        for name, (checkout, *options) in (
            ({"earlier": (given.earlier.resolve(),)} if given.earlier else {}) | rows
        ).items():
            print(
                f"{name}: {seconds_a_photo(checkout, given.source, given.photos, *options):.3f} s a photo", flush=True
            )
        return
    settings = {"like": "bundled", "splits": "val", "precision": given.precision, "cache": given.cache}
    store = prepare("flickr30k-entities", given.source, given.out, **settings)
    scores = evaluate("bundled", store.path, "val") or {}
    print("  ".join(f"{name} {scores[name]:.2f}" for name in ("BLEU-4", "CIDEr", "Attn", "Grd")))


if __name__ == "__main__":
    main()
