"""Detectors by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graph_builders.errors import InputError
from graph_builders.frames.detectors.detector import Detector, DetectorSettings
from graph_builders.registry import Registry

if TYPE_CHECKING:
    import torch

_DETECTORS: Registry[Detector] = Registry("rgl.detectors")


def register_detector(name: str, maker: Callable[..., Detector]) -> None:
    """Make a detector available by name, so that the stores and runs that record the name can load it.

    Args:
        name: What `DetectorSettings.model` and `--detector` call it.
        maker: A class or a function. It is called as `maker(settings, classes, cache=, device=, precision=)`.

    Example:
        >>> from graph_builders.frames import DetectorSettings, load_detector, register_detector
        >>> def shapes(settings, classes, **options):
        ...     return load_detector(DetectorSettings(model="shapes"), classes)
        >>> register_detector("drawings", shapes)
        >>> load_detector(DetectorSettings(model="drawings"), ["circle"]).classes
        ('circle',)
    """
    _DETECTORS.add(name, maker)


def load_detector(
    settings: DetectorSettings,
    classes: Sequence[str],
    *,
    cache: Path | None = None,
    device: str | torch.device | None = None,
    precision: str | None = None,
) -> Detector:
    """Make the detector that `settings` names. A supported model that is not on this machine is downloaded.

    Args:
        settings: The model, and how its boxes are chosen.
        classes: The object words. OWL-ViT ranks and labels its regions by them.
        cache: A folder that keeps the network's output for each image, so that other classes cost no second pass.
        device: Where the network runs. By default, the machine's accelerator or the CPU.
        precision: `float32`, `bfloat16` or `int8`. By default, bfloat16 where the hardware has it.

    Returns:
        The detector.

    Example:
        >>> from PIL import Image
        >>> from graph_builders.frames import DetectorSettings, load_detector
        >>> detector = load_detector(DetectorSettings(model="shapes"), ["circle", "square"])
        >>> detector.detect([Image.new("RGB", (64, 64))])[0].boxes.tolist()
        [[0.0, 0.0, 1.0, 1.0]]
    """
    if isinstance(classes, str) or len(classes) == 0:
        raise InputError("the detector has no classes to look for; give a list of at least one word")
    maker = _DETECTORS.find(settings.model) or _pretrained(settings.model)
    return maker(settings, classes, cache=cache, device=device, precision=precision)


def _pretrained(model: str) -> Callable[..., Detector]:
    """The class for the architecture that a model's config declares."""
    from transformers.models.auto.modeling_auto import MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES

    from graph_builders import hub

    if "/" not in model and not Path(model).is_dir():
        raise InputError(
            f"no detector is called {model!r}; give a model's full name or folder, or one of "
            f"{', '.join(_DETECTORS.names())}, or register yours with `register_detector`"
        )
    if (kind := hub.model_type(model, "detector")) == "owlvit":
        from graph_builders.frames.detectors.owlvit import OwlVitDetector

        return OwlVitDetector
    if kind in MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES:
        from graph_builders.frames.detectors.detr import DetrDetector

        return DetrDetector
    raise InputError(
        f"{model}: is a model of type {kind}, which is not supported as a detector; "
        f"give one of type {', '.join(['owlvit', *MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES])}"
    )


def _shapes(settings: DetectorSettings, classes: Sequence[str], **_: Any) -> Detector:
    from graph_builders.frames.detectors.shapes import ShapeDetector

    return ShapeDetector(settings, classes)


register_detector("shapes", _shapes)
