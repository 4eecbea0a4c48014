"""The detector that a set of settings names."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from graph_builders.errors import InputError
from graph_builders.frames.regions import Detector, DetectorSettings

if TYPE_CHECKING:
    import torch


def load_detector(
    settings: DetectorSettings,
    classes: Sequence[str],
    *,
    cache: Path | None = None,
    device: str | torch.device | None = None,
) -> Detector:
    """A detector of `classes`. A model that is not on this machine is downloaded.

    Args:
        settings: The model, and how its boxes are chosen.
        classes: The words that rank and label the regions.
        cache: A folder that keeps each image's patch states, so that other classes or settings cost no second pass.
        device: Where the model runs: by default a GPU, if there is one.
    """
    if isinstance(classes, str) or len(classes) == 0:
        raise InputError("the detector has no classes to look for; give a list of at least one word")
    if settings.model == "shapes":
        from graph_builders.frames.detectors.shapes import ShapeDetector

        return ShapeDetector(settings, classes)
    from graph_builders.frames.detectors.owlvit import OwlVitDetector

    return OwlVitDetector(settings, classes, cache=cache, device=device)
