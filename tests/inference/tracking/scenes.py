"""Drawn videos whose objects' boxes and motions are known."""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from PIL import Image, ImageDraw

from graph_builders.frames.boxes import box_area, box_iou
from graph_builders.frames.detectors.shapes import BACKGROUND, COLOURS

SIZE, RATE = (256, 192), 12
DIRECTIONS = {"move left": (-1, 0), "move right": (1, 0), "move up": (0, -1), "move down": (0, 1)}


@dataclass(frozen=True)
class Figure:
    """A shape that moves steadily through the world, in pixels and seconds."""

    shape: str
    colour: str
    start: tuple[float, float]
    velocity: tuple[float, float] = (0, 0)
    hidden: Callable[[float], bool] = lambda time: False
    side: int = 30

    def centre(self, time):
        return np.add(self.start, np.multiply(self.velocity, time))


@dataclass(frozen=True)
class Scene:
    """One shot. The camera moves by `pan` a second over a dark ground, and a dark `wall` hides what is behind it."""

    figures: tuple[Figure, ...]
    seconds: float = 3.0
    pan: tuple[float, float] = (0, 0)
    tint: tuple[int, int, int] | None = None
    wall: tuple[int, int] | None = None
    rate: int = RATE

    @property
    def times(self):
        return np.arange(round(self.seconds * self.rate)) / self.rate

    def whole_box(self, figure, time):
        centre = figure.centre(time) - np.multiply(self.pan, time)
        return np.concatenate([centre - figure.side / 2, centre + figure.side / 2]).round()

    def box(self, figure, time):
        return self.whole_box(figure, time).clip(0, SIZE * 2)

    def visible_share(self, figure, time):
        box = self.box(figure, time)
        behind = box_area(box.clip((self.wall[0], 0) * 2, (self.wall[1], SIZE[1]) * 2)) if self.wall else 0
        return 0 if figure.hidden(time) else (box_area(box) - behind) / figure.side**2

    def frames(self):
        ground = Image.new("RGB", (1280, 960), BACKGROUND)
        if self.tint:
            noise = np.random.default_rng(sum(self.tint)).uniform(0.2, 1, (120, 160, 1)) * self.tint
            ground = Image.fromarray(noise.astype(np.uint8)).resize(ground.size, Image.Resampling.BILINEAR)
        for time in self.times:
            x, y = np.add(np.multiply(self.pan, time), (512, 384)).round()
            draw = ImageDraw.Draw(image := ground.crop((x, y, x + SIZE[0], y + SIZE[1])))
            for figure in self.figures:
                if not figure.hidden(time):
                    shape = draw.ellipse if figure.shape == "circle" else draw.rectangle
                    shape((self.whole_box(figure, time) - (0, 0, 1, 1)).tolist(), fill=COLOURS[figure.colour])
            if self.wall:
                draw.rectangle((self.wall[0], 0, self.wall[1], SIZE[1]), fill=(50, 50, 60))
            yield image

    def overlaps(self, figure, track, first=0):
        """A track's IoU with a figure on each frame that shows all of the figure."""
        boxes = {point.frame - first: point.box for point in track}
        return [
            box_iou(np.array([boxes.get(frame, (0, 0, 0, 0))]), self.box(figure, time)[None]).item()
            for frame, time in enumerate(self.times)
            if self.visible_share(figure, time) > 0.99
        ]

    def node_of(self, figure, graph, first=0):
        return max(graph.objects, key=lambda item: sum(self.overlaps(figure, item.track, first)))


def random_scene(seed, rate=RATE):
    """Three shapes in their own lanes, each still or moving along its lane, with a pan in every other scene."""
    chance = random.Random(seed)
    axis, figures = seed // 2 % 2, []
    pan = np.eye(2)[axis] * chance.choice((-1, 1)) * chance.uniform(10, 25) * (seed % 2)
    for lane, colour in enumerate(chance.sample(("red", "green", "blue", "yellow"), 3)):
        start = np.multiply(SIZE, np.where(np.eye(2)[axis], chance.uniform(0.2, 0.8), 0.2 + 0.3 * lane))
        velocity = np.eye(2)[axis] * chance.choice((-1, 0, 1)) * chance.uniform(25, 50)
        figures.append(
            Figure(chance.choice(("circle", "square")), colour, tuple(start - velocity + pan), tuple(velocity))
        )
    return Scene(tuple(figures), 3, tuple(pan), (60, 60, 90), rate=rate)


def score_motion(scene, graph):
    """Counts of the motion predicates that are right, wrong and missed. Borderline ones count as none of those."""
    ids, sure, possible = {it: scene.node_of(it, graph).id for it in scene.figures}, set(), set()
    shares = {it: np.array([scene.visible_share(it, time) for time in scene.times]) for it in scene.figures}
    for figure, share in shares.items():
        for label, direction in DIRECTIONS.items():
            if np.dot(figure.velocity, direction) > 0:
                (sure if (share > 0.99).sum() > scene.rate else possible).add((ids[figure], label))
        for label, edge in (("enter", share[0]), ("leave", share[-1])):
            if edge < 0.6 and np.dot(figure.velocity, np.subtract(figure.velocity, scene.pan)) > 0:
                (sure if edge == 0 else possible).add((ids[figure], label))
    for figure, other in permutations(scene.figures, 2):
        offsets = np.array([other.centre(time) - figure.centre(time) for time in scene.times])
        lines = offsets / np.linalg.norm(offsets, axis=1, keepdims=True)
        heading = lines @ figure.velocity / (np.linalg.norm(figure.velocity) + 1e-9)
        closing, seen = lines @ np.subtract(figure.velocity, other.velocity), np.minimum(shares[figure], shares[other])
        for label, sign in (("move toward", 1), ("move away from", -1)):
            if ((sign * heading > 0.75) & (sign * closing > 15) & (seen > 0.99)).sum() >= scene.rate:
                sure.add((ids[figure], label, ids[other]))
            elif ((sign * heading > 0.6) & (sign * closing > 0) & (seen > 0)).any():
                possible.add((ids[figure], label, ids[other]))
    said = {(item.id, motion.label) for item in graph.objects for motion in item.motion}
    said |= {(it.subject, it.predicate, it.object) for it in graph.relations if it.predicate.startswith("move")}
    return Counter(right=len(said & sure), wrong=len(said - sure - possible), missed=len(sure - said))
