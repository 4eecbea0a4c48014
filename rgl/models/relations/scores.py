"""How well a relation head does on annotated objects, given their regions and their labels."""

from collections.abc import Sequence

import numpy as np
import torch

from graph_builders.frames.head import RelationHead
from graph_builders.frames.motifs import pick
from rgl.models.relations.targets import FrameTargets
from rgl.models.relations.task import batches


@torch.no_grad()
def head_scores(head: RelationHead, frames: Sequence[FrameTargets]) -> dict[str, float]:
    """Scores ×100, over the head's vocabularies. A kind that `frames` have no labels for is left out.

    `recall` is the share of labels that are their pair's or object's first guess, and `mean_recall` its mean over
    words. `mAP` ranks all pairs or objects, labelled or not, for each word. `name_recall` is for the object decoder.
    """
    guessed: dict[str, list[np.ndarray]] = {"predicate": [], "attribute": [], "name": []}
    true: dict[str, list[np.ndarray]] = {kind: [] for kind in guessed}
    for batch in batches(frames, head.spec, head.frequency.counts.device):
        context, entities = head.network.read_regions(batch.regions), batch.annotated
        attributes, predicates = head.relate(batch.regions, context, batch.chosen, batch.names, batch.pairs)
        found = {
            "predicate": (predicates.softmax(dim=1)[:, 1:], batch.predicates[:, 1:]),
            "attribute": (attributes[entities], batch.attributes[entities]),
        }
        if head.uses_features:
            names = head.network.name_logits(pick(context, batch.chosen), pick(batch.regions.labels, batch.chosen))
            found["name"] = (names[entities].softmax(dim=1)[:, 1:], batch.naming[entities][:, 1:])
        for kind, (chances, counts) in found.items():
            guessed[kind].append(chances.cpu().numpy())
            true[kind].append(counts.cpu().numpy())
    scores: dict[str, float] = {}
    for kind in guessed:
        if any(counts.any() for counts in true[kind]):
            measured = ranking_scores(np.concatenate(guessed[kind]), np.concatenate(true[kind]))
            scores |= {f"{kind}_{name}": value for name, value in measured.items()}
    return scores


def ranking_scores(chances: np.ndarray, counts: np.ndarray) -> dict[str, float]:
    """`recall`, `mean_recall` and `mAP`, ×100, of [items, words] chances against how often each word was said."""
    from sklearn.metrics import average_precision_score

    said = counts.sum(axis=0)
    words, first = np.flatnonzero(said), chances.argmax(axis=1)
    hits = np.bincount(first, weights=counts[np.arange(len(counts)), first], minlength=len(said))
    precision = [average_precision_score(counts[:, word] > 0, chances[:, word]) for word in words]
    return {
        "recall": 100 * float(hits.sum() / said.sum()),
        "mean_recall": 100 * float(np.mean(hits[words] / said[words])),
        "mAP": 100 * float(np.mean(precision)),
    }
