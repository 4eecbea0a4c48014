"""A blind comparison of two sets of paragraphs about the same videos: sheets for the judge, and the tally.

    python -m benchmarks.paragraphs sheets FOLDER FIRST.jsonl SECOND.jsonl
    python -m benchmarks.paragraphs tally FOLDER

The inputs are what `rgl describe --json` printed. The judge may see only `FOLDER/judge`, which has a picture of each
video's frames, and `verdicts.json` with its two paragraphs in random order. The judge says which is the more `coherent`
(`A`, `B` or `tie`), and counts the `false` statements of each.
"""

import argparse
import json
import random
from collections import Counter
from pathlib import Path

from benchmarks.blind import contact_sheet
from graph_builders.files import write_json
from rgl.core.files import read_json, read_text

SIDES = ("A", "B")


def write_sheets(folder: Path, outputs: list[Path]) -> None:
    (judge := folder / "judge").mkdir(parents=True)
    said = {path.stem: [json.loads(line) for line in read_text(path).splitlines()] for path in outputs}
    key, verdicts, shuffler = {}, {}, random.Random(0)
    for place, described in enumerate(next(iter(said.values()))):
        contact_sheet(Path(described["file"])).save(judge / (name := f"{place + 1:02}.png"))
        key[name] = dict(zip(SIDES, shuffler.sample(list(said), len(said)), strict=True))
        paragraphs = {side: said[system][place]["paragraph"] for side, system in key[name].items()}
        verdicts[name] = paragraphs | {"coherent": None, "false": dict.fromkeys(SIDES)}
    write_json(folder / "key.json", key)
    write_json(judge / "verdicts.json", verdicts)


def print_tally(folder: Path) -> None:
    verdicts, preferred, false = read_json(folder / "judge" / "verdicts.json"), Counter[str](), Counter[str]()
    for name, systems in read_json(folder / "key.json").items():
        preferred[(systems | {"tie": "tie"})[verdicts[name]["coherent"]]] += 1
        false.update({system: verdicts[name]["false"][side] for side, system in systems.items()})
    print(f"More coherent: {dict(preferred)}\nFalse statements: {dict(false)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["sheets", "tally"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("outputs", type=Path, nargs="*")
    options = parser.parse_args()
    if options.kind == "sheets":
        write_sheets(options.folder, options.outputs)
    else:
        print_tally(options.folder)


if __name__ == "__main__":
    main()
