"""A blind comparison of writers: sheets for a judge who does not know whose each sentence is, and the tally.

    python -m benchmarks.blind sheets FOLDER FILE... [--models MODEL...] [--drafts FILE] [--cache DIR]
    python -m benchmarks.blind tally FOLDER

`sheets` describes each file as one segment. It writes `FOLDER/judge`, which is all that the judge may see: a picture of
each file's frames, and `verdicts.json` with each file's different sentences in alphabetical order. The judge gives
each sentence one of the verdicts `true` (nothing in it is false), `nearly` (a detail is false) and `false`.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageOps

from benchmarks.writers import describe, whole_shot
from graph_builders.files import write_json
from rgl.core.files import read_json
from rgl.inference.writers.writer import DEFAULT_WRITER

VERDICTS = ("true", "nearly", "false")
COLUMNS, ROWS, SIDE = 4, 3, 400


def contact_sheet(path: Path) -> Image.Image:
    images = whole_shot(path, COLUMNS * ROWS).images
    if len(images) == 1:
        return images[0]
    tiles = [ImageOps.contain(image, (SIDE, SIDE)) for image in images]
    width, height = tiles[0].size
    sheet = Image.new("RGB", (COLUMNS * width, ROWS * height))
    for place, tile in enumerate(tiles):
        sheet.paste(tile, (place % COLUMNS * width, place // COLUMNS * height))
    return sheet


def write_sheets(folder: Path, paths: Sequence[Path], written: dict[str, list[str]]) -> None:
    """`written` has each system's sentence for each file."""
    (judge := folder / "judge").mkdir(parents=True)
    names = [f"{place:02}.png" for place in range(1, len(paths) + 1)]
    for name, path in zip(names, paths, strict=True):
        contact_sheet(path).save(judge / name)
    key = {name: {system: said[place] for system, said in written.items()} for place, name in enumerate(names)}
    write_json(folder / "key.json", key)
    write_json(judge / "verdicts.json", {name: dict.fromkeys(sorted(said.values())) for name, said in key.items()})


def tally(folder: Path) -> dict[str, Counter[str]]:
    verdicts, counts = read_json(folder / "judge" / "verdicts.json"), defaultdict(Counter)
    for name, said in read_json(folder / "key.json").items():
        for system, sentence in said.items():
            if (verdict := verdicts[name][sentence]) not in VERDICTS:
                raise SystemExit(f"{name}: {sentence!r} has the verdict {verdict!r}; give one of {', '.join(VERDICTS)}")
            counts[system][verdict] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["sheets", "tally"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("paths", type=Path, nargs="*")
    parser.add_argument("--models", nargs="+", default=[DEFAULT_WRITER, "bundled"])
    for name in ("--drafts", "--cache"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    if options.kind == "tally":
        for system, counts in tally(options.folder).items():
            print(f"{system}:", *(f"{counts[verdict]} {verdict} " for verdict in VERDICTS))
        return
    written = {
        f"{model}, {way}": texts
        for model in options.models
        for way, texts in describe(model, options.paths, kept=options.drafts, cache=options.cache).items()
        if way in ("run", "draft 1", "refined")
    }
    write_sheets(options.folder, options.paths, written)


if __name__ == "__main__":
    main()
