"""The grounding-aware region encoder (GVD §4.4)."""

from collections.abc import Mapping
from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional

from graph_builders.frames.regions import ClassHeadKind
from rgl.core.batch import PLACE_DIM
from rgl.core.ragged import Ragged
from rgl.models.captioner.config import ModelConfig

# What a run's file calls the weights of PyTorch's encoder layer.
_STORED_NAMES = {
    "self_attn.in_proj_": "project.",
    "self_attn.out_proj.": "merge.",
    "linear1.": "feedforward.0.",
    "linear2.": "feedforward.2.",
    "norm1.": "norms.0.",
    "norm2.": "norms.1.",
}


def embedding(inputs: int, outputs: int, dropout: float) -> nn.Sequential:
    """GVD's embedding layer: linear, ReLU and dropout. The last two commute, and this order keeps one tensor fewer."""
    return nn.Sequential(nn.Linear(inputs, outputs), nn.Dropout(dropout), nn.ReLU())


def normalize(values: Tensor) -> Tensor:
    """Layer normalisation with nothing to learn."""
    return functional.layer_norm(values, values.shape[-1:])


class FeatureNoise(nn.Module):
    """Adds Gaussian noise in training. It hides the small differences by which a model learns its clips by heart."""

    def __init__(self, deviation: float) -> None:
        super().__init__()
        self.deviation = deviation

    def forward(self, rows: Tensor) -> Tensor:
        """[rows, dim] of unit variance, to the same shape."""
        return rows + self.deviation * torch.randn_like(rows) if self.training and self.deviation else rows


class Standardizer(nn.Module):
    """Centres and scales each feature by the training data's statistics.

    A detector's features share a large common part. Under Adam it drives every weight of a unit the same way, which
    kills ReLUs and saturates LSTMs.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(dim))
        self.register_buffer("deviation", torch.ones(dim))

    def fit(self, rows: Tensor) -> None:
        """Take the statistics of a sample [rows, dim]. A feature that hardly varies is not blown up."""
        if len(rows) > 1:
            deviation, mean = torch.std_mean(rows.float(), dim=0)
            self.mean.copy_(mean)
            self.deviation.copy_(deviation.clamp(min=max(float(deviation.mean()) / 2, 1e-3)))

    def forward(self, rows: Tensor) -> Tensor:
        """[rows, dim] in any precision, to the model's."""
        return (rows - self.mean) / self.deviation


class ClassLayers(nn.Module):
    """The linear layers of a detector's class head. The layer `name` has the tensors `name_weight` and `name_bias`."""

    def __init__(self, shapes: Mapping[str, list[int]]) -> None:
        super().__init__()
        for name, shape in sorted(shapes.items()):
            self.register_parameter(name, nn.Parameter(torch.zeros(shape)))
        nn.init.normal_(self.get_parameter("class_weight"), std=0.01)

    def forward(self, name: str, inputs: Tensor, scale: Tensor | None = None, shift: Tensor | None = None) -> Tensor:
        """Apply the layer `name`. OWL-ViT shifts and scales the product before the bias is added."""
        weight, bias = getattr(self, f"{name}_weight"), getattr(self, f"{name}_bias")
        if scale is None or shift is None:
            return functional.linear(inputs, weight, bias)
        return (functional.linear(inputs, weight) + shift) * scale + bias


class RegionClassifier(nn.Module):
    """W_cᵀR + B of GVD Eq. 4, in the shape of the detector's own class head, from which it starts.

    Args:
        shapes: The head's tensors, as `Detector.class_transfer` names them.
        kind: The equation that they belong to.
    """

    def __init__(self, shapes: Mapping[str, list[int]], kind: ClassHeadKind) -> None:
        super().__init__()
        self.kind, self.head = kind, ClassLayers(shapes)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The regions R [N, D] and their class logits [N, K]."""
        if self.kind == "cosine":
            scale, shift = functional.elu(self.head("scale", features)) + 1, self.head("shift", features)
            return features, self.head("class", self.embed(features), scale, shift)
        if self.kind == "fc7":
            features = self.head("embed", features).relu()
        return features, self.head("class", features)

    def embed(self, features: Tensor) -> Tensor:
        """For OWL-ViT's head: the regions in the space of its text embeddings."""
        return functional.normalize(self.head("embed", features), dim=-1)


