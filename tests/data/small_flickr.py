"""A few drawn photos in the layout of Flickr30k Entities, for the detector of shapes."""

import random
from pathlib import Path

from PIL import Image, ImageDraw

from graph_builders.frames.detectors.shapes import BACKGROUND, COLOURS, SETTINGS
from rgl.data.datasets.dataset import Selection
from rgl.data.datasets.flickr30k_entities import read_flickr

COUNTS = {"train": 12, "val": 3, "test": 2}
OPTIONS = ("--detector", SETTINGS.model, "--size", SETTINGS.size, "--regions", SETTINGS.regions, "--min-count", 2)
# The annotation is of the original, which is larger than the photo and of another shape.
WIDTH, HEIGHT = 512, 256


def write_flickr(folder, counts=COUNTS):
    folder = Path(folder)
    for name in ("Sentences", "Annotations", "flickr30k-images"):
        (folder / name).mkdir(parents=True)
    for split, count in counts.items():
        names = [f"{split}{number}" for number in range(count)]
        (folder / f"{split}.txt").write_text("".join(f"{name}\n" for name in names))
        for name in names:
            _write_photo(folder, name)
    (folder / "synonyms.txt").write_text("circle, disc\nsquare\n")
    return folder


def read(folder, splits=None, limit=None, **options):
    return read_flickr(folder, Selection(splits, limit), **{"detector": SETTINGS, "min_count": 2, **options})


def annotation(*objects, width=WIDTH, height=HEIGHT):
    """The XML of objects that are each a list of chains with a box, from 1, or None."""
    parts = []
    for chains, box in objects:
        sides = zip(("xmin", "ymin", "xmax", "ymax"), box or (), strict=False)
        place = f"<bndbox>{''.join(f'<{t}>{v}</{t}>' for t, v in sides)}</bndbox>" if box else "<nobndbox>1</nobndbox>"
        parts.append(f"<object>{''.join(f'<name>{chain}</name>' for chain in chains)}{place}</object>\n")
    return (
        f"<annotation>\n<size><width>{width}</width><height>{height}</height></size>\n{''.join(parts)}</annotation>\n"
    )


def _write_photo(folder, name):
    chance = random.Random(name)
    colour = chance.choice(["red", "blue"])
    x, y = chance.randint(4, 90), chance.randint(4, 20)
    circle, square = (x, y, x + 30, y + 30), (94 - x, y + 60, 124 - x, y + 90)
    image = Image.new("RGB", (128, 128), BACKGROUND)
    ImageDraw.Draw(image).ellipse(circle, fill=COLOURS[colour])
    ImageDraw.Draw(image).rectangle(square, fill=COLOURS["white"])
    image.save(folder / "flickr30k-images" / f"{name}.jpg", quality=95)
    boxes = [(4 * x1 + 1, 2 * y1 + 1, 4 * x2 + 1, 2 * y2 + 1) for x1, y1, x2, y2 in (circle, square)]
    (folder / "Annotations" / f"{name}.xml").write_text(annotation(([1], boxes[0]), ([2], boxes[1]), ([3], None)))
    (folder / "Sentences" / f"{name}.txt").write_text(
        f"[/EN#1/other A {colour} circle] floats above [/EN#2/other a white square] in [/EN#3/scene the dark] .\n"
        f"[/EN#2/other A square] lies under [/EN#1/other a circle] .\n"
    )
