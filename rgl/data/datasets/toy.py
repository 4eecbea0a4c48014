"""Toy videos, in which a coloured shape moves past a white one while a grey one stands by.

    The circle going left above a square is red.  After the red one, the diamond going up beside a circle is blue.

A path and its reverse are equally likely, so the direction word can be known only from the order of the frames. The
first colour is that of the previous segment's mover, and is drawn apart from everything in the present segment. The
grey shape is never named, and may have the same outline as one that is, so a shape's class alone does not ground it.
The mover's colour ends its sentence and opens the next, which keeps the path through Eq. 8 short enough to learn soon.
"""

import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from graph_builders.files import write_json
from graph_builders.frames.detectors.shapes import BACKGROUND, COLOURS, SETTINGS, SHAPES
from rgl.captions import tokenize
from rgl.captions.entities import ANNOTATED_FRAMES, BOX_WIDTH
from rgl.core.progress import track
from rgl.media import write_frames

TOY_DETECTOR = SETTINGS
TOY_COUNTS = {"train": 400, "val": 40, "test": 60}
_DIRECTIONS = ("left", "right", "up", "down")
_MOVER_COLOURS = ("red", "green", "blue", "yellow")
# Shuffled frames still show a path's axis, which leaves two directions to guess between.
TOY_CHANCE = {"Direction": 100 / 2, "Context": 100 / len(_MOVER_COLOURS)}

_SIDE = SETTINGS.size
_RATE = 5
_SECONDS = ANNOTATED_FRAMES / _RATE
_SPLIT_NAMES = {"train": "training", "val": "validation", "test": "testing"}
_ENCODER: dict[str, Any] = {"preset": "ultrafast", "qp": "18", "threads": "1"}
_MOVER_WORD, _STILL_WORD = -9, -4  # Counted from the sentence's end.


