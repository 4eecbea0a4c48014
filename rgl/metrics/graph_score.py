"""GraphF: the F-score of a sentence's scene graph against those of its references."""

from collections.abc import Sequence

from rgl.metrics.scores import ratio


def graph_f_scores(items: Sequence[Sequence[str]]) -> list[float]:
    """For each (candidate, references...): the F1 of its tuples against all the references' tuples, matched exactly."""
    from graph_builders import parse  # spaCy imports torch

    sentences = list(dict.fromkeys(sentence for item in items for sentence in item))
    tuples = {sentence: graph.tuples() for sentence, graph in zip(sentences, parse(sentences), strict=True)}
    scores = []
    for candidate, *references in items:
        said, true = tuples[candidate], set().union(*(tuples[reference] for reference in references))
        scores.append(float(ratio(2 * len(said & true), len(said) + len(true))))
    return scores
