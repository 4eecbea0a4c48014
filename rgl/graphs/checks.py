"""Checks of the encoder's settings, and of the values that it is given."""

import warnings
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from rgl.core.errors import InputError
from rgl.graphs.labels import LabelEmbedder
from rgl.graphs.vocabulary import GraphVocabulary


def check_ranges(inputs: Mapping[str, Tensor]) -> None:
    """Refuse positions in pixels, and scores that are no probabilities. A box may reach past its image's edge."""
    if "positions" in inputs and not ((inputs["positions"] - 0.5).abs() <= 1.5).all():
        raise InputError(
            f"positions must lie in 0-1, and one is {inputs['positions'].abs().max():g}; "
            "for boxes in pixels, give to_data the image_size"
        )
    if any(((inputs[name] - 0.5).abs() > 0.501).any() for name in ("score", "edge_score") if name in inputs):
        raise InputError("this encoder weighs objects and relations by their scores, so these must lie in 0-1")


def warn_of_unknown(count: int, detail: str) -> None:
    """Warn the caller of the function that calls this one."""
    warnings.warn(
        f"{count} label(s) are unknown to this encoder, which cannot tell them apart ({detail}); "
        "SceneGraphEncoder.pretrained() takes any words",
        stacklevel=3,
    )


def check_sizes(**sizes: int | None) -> None:
    """Refuse a size that is no int, or below 1."""
    for name, size in sizes.items():
        if not isinstance(size, int) or size < 1:
            raise InputError(f"{name} is {size!r}; give an int, 1 or more")


def check_settings(settings: Mapping[str, Any], vocabulary: GraphVocabulary | LabelEmbedder) -> None:
    """Refuse shares outside 0-1, and the settings of a `BindingReadout` where there can be none."""
    for name in ("dropout", "label_dropout"):
        if not 0 <= settings[name] <= 1:
            raise InputError(f"{name} is {settings[name]!r}; give a number from 0 to 1")
    if settings.get("residual") and settings["label_dim"] != settings.get("node_dim", settings["dim"]):
        raise InputError("residual adds each label to its node, so label_dim must be the nodes' size; leave it out")
    if "binding_dim" not in settings:
        if idle := [name for name in ("node_dim", "correction_dim") if name in settings]:
            raise InputError(f"{idle[0]} needs binding_dim; leave it out, or give both")
    elif not isinstance(vocabulary, LabelEmbedder) or settings["binding_dim"] >= settings["dim"]:
        raise InputError(f"binding_dim is {settings['binding_dim']}; it needs a LabelEmbedder, and must be below dim")
