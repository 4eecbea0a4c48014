"""What a detector finds in a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

ClassHeadKind = Literal["linear", "fc7", "cosine"]
"""How a detector's class head turns a region's features into logits. `Detector.class_transfer` gives the equations."""


class DetectorSettings(BaseModel):
    """Everything that decides a detector's output, but for the classes.

    Attributes:
        model: An OWL-ViT model's name or folder, or `shapes` for the toy videos' detector.
        size: The side, in pixels, of the square that a frame is resized to.
        regions: The most regions kept of a frame.
        nms: Of two boxes that overlap by more than this IoU, the worse is dropped.
        grid: The side of the grid of cells that describes the whole frame; 1 gives one frame feature.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str = "google/owlvit-base-patch32"
    size: int = Field(default=512, gt=0)
    regions: int = Field(default=36, gt=0)
    nms: float = Field(default=0.7, gt=0, le=1)
    grid: int = Field(default=1, gt=0)


@dataclass(frozen=True)
class Regions:
    """A frame's N regions, best first.

    Attributes:
        boxes: [N, 4], (x1, y1, x2, y2) in 0-1.
        features: [N, D].
        labels: [N], places in the detector's classes.
        scores: [N], in 0-1.
        frame: [cells, Dt]; the mean of its rows is the frame feature.
    """

    boxes: np.ndarray
    features: np.ndarray
    labels: np.ndarray
    scores: np.ndarray
    frame: np.ndarray


@dataclass(frozen=True)
class FrameProposals:
    """What a frame's graph is made from, with the shapes of `Regions`. N may be 0."""

    boxes: np.ndarray
    labels: np.ndarray
    scores: np.ndarray
    features: np.ndarray | None = None


class Detector(Protocol):
    """Finds regions for a list of classes."""

    settings: DetectorSettings
    classes: tuple[str, ...]
    class_head: ClassHeadKind

    def detect(self, images: Sequence[Image.Image]) -> list[Regions]:
        """The regions of each RGB image."""

    def find(self, images: Sequence[Image.Image], words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each word's best box [images, words, 4] and its score [images, words], be the word a class or not."""

    def class_transfer(self) -> dict[str, np.ndarray]:
        """The detector's class head for its K classes, which starts the captioner's region classifier.

        `class_weight` [K, C] and `class_bias` [K] alone are a linear classifier of the features. With `embed_weight`
        [C, D] and `embed_bias` [C], the features first go through that layer and a ReLU (GVD's fc7). With
        `shift_weight` and `scale_weight` [1, D] and `shift_bias` and `scale_bias` [1] too, the head is OWL-ViT's:
        (normalize(embed(x)) · class_weight + shift(x)) × (elu(scale(x)) + 1) + class_bias.
        """
