"""The grounding-aware region encoder (GVD §4.4)."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from graph_builders.frames.regions import ClassHeadKind
from rgl.core.batch import PLACE_DIM
from rgl.core.ragged import Ragged
from rgl.models import strassen
from rgl.models.config import ModelConfig
from rgl.models.cpu import Dropout

_ROWS_AT_ONCE = 4096
_ALIGNED_COLUMNS = 16
"""A product is up to a third slower if its result's width is no multiple of this, so weights are padded with zeros."""


def embedding(inputs: int, outputs: int, dropout: float) -> nn.Sequential:
    """GVD's embedding layer: linear, ReLU, dropout. The last two commute, and in this order they keep one tensor."""
    return nn.Sequential(nn.Linear(inputs, outputs), Dropout(dropout, inplace=True), nn.ReLU(inplace=True))


def normalize(values: Tensor) -> Tensor:
    """Layer normalisation with nothing to learn."""
    return functional.layer_norm(values, values.shape[-1:])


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


class RegionClassifier(nn.Module):
    """W_cᵀR + B of GVD Eq. 4, in the shape of the detector's own class head, from which it starts.

    Args:
        shapes: The head's tensors, as `Detector.class_transfer` names them.
        kind: The equation that they belong to.
    """

    def __init__(self, shapes: Mapping[str, list[int]], kind: ClassHeadKind) -> None:
        super().__init__()
        self.kind = kind
        self.head = nn.ParameterDict({name: nn.Parameter(torch.zeros(shape)) for name, shape in sorted(shapes.items())})
        nn.init.normal_(self.head["class_weight"], std=0.01)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The regions R [N, D] and their class logits [N, K]."""
        if self.kind == "cosine":
            cosines = self.embed(features) @ self.head["class_weight"].T
            scale = functional.elu(self._layer("scale", features)) + 1
            return features, (cosines + self._layer("shift", features)) * scale + self.head["class_bias"]
        if self.kind == "fc7":
            features = self._layer("embed", features).relu_()
        weight, bias = self.head["class_weight"], self.head["class_bias"]
        extra = -len(bias) % _ALIGNED_COLUMNS
        logits = functional.linear(features, functional.pad(weight, (0, 0, 0, extra)), functional.pad(bias, (0, extra)))
        return features, logits[:, : len(bias)]

    def embed(self, features: Tensor) -> Tensor:
        """For OWL-ViT's head: the regions in the space of its text embeddings."""
        return functional.normalize(self._layer("embed", features), dim=-1)

    def _layer(self, name: str, inputs: Tensor) -> Tensor:
        return strassen.linear(inputs, self.head[f"{name}_weight"], self.head[f"{name}_bias"])


