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


def check_settings(sizes: dict[str, int], inputs: dict[str, int | None], shares: dict[str, float]) -> dict[str, Any]:
    """The settings in one dict. Sizes must be 1 or more, inputs may also be None, and shares lie in 0-1."""
    for name, size in (sizes | {name: size for name, size in inputs.items() if size is not None}).items():
        if not isinstance(size, int) or size < 1:
            raise InputError(f"{name} is {size!r}; give an int, 1 or more")
    for name, share in shares.items():
        if not 0 <= share <= 1:
            raise InputError(f"{name} is {share!r}; give a number from 0 to 1")
    return {**sizes, **inputs, **shares}


def check_readout(
    vocabulary: GraphVocabulary | LabelEmbedder, dim: int, binding_dim: int | None, node_dim: int | None
) -> dict[str, Any]:
    """The settings of a `BindingReadout`. An encoder without one records none, as in format 1."""
    if binding_dim is None and node_dim is None:
        return {}
    settings = check_settings({}, {"binding_dim": binding_dim, "node_dim": node_dim}, {})
    if binding_dim is None:
        raise InputError("node_dim needs binding_dim; without it, set the nodes' size with dim")
    if not isinstance(vocabulary, LabelEmbedder) or binding_dim >= dim:
        raise InputError(f"binding_dim is {binding_dim}; it needs a LabelEmbedder, and must be below dim")
    return settings
