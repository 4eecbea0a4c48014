"""The table of losses. A new one is a function and a row here, and its λ in `LossConfig`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from torch import Tensor
from torch.nn import functional

from rgl.core.batch import COUNTS
from rgl.core.errors import InputError
from rgl.core.loop import TOTAL
from rgl.graphs import mapping_loss
from rgl.models.captioner.grounding import classification_loss, grounding_scores, localization_loss
from rgl.training.captioner.config import Config
from rgl.training.captioner.forward_pass import ForwardPass

_IN_THE_LOG = (TOTAL, "split", "step", "epoch", "lr", "gradient")
_ALWAYS_LOGGED = ("sentence", "reward", "graph_share")


@dataclass(frozen=True)
class Loss:
    """One term of what training minimises: `weight` × the sum that `function` gives / the batch's count of `per`.

    A batch may be split over processes and passes. So the function gives a sum, and training divides it by the count of
    the whole batch. To train with a loss of your own, pass it to `train` in `losses`.

    Args:
        function: From a `ForwardPass` to a scalar tensor, the sum of the loss's terms; or to None for a model or a
            batch that the loss does not apply to. Training optimises only the model's weights.
        weight: The loss's λ. The setting `loss.custom.NAME` overrides it.
        per: What the sum is divided by: the number of `words`, `sentences`, `segments`, `boxed` words that some
            proposal matches, such `matches` of a word and a proposal, matching `regions`, or `node types` in the
            sentences' graphs.

    Example:
        >>> from rgl.training import Loss
        >>> def z_loss(forward):
        ...     return forward.logits[forward.mask].logsumexp(-1).square().sum()
        >>> Loss(z_loss, weight=1e-4).per
        'words'
    """

    function: Callable[[ForwardPass], Tensor | None]
    weight: float = 1.0
    per: str = "words"

    def __post_init__(self) -> None:
        if self.per not in COUNTS:
            raise InputError(f"a loss cannot be averaged per {self.per!r}; choose from {', '.join(COUNTS)}")


def _built_in(config: Config, self_critical: bool) -> dict[str, Loss]:
    """RGL Eq. 9 and 12 and GVD Eq. 1, and the losses that neither paper has."""
    weights = config.loss
    # GVD's λ go with a mean over the pairs of a word and a matching proposal, which is what its code takes.
    boxed = "matches" if weights.positives == "each" else "boxed"
    return {
        "sentence": Loss(_sentence, config.self_critical.sentence if self_critical else 1.0, "words"),
        "mapping": Loss(_mapping, weights.mapping, "node types"),
        "concepts": Loss(_concepts, weights.concepts, "words"),
        "attention": Loss(_attention, weights.attention, boxed),
        "grounding": Loss(_grounding, weights.grounding, boxed),
        "classification": Loss(_classification, weights.classification, "regions"),
        "policy": Loss(_policy, 1.0, "words"),
        "reward": Loss(_reward, 0.0, "segments"),
        "graph_share": Loss(_graph_share, 0.0, "words"),
    }


def loss_table(config: Config, custom: Mapping[str, Loss], *, self_critical: bool = False) -> dict[str, Loss]:
    """The losses to compute, by their names in the log. The `custom` ones take their λ from `loss.custom`."""
    table = _built_in(config, self_critical)
    for name, loss in custom.items():
        if name in table or name in _IN_THE_LOG or not name.isidentifier():
            raise InputError(f"a loss cannot be named {name!r}; choose a Python identifier that the log does not use")
        table[name] = replace(loss, weight=config.loss.custom.get(name, loss.weight))
    for name, weight in config.loss.custom.items():
        if weight and name not in custom:
            raise InputError(
                f"loss.custom.{name} is set, but no loss has that name; "
                f"pass it to rgl.training.train in `losses`, or add --set loss.custom.{name}=0"
            )
    return {name: loss for name, loss in table.items() if loss.weight or name in _ALWAYS_LOGGED}


def _sentence(forward: ForwardPass) -> Tensor:
    """L(S) of Eq. 9."""
    words, smoothing = forward._steps.unpad(forward.words), forward.config.label_smoothing
    return functional.cross_entropy(forward._word_logits, words, reduction="sum", label_smoothing=smoothing)


def _mapping(forward: ForwardPass) -> Tensor | None:
    """L(M) of Eq. 4."""
    model, batch, graph = forward.model, forward.batch, forward.encoded.graph
    if model.language_encoder is None or model.frame_encoder is None or graph is None:
        return None
    language = model.language_encoder(batch.language)
    mapped = graph.pooled.index_select(0, forward.encoded.graph_rows(batch.order))
    return mapping_loss(mapped, language.pooled, language.present, reduction="none").sum()


def _concepts(forward: ForwardPass) -> Tensor | None:
    head, summary = forward.model.concept_head, forward.encoded.summary
    return None if head is None or summary is None else head(summary, forward.batch.order.segments, forward.words)


def _attention(forward: ForwardPass) -> Tensor | None:
    """L(R) of Eq. 10."""
    if (targets := forward.batch.targets) is None:
        return None
    scores = forward.attention[targets.sentences, targets.steps]
    return localization_loss(scores, targets, forward.config.positives, forward.class_weights)


def _grounding(forward: ForwardPass) -> Tensor | None:
    """The first term of Eq. 12."""
    batch, logits = forward.batch, forward.encoded.class_logits
    if (targets := batch.targets) is None or batch.visual is None or logits is None:
        return None
    attention, segments = forward.attention[targets.sentences, targets.steps], batch.order.segments[targets.sentences]
    scores = grounding_scores(batch.visual.regions.pad(logits), attention, segments, targets.classes)
    return localization_loss(scores, targets, forward.config.positives, forward.class_weights)


def _classification(forward: ForwardPass) -> Tensor | None:
    """GVD Eq. 7."""
    targets, logits = forward.batch.targets, forward.encoded.class_logits
    return None if targets is None or logits is None else classification_loss(logits, targets)


def _policy(forward: ForwardPass) -> Tensor | None:
    """Its gradient is the policy gradient of the reward (Rennie et al. 2017)."""
    return None if forward.samples is None else (forward.samples.losses * forward.samples.advantages).sum()


def _reward(forward: ForwardPass) -> Tensor | None:
    return None if forward.samples is None else 100 * forward.samples.rewards.sum()


def _graph_share(forward: ForwardPass) -> Tensor | None:
    """s_sg, for the log alone. A mean near 0 or 1 says that the selection has stopped selecting."""
    selection = forward.trace.selection
    return selection[..., 1].detach().float().mul(forward.mask).sum() if selection.shape[-1] else None