class SelfAttention(nn.Module):
    """A Transformer encoder layer over each segment's regions. Only the attention itself ever sees padding."""

    def __init__(self, dim: int, heads: int, feedforward: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Linear(dim, 3 * dim)
        self.merge = nn.Linear(dim, dim)
        self.feedforward = nn.Sequential(nn.Linear(dim, feedforward), nn.ReLU(True), nn.Linear(feedforward, dim))
        self.norms = nn.ModuleList([nn.LayerNorm(dim), nn.LayerNorm(dim)])
        self.dropout = Dropout(dropout, inplace=True)

    def forward(self, rows: Tensor, groups: Ragged) -> Tensor:
        """[N, dim] to [N, dim]."""
        projected = strassen.linear(rows, self.project.weight, self.project.bias)
        if groups.full:
            attended = groups.unpad(self._attend(groups.pad(projected)))
        else:
            visible = groups.mask | ~groups.mask.any(1, keepdim=True)
            attended = groups.unpad(self._attend(groups.pad(projected), visible[:, None, None]))
        rows = self.norms[0](self._add(strassen.linear(attended, self.merge.weight, self.merge.bias), rows))
        return self.norms[1](self._add(self.feedforward(rows), rows))

    def _add(self, update: Tensor, rows: Tensor) -> Tensor:
        """In place, unless autocast has made the update less precise than the rows."""
        update = self.dropout(update)
        return update.add_(rows) if update.dtype == rows.dtype else update + rows

    def _attend(self, projected: Tensor, mask: Tensor | None = None) -> Tensor:
        query, key, value = (part.transpose(1, 2) for part in projected.unflatten(-1, (3, self.heads, -1)).unbind(2))
        return functional.scaled_dot_product_attention(query, key, value, mask).transpose(1, 2).flatten(2)


def _runs(sizes: Sequence[int], most: float) -> list[list[int]]:
    """The sizes, cut into runs of at most `most` rows, or of one group."""
    runs: list[list[int]] = []
    for size in sizes:
        if not runs or sum(runs[-1]) + size > most:
            runs.append([])
        runs[-1].append(size)
    return runs


class RegionEncoder(nn.Module):
    """R̃ = W_g [R | M_s(R) | M_l] (GVD Eq. 5), then self-attention.

    Each of the three parts is normalised first, or the class probabilities would be lost beside the features.
    """

    def __init__(
        self, config: ModelConfig, feature_dim: int, head: Mapping[str, list[int]], kind: ClassHeadKind
    ) -> None:
        super().__init__()
        own = config.regions
        self.classifier = RegionClassifier(head, kind) if head else None
        self.location = embedding(PLACE_DIM, own.location_dim, config.dropout) if own.grounding_aware else None
        classes = head["class_bias"][0] if head else 0
        self.standardize = Standardizer(feature_dim)
        if kind == "fc7":
            feature_dim = head["embed_weight"][0]
        extra = classes + own.location_dim if own.grounding_aware else 0
        self.project = embedding(feature_dim + extra, config.hidden, config.dropout)
        self.layers = nn.ModuleList(
            SelfAttention(config.hidden, own.heads, own.feedforward, own.dropout) for _ in range(own.layers)
        )

    def forward(self, features: Tensor, places: Tensor, groups: Ragged) -> tuple[Tensor, Tensor]:
        """The encodings [N, hidden] and the class logits [N, K], for features in any precision."""
        weight: Tensor = self.project.get_parameter("0.weight")
        weight = functional.pad(weight, (0, -weight.shape[1] % _ALIGNED_COLUMNS))
        most = _ROWS_AT_ONCE / 2 if torch.is_grad_enabled() else _ROWS_AT_ONCE  # Gradients are temporaries too.
        if features.device.type != "cpu" or len(features) <= most:
            return self._encode(features, places, groups, weight)
        # The allocator reuses a few segments' temporaries. A batch's are mapped afresh, at a page fault a page.
        runs = _runs(groups.sizes, most)
        pieces = zip(*(tensor.split([sum(run) for run in runs]) for tensor in (features, places)), runs, strict=True)
        each = [self._encode(own, at, Ragged.of(run), weight) for own, at, run in pieces]
        encoded, logits = zip(*each, strict=True)
        return torch.cat(encoded), torch.cat(logits)

    def _encode(self, features: Tensor, places: Tensor, groups: Ragged, weight: Tensor) -> tuple[Tensor, Tensor]:
        features = features.to(places.dtype)
        regions, logits = self.classifier(features) if self.classifier else (features, features[:, :0])
        parts = [self.standardize(regions) if regions is features else regions]  # fc7 has a scale of its own.
        if self.location is not None:
            parts += [logits.softmax(-1), self.location(places)]
        parts = [normalize(part) for part in parts if part.shape[1]]
        linear, dropout, relu = self.project
        parts.append(parts[0].new_zeros(len(features), weight.shape[1] - sum(part.shape[1] for part in parts)))
        encoded = relu(dropout(strassen.linear(torch.cat(parts, dim=-1), weight, linear.get_parameter("bias"))))
        for layer in self.layers:
            encoded = layer(encoded, groups)
        return encoded, logits
