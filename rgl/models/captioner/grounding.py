"""The grounding module's scores and losses (RGL Eq. 10-12, GVD Eq. 3 and 6-8). Each loss is a sum, so 0 for no word."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from rgl.core.batch import GroundingTargets


def grounding_scores(class_logits: Tensor, attention: Tensor, segments: Tensor, classes: Tensor) -> Tensor:
    """Eq. 11 before its softmax, [W, R]: each region's logit for the word's class, plus its attention score.

    Args:
        class_logits: [S, R, K].
        attention: [W, R], the region scores at the step that predicts each word.
        segments: [W], each word's segment.
        classes: [W], each word's class.
    """
    _, width, count = class_logits.shape
    places = (segments[:, None] * width + torch.arange(width, device=segments.device)) * count + classes[:, None]
    return class_logits.flatten().index_select(0, places.flatten()).view_as(attention) + attention


def localization_loss(
    scores: Tensor, targets: GroundingTargets, positives: Literal["each", "any"], class_weights: Tensor | None = None
) -> Tensor:
    """−Σ γᵢ log softmax(scores)ᵢ, over the annotated frame's proposals: Eq. 10 on attention, Eq. 12 on Eq. 11."""
    log_weights = scores.float().masked_fill(~targets.candidates, -torch.inf).log_softmax(-1)
    if positives == "any":
        losses = -log_weights.masked_fill(~targets.positive, -torch.inf).logsumexp(-1)
    else:
        losses = -log_weights.masked_fill(~targets.positive, 0).sum(-1)
    return (losses if class_weights is None else losses * class_weights[targets.classes]).sum()


def classification_loss(class_logits: Tensor, targets: GroundingTargets) -> Tensor:
    """GVD Eq. 7, over the positive regions among `class_logits` [N, K]."""
    logits = class_logits.index_select(0, targets.regions).float()
    return functional.cross_entropy(logits, targets.region_classes, reduction="sum")
