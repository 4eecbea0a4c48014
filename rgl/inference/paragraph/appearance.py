"""What an object looks like in its box, and whether two boxes in different shots show one object."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from graph_builders.frames.class_head import unit
from graph_builders.scene_graph import Box
from rgl.core.files import read_json
from rgl.inference.description import Grounding
from rgl.inference.grounding.graph_grounder import GraphGrounder
from rgl.inference.shots import Shot
from rgl.models.grounder.colours import box_colours, colour_map
from rgl.models.grounder.geometry import overlaps
from rgl.models.grounder.grounder import PRETRAINED

FITTED = PRETRAINED / "appearance.json"
"""The `detector`, its `usual` states, and logistic regressions with their biases last, by `python -m tools.checker`."""
_SEXES = ("woman", "girl", "man", "boy")
_INSIDE, _SHARPNESS = 0.8, 10
_SURE = 0.6  # Below this probability, a box often shows something else, such as a sign with a figure on it.


class Appearance(NamedTuple):
    """One view of an object.

    Attributes:
        colours: The box's, as a unit vector.
        states: The mean of the detector's states of the regions in the box, where the detector has looked.
        female: How much better the detector finds "woman" and "girl" to fit the box than "man" and "boy".
    """

    colours: np.ndarray
    states: np.ndarray | None = None
    female: float | None = None

    def likeness(self, other: "Appearance", usual: np.ndarray) -> list[float]:
        """The cosine of the colours, and if both have states, that of how they differ from the `usual` ones."""
        if self.states is None or other.states is None:
            return [float(self.colours @ other.colours)]
        return [float(self.colours @ other.colours), float(unit(self.states - usual) @ unit(other.states - usual))]

    def same_as(self, other: "Appearance") -> float:
        """The log-odds that two views of one name, from one video, are of one object."""
        likeness = self.likeness(other, np.array(_fitted()["usual"]))
        return float(np.dot(_fitted()["same" if likeness[1:] else "same_by_colour"], [*likeness, 1]))

    @property
    def woman(self) -> float:
        """The log-odds that people would call a person who looks so a woman or a girl, and not a man or a boy."""
        return 0.0 if self.female is None else float(np.dot(_fitted()["woman"], [self.female, 1]))


Look = Callable[[Shot, Grounding], Appearance | None]
"""The view that a word's box gives of its object, or None if it probably shows something else."""


def by_colour(shot: Shot, word: Grounding) -> Appearance:
    """The `Look` that needs no network, and so serves any grounder."""
    (image,) = _frame(shot, word.time).images
    colours = box_colours(colour_map(image), _in_unit(word.box, image.size)[None])
    return Appearance(functional.normalize(colours)[0].numpy())


def by_detector(grounder: GraphGrounder, shot: Shot, word: Grounding) -> Appearance | None:
    """The `Look` of the default grounder, whose detector has already seen the frame."""
    if word.score < _SURE:
        return None
    fitted_for_it = grounder.trained.settings.model == _fitted()["detector"]
    return with_states(grounder, shot, word) if fitted_for_it else by_colour(shot, word)


def with_states(grounder: GraphGrounder, shot: Shot, word: Grounding) -> Appearance:
    """The regions in the box give its states. The one that is most nearly the box counts twice, and gives its sex."""
    seen = grounder.look(_frame(shot, word.time))
    frame = seen.frames[0].frame
    iou, inside, _ = overlaps(frame.boxes, _in_unit(word.box, seen.size).to(frame.boxes))
    whole = (_SHARPNESS * iou).softmax(0)
    states = functional.layer_norm(frame.features, frame.features.shape[1:])
    weights = whole + (inside > _INSIDE)
    pooled = weights @ states / weights.sum()
    female, male = (frame.logits(grounder.detector.embed(_SEXES)) @ whole).view(2, 2).logsumexp(1).tolist()
    return by_colour(shot, word)._replace(states=pooled.cpu().numpy(), female=female - male)


def _frame(shot: Shot, time: float) -> Shot:
    place = int(np.abs(np.subtract(shot.times, time)).argmin())
    return replace(shot, times=shot.times[place : place + 1], images=shot.images[place : place + 1])


def _in_unit(box: Box, size: tuple[int, int]) -> torch.Tensor:
    return (torch.tensor(box, dtype=torch.float32) / torch.tensor(size * 2)).clamp(0, 1)


@cache
def _fitted() -> dict[str, Any]:
    return dict(read_json(FITTED))
