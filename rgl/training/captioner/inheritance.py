"""Starting a model from an earlier run's weights, when it has gained words, classes or graph labels since."""

import torch
from torch import Tensor

from rgl.core.config import flatten
from rgl.core.errors import InputError
from rgl.graphs.vocabulary import UNKNOWN_ID
from rgl.inference.captioner import Captioner

_EMBEDDINGS = ("decoder.embed.weight", "decoder.output.weight", "decoder.output.bias")
_LABELS = tuple(f"frame_encoder.{kind}_labels.weight" for kind in ("object", "attribute", "predicate"))
# These have a row for each word, class or label, and the earlier run's come first.
_GROWING = (
    *_EMBEDDINGS,
    *(f"decoder.{part}_words.{name}" for part in ("detector", "frame") for name in ("trust", "vectors")),
    *("concept_head.output.weight", "concept_head.output.bias", "concept_head.counted"),
    *("region_encoder.classifier.head.class_weight", "region_encoder.classifier.head.class_bias"),
    *_LABELS,
)
_PROJECTION = "region_encoder.project.0.weight"


def inherit(captioner: Captioner, earlier: Captioner, *, whole: bool, source: str) -> None:
    """Copy the weights that both models have. New words and classes, and parts that are new, keep their start.

    With `whole`, a model that has other parts than the earlier one is refused.
    """
    ours, theirs = captioner.model.state_dict(), earlier.model.state_dict()
    if captioner.config.model.text_first and earlier.model.frame_encoder is None:  # The frame GCN starts as the other.
        twins = {name: name.replace("language_encoder.", "frame_encoder.") for name in theirs}
        theirs |= {twin: theirs[name] for name, twin in twins.items() if twin in ours and twin not in _LABELS}
    if _PROJECTION in ours and _PROJECTION in theirs:
        theirs[_PROJECTION] = _with_new_classes(theirs[_PROJECTION], earlier, len(captioner.recipe.classes))
    shared = {
        name: ours[name][: len(theirs[name])] if name in _GROWING else ours[name] for name in ours if name in theirs
    }
    unshared = ours.keys() ^ theirs.keys()
    misfits = [name for name, weight in shared.items() if weight.shape != theirs[name].shape]
    if misfits := misfits + sorted(name for name in unshared if whole or name.startswith("language_encoder.")):
        new, old = (flatten(model.config.model.model_dump(), "model.") for model in (captioner, earlier))
        changes = [f"{key} is {old[key]} there and {new[key]} here" for key in new if new[key] != old[key]]
        raise InputError(f"{source}: does not fit the config ({', '.join(changes) or misfits[0]}); use the run's own")
    for name, weight in shared.items():
        weight.copy_(theirs[name])
        if name in _LABELS:  # The earlier model took a new label as unknown, and this one starts as it ended.
            ours[name][len(weight) :] = weight[UNKNOWN_ID]


def _with_new_classes(weight: Tensor, earlier: Captioner, classes: int) -> Tensor:
    """W_g of GVD Eq. 5, with a column of zeros for each new class's probability.

    The probabilities are normalised together, which makes a peak grow with the root of their number.
    """
    settings, before = earlier.config.model.regions, len(earlier.recipe.classes)
    if classes == before or not settings.grounding_aware:
        return weight
    end = weight.shape[1] - settings.location_dim
    features, similarities, location = weight.tensor_split([end - before, end], dim=1)
    added = weight.new_zeros(len(weight), classes - before)
    return torch.cat([features, similarities * (before / classes) ** 0.5, added, location], dim=1)


def start_new_words(captioner: Captioner, earlier: Captioner) -> None:
    """Start each new word as the mean of the known object words, or of the other known words.

    Random rows would put new words into sentences where they do not belong, until training has removed them.
    """
    weights, vocabulary, known = captioner.model.state_dict(), captioner.vocabulary, len(earlier.vocabulary.words)
    is_object = torch.tensor([word in vocabulary.classes for word in vocabulary.words])
    for name in _EMBEDDINGS:
        old, new = weights[name][:known], weights[name][known:]
        for kind in (is_object, ~is_object):
            new[kind[known:]] = (old[kind[:known]] if kind[:known].any() else old).mean(0)