class SelfAttention(nn.TransformerEncoderLayer):
    """PyTorch's encoder layer with no dropout but on its two residual branches. Its attention can then be fused."""

    def __init__(self, dim: int, heads: int, feedforward: int, dropout: float) -> None:
        with torch.random.fork_rng(devices=[]):
            super().__init__(dim, heads, feedforward, dropout=0.0, batch_first=True)
        self.dropout1.p = self.dropout2.p = dropout
        # Every matrix starts as a linear layer's does. The presets were tuned for that, and not for Xavier's start.
        self.self_attn.in_proj_weight, self.self_attn.in_proj_bias = nn.Linear(dim, 3 * dim).parameters()
        for layer in (self.self_attn.out_proj, self.linear1, self.linear2):
            layer.reset_parameters()
        self.register_state_dict_post_hook(lambda _, weights, prefix, __: _rename(weights, prefix, _STORED_NAMES))
        self.register_load_state_dict_pre_hook(
            lambda _, weights, prefix, *__: _rename(weights, prefix, {new: old for old, new in _STORED_NAMES.items()})
        )


def _rename(weights: dict[str, Tensor], prefix: str, names: Mapping[str, str]) -> None:
    for (old, new), kind in product(names.items(), ("weight", "bias")):
        if prefix + old + kind in weights:
            weights[prefix + new + kind] = weights.pop(prefix + old + kind)


class RegionEncoder(nn.Module):
    """R̃ = W_g [R | M_s(R) | M_l] (GVD Eq. 5), then self-attention.

    Each of the three parts is normalised first, or the class probabilities would be lost beside the features.
    """

    def __init__(
        self, config: ModelConfig, feature_dim: int, head: Mapping[str, list[int]], kind: ClassHeadKind
    ) -> None:
        super().__init__()
        regions = config.regions
        self.classifier = RegionClassifier(head, kind) if head else None
        self.location = embedding(PLACE_DIM, regions.location_dim, config.dropout) if regions.grounding_aware else None
        classes = head["class_bias"][0] if head else 0
        self.standardize, self.noise = Standardizer(feature_dim), FeatureNoise(config.feature_noise)
        if kind == "fc7":
            feature_dim = head["embed_weight"][0]
        extra = classes + regions.location_dim if regions.grounding_aware else 0
        self.project = embedding(feature_dim + extra, config.hidden, config.dropout)
        self.layers = nn.ModuleList(
            SelfAttention(config.hidden, regions.heads, regions.feedforward, regions.dropout)
            for _ in range(regions.layers)
        )

    def forward(self, features: Tensor, places: Tensor, groups: Ragged) -> tuple[Tensor, Tensor]:
        """The encodings [N, hidden] and the class logits [N, K], for features in any precision."""
        features, places = (part.to(self.standardize.mean.dtype) for part in (features, places))
        regions, logits = self.classifier(features) if self.classifier else (features, features[:, :0])
        scaled = self.standardize(regions) if regions is features else regions  # fc7 has a scale of its own.
        parts = [self.noise(normalize(scaled))]
        if self.location is not None:
            parts += [normalize(part) for part in (logits.softmax(-1), self.location(places)) if part.shape[1]]
        encoded = self.project(torch.cat(parts, dim=-1))
        if not self.layers:
            return encoded, logits
        # A segment with no region attends to its padding, so that the softmax is defined.
        padded, padding = groups.pad(encoded), None if groups.full else ~groups.mask & groups.mask.any(1, keepdim=True)
        for layer in self.layers:
            padded = layer(padded, src_key_padding_mask=padding)
        return groups.unpad(padded), logits
