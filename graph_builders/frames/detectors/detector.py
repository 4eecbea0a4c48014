"""What every detector offers."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from graph_builders.frames.regions import ClassHeadKind, Regions


class DetectorSettings(BaseModel):
    """Everything that decides a detector's output, except for the classes. Stores and runs record it.

    Attributes:
        model: The name or folder of an OWL-ViT model or of a transformers object detector, or a registered name.
            `shapes` is the toy videos' detector.
        size: The side, in pixels, of the square that OWL-ViT sees. For DETR and its kin it is a frame's shorter side,
            and is by default the model's own.
        regions: The most regions kept of a frame.
        nms: Of two boxes that overlap by more than this IoU, the worse is dropped.
        grid: The side of the grid of cells that describes the whole frame; 1 gives one frame feature.
        corrected: Whether the model's own geometry is followed: OWL-ViT's boxes are corrected for `size`, and DETR
            keeps a frame's aspect. Stores and runs whose recipe is older than version 3 were made without that.

    Example:
        >>> from graph_builders.frames import DetectorSettings
        >>> DetectorSettings(regions=20).size
        512
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str = "google/owlvit-base-patch32"
    size: int = Field(default=512, gt=0)
    regions: int = Field(default=36, gt=0)
    nms: float = Field(default=0.7, gt=0, le=1)
    grid: int = Field(default=1, gt=0)
    corrected: bool = True


class Detector(Protocol):
    """Finds the regions of frames. A subclass sets `settings` and `classes` and writes `detect`; the rest has defaults.

    Attributes:
        settings: Its name and settings, which stores and runs record.
        classes: The object words that a model trained on its regions can ground.
        class_head: The kind of head that `class_transfer` gives.
        fingerprint: Tells its weights from others of the same name, if there can be others.

    Example:
        >>> import numpy as np
        >>> from PIL import Image
        >>> from graph_builders.frames import Detector, DetectorSettings, Regions
        >>> class WholeFrame(Detector):
        ...     settings, classes = DetectorSettings(model="whole-frame"), ("scene",)
        ...     def detect(self, images):
        ...         colours = [np.mean(image, axis=(0, 1))[None] for image in images]
        ...         return [Regions(np.array([[0, 0, 1, 1]]), rgb, np.array([0]), np.array([1])) for rgb in colours]
        >>> (regions,) = WholeFrame().detect([Image.new("RGB", (8, 8))])
        >>> WholeFrame().match(regions, ["dark scene", "dog"]).tolist()
        [[1.0, 0.0]]
    """

    settings: DetectorSettings
    classes: tuple[str, ...]
    class_head: ClassHeadKind = "linear"
    fingerprint: str = ""

    @property
    def labels(self) -> tuple[str, ...]:
        """The names that its regions' labels index. By default, the classes."""
        return tuple(self.classes)

    def detect(self, images: Sequence[Image.Image]) -> list[Regions]:
        """Find regions.

        Args:
            images: RGB frames.

        Returns:
            The regions of each, best first. Only the first `settings.regions` are used.
        """
        raise NotImplementedError

    def match(self, regions: Regions, phrases: Sequence[str]) -> np.ndarray:
        """Score regions against phrases. By default, a region matches a phrase that ends with its label or the plural.

        Args:
            regions: From `detect`.
            phrases: Nouns with any modifiers before them, in lower case, such as "dog" or "small brown dogs".

        Returns:
            [regions, phrases] scores in 0-1.
        """
        scores = np.zeros((len(regions.boxes), len(phrases)))
        for row, label in enumerate(self.labels[place] for place in regions.labels):
            endings = (" ".join(phrase.split()[-len(label.split()) :]) for phrase in phrases)
            scores[row] = [regions.scores[row] * is_name_of(ending, label) for ending in endings]
        return scores

    def class_transfer(self) -> dict[str, np.ndarray]:
        """Give the head that scores regions for the K classes, from which the captioner's region classifier starts.

        Returns:
            No tensors, to start from random weights; or those of the `class_head`:

            - `linear`: x · `class_weight` [K, D] + `class_bias` [K].
            - `fc7`: the same, after `embed_weight` [C, D], `embed_bias` [C] and a ReLU, as in GVD.
            - `cosine`: OWL-ViT's (normalize(embed(x)) · `class_weight` + shift(x)) × (elu(scale(x)) + 1) +
              `class_bias`, with `shift_weight` and `scale_weight` [1, D], and `shift_bias` and `scale_bias` [1].
        """
        return {}


def is_name_of(word: str, label: str) -> bool:
    """Whether a word is a label, or its regular plural."""
    return word.lower() in (label.lower(), f"{label.lower()}s", f"{label.lower()}es")
