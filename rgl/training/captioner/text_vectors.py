"""One space for a model's words and labels: they all start from a text model's vectors."""

from collections.abc import Sequence

import torch
from platformdirs import user_cache_path
from torch import Tensor
from torch.nn import functional

from rgl.graphs import LabelEmbedder, SceneGraphEncoder
from rgl.graphs.vocabulary import KINDS
from rgl.inference.captioner import Captioner

_OUTPUT_LENGTH = 0.6  # Of a word's row in the output layer. A node then gives its own word a few units of logit.
_RIDGE = 1e-3


@torch.no_grad()
def start_from_text(captioner: Captioner, earlier: Captioner | None) -> None:
    """Fill the rows of all labels, and of the words that `earlier` lacks. It must have been inherited from already.

    A first stage takes the vectors' principal axes. Later ones learn, by regression, how its rows follow from them.
    """
    model, decoder = captioner.model, captioner.model.decoder
    embed = LabelEmbedder(device="cpu", cache=user_cache_path("rgl"))  # The model is made on the CPU.
    words, known = embed(captioner.vocabulary.words), len(earlier.vocabulary.words) if earlier else 0
    encoders = [encoder for encoder in (model.language_encoder, model.frame_encoder) if encoder is not None]
    if earlier is None:
        tables = [(embed(labels), rows) for encoder in encoders for labels, rows in _label_rows(encoder)]
        everything = torch.cat([words, *(vectors for vectors, _ in tables)])
        centre, axes = everything.mean(0), torch.linalg.eigh(everything.T.cov()).eigenvectors.flip(1)
        lengths = [(decoder.embed.weight, decoder.embed.embedding_dim**0.5), (decoder.output.weight, _OUTPUT_LENGTH)]
        for vectors, rows, length in [*((words, *pair) for pair in lengths), *((*pair, 1.0) for pair in tables)]:
            kept = min(rows.shape[1], len(axes))
            rows.zero_()[:, :kept] = length * functional.normalize((vectors - centre) @ axes[:, :kept])
        return
    assert model.language_encoder is not None
    for rows in (decoder.embed.weight, decoder.output.weight, decoder.output.bias[:, None]):
        rows[known:] = _regress(words[:known], rows[:known], words[known:])
    if model.frame_encoder is not None:
        labels, taught = zip(*_label_rows(model.language_encoder), strict=True)
        vectors = torch.cat([embed(kind) for kind in labels])
        for new, rows in _label_rows(model.frame_encoder):
            rows.copy_(functional.normalize(_regress(vectors, torch.cat(taught), embed(new))))


def _label_rows(encoder: SceneGraphEncoder) -> list[tuple[Sequence[str], Tensor]]:
    """Each kind's labels and their embeddings. The unknown label's stays zero."""
    layers = (encoder.object_labels, encoder.attribute_labels, encoder.predicate_labels)
    return [
        (getattr(encoder.vocabulary, kind), layer.get_parameter("weight")[1:])
        for kind, layer in zip(KINDS, layers, strict=True)
    ]


def _regress(inputs: Tensor, outputs: Tensor, new: Tensor) -> Tensor:
    centred, mean = inputs - inputs.mean(0), outputs.mean(0)
    weights = torch.linalg.solve(
        centred.T @ centred + _RIDGE * torch.eye(inputs.shape[1]), centred.T @ (outputs - mean)
    )
    return (new - inputs.mean(0)) @ weights + mean