@dataclass(frozen=True)
class _Figure:
    """A shape, with its centre on each of a segment's frames."""

    shape: str
    colour: str
    size: int
    centres: tuple[tuple[int, int], ...]

    def box(self, frame: int) -> tuple[int, int, int, int]:
        x, y = (place - self.size // 2 for place in self.centres[frame])
        return x, y, x + self.size, y + self.size


@dataclass(frozen=True)
class _Scene:
    mover: _Figure
    still: _Figure
    bystander: _Figure
    direction: str
    relation: str


def write_toy(folder: Path, counts: Mapping[str, int] = TOY_COUNTS, seed: int = 0) -> None:
    """Write `counts[split]` videos for each split, their annotation in ActivityNet-Entities' format, and split ids.

    A video depends only on the seed, its split and its number. `read_videos(folder)` reads them back.
    """
    (folder / "videos").mkdir(parents=True, exist_ok=True)
    ids = {split: [f"v_{split}_{number:04d}" for number in range(count)] for split, count in counts.items()}
    names = [name for split in ids.values() for name in split]
    annotations = {}
    for name in track(names, "Drawing videos", len(names)):
        chance = random.Random(f"{seed} {name}")
        scenes = [_scene(chance) for _ in range(chance.randint(2, 3))]
        write_frames(folder / "videos" / f"{name}.mp4", _frames(scenes), (_SIDE, _SIDE), _RATE, **_ENCODER)
        segments = {str(number): _annotation(scenes, number, chance) for number in range(len(scenes))}
        annotations[name] = {"duration": len(scenes) * _SECONDS, "segments": segments}
    write_json(folder / "annotation.json", {"vocab": list(SHAPES), "annotations": annotations}, indent=None)
    write_json(folder / "split_ids.json", {_SPLIT_NAMES.get(split, split): ids[split] for split in ids}, indent=None)


def score_toy(pairs: Iterable[tuple[str, str]]) -> dict[str, float]:
    """The share, ×100, of (generated, reference) sentences with the right direction word and context word.

    Each is taken over the references that have such a word: a video's first sentence has no context word.
    """
    trials: dict[str, list[bool]] = {name: [] for name in TOY_CHANCE}
    for generated, reference in pairs:
        said = _key_words(generated)
        for name, words in _key_words(reference).items():
            if words:
                trials[name].append(said[name] == words)
    return {name: 100 * sum(right) / len(right) for name, right in trials.items() if right}


def _key_words(sentence: str) -> dict[str, list[str]]:
    words = tokenize(sentence.lower())
    context = words[: words.index("one")] if "one" in words else []
    return {
        "Direction": [word for word in words if word in _DIRECTIONS],
        "Context": [word for word in context if word in COLOURS],
    }


def _scene(chance: random.Random) -> _Scene:
    """Three lanes: the still shape in the middle one, the mover on one side and the bystander on the other."""
    direction = chance.choice(_DIRECTIONS)
    across, side = direction in ("left", "right"), chance.choice((-1, 1))

    def figure(shape: str, colour: str, size: int, path: list[int], lane: int) -> _Figure:
        offset = _SIDE // 2 + 38 * lane + chance.randint(-3, 3)
        return _Figure(shape, colour, size, tuple((place, offset) if across else (offset, place) for place in path))

    first, last = chance.randint(16, 28), _SIDE - chance.randint(16, 28)
    path = [round(first + (last - first) * frame / (ANNOTATED_FRAMES - 1)) for frame in range(ANNOTATED_FRAMES)]
    if direction in ("left", "up"):
        path.reverse()
    moving, standing = chance.sample(list(SHAPES), 2)
    return _Scene(
        figure(moving, chance.choice(_MOVER_COLOURS), chance.randint(22, 28), path, side),
        figure(standing, "white", chance.randint(22, 28), [chance.randint(48, 80)] * len(path), 0),
        figure(
            chance.choice(list(SHAPES)), "grey", chance.randint(18, 22), [chance.randint(16, 112)] * len(path), -side
        ),
        direction,
        ("above" if side < 0 else "below") if across else "beside",
    )


def _annotation(scenes: list[_Scene], number: int, chance: random.Random) -> dict[str, Any]:
    scene = scenes[number]
    mover, still = scene.mover, scene.still
    opening = f"After the {scenes[number - 1].mover.colour} one, the" if number else "The"
    tokens = tokenize(
        f"{opening} {mover.shape} going {scene.direction} {scene.relation} a {still.shape} is {mover.colour}."
    )
    frames = [chance.randrange(ANNOTATED_FRAMES) for _ in range(2)]
    boxes = [mover.box(frames[0]), still.box(frames[1])]
    return {
        "timestamps": [number * _SECONDS, (number + 1) * _SECONDS],
        "tokens": tokens,
        "process_clss": [[mover.shape], [still.shape]],
        "process_idx": [[len(tokens) + _MOVER_WORD], [len(tokens) + _STILL_WORD]],
        "frame_ind": frames,
        "process_bnd_box": [[round(edge * BOX_WIDTH / _SIDE) for edge in box] for box in boxes],
        "crowds": [0, 0],
    }


def _frames(scenes: list[_Scene]) -> Iterator[tuple[float, Image.Image]]:
    for number, scene in enumerate(scenes):
        for frame in range(ANNOTATED_FRAMES):
            image = Image.new("RGB", (_SIDE, _SIDE), BACKGROUND)
            for figure in (scene.mover, scene.still, scene.bystander):
                image.paste(COLOURS[figure.colour], figure.box(frame), _stencil(figure.shape, figure.size))
            yield number * _SECONDS + frame / _RATE, image


@cache
def _stencil(shape: str, size: int) -> Image.Image:
    """A shape's mask, drawn large and scaled down for smooth edges."""
    scale = 8
    side, middle = size * scale, size * scale / 2
    mask = Image.new("L", (side, side), 255 if shape == "square" else 0)
    draw = ImageDraw.Draw(mask)
    if shape == "circle":
        draw.ellipse((0, 0, side, side), fill=255)
    elif shape == "triangle":
        draw.polygon([(middle, 0), (side, side), (0, side)], fill=255)
    elif shape == "diamond":
        draw.polygon([(middle, 0), (side, middle), (middle, side), (0, middle)], fill=255)
    return mask.reduce(scale)
