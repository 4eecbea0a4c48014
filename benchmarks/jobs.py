"""How a job's time and memory grow with its number of files, with a writer and a grounder that cost almost nothing.

python benchmarks/jobs.py [--files 1000 10000]

Each size runs in a fresh process: the job, the same job again, and then its COCO file and its page.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path

from PIL import Image

import rgl
from rgl.inference import Grounder, Grounding, SegmentDescription, Shot, Writer, describe_job
from rgl.report import write_coco, write_page

_SENTENCE = "A man and a woman walk with a dog past a bench under a tree."


class OneSentence(Writer):
    name, frames = "one sentence", 1

    def write(self, shots: Iterable[Shot]) -> Iterator[str]:
        return (_SENTENCE for _ in shots)


class FiveBoxes(Grounder):
    def ground(self, shot: Shot, text: str) -> SegmentDescription:
        words = tuple(text.split())
        boxes = tuple(Grounding(words[place], place, 0.0, (place, 2, 40, 30), 0.9) for place in range(1, 14, 3))
        return SegmentDescription(shot.start, shot.end, text, words, boxes, times=shot.times)


def measure(count: int) -> list[float]:
    """The seconds of each of the four steps, and the peak memory in MB before them and after them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number in range(count):
            Image.new("RGB", (64, 48), (number % 256, number // 256 % 256, 0)).save(folder / f"{number:06}.jpg")
        model = rgl.load(writer=OneSentence(), grounder=FiveBoxes())
        describe_job(model, folder / "000000.jpg", out=folder / "first.jsonl").results()  # This imports all.
        before, marks = _peak(), [time.perf_counter()]
        for _ in range(2):
            results = describe_job(model, folder, out=folder / "job.jsonl").results()
            marks.append(time.perf_counter())
        assert len(results) == count
        for write, file in ((write_coco, "boxes.json"), (write_page, "page.html")):
            write(results, folder / file)
            marks.append(time.perf_counter())
    return [*(end - start for start, end in pairwise(marks)), before, _peak()]


def _peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, nargs="+", default=[1000, 10000])
    print("| Files | Job | Resuming it | COCO | Page | Peak memory before | After |\n" + "|---" * 7 + "|")
    for count in parser.parse_args().files:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            *seconds, before, after = fresh.submit(measure, count).result()
        print(f"| {count:,} | {' | '.join(f'{step:.1f} s' for step in seconds)} | {before:.0f} MB | {after:.0f} MB |")


if __name__ == "__main__":
    main()
