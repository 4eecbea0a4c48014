from graph_builders.language import read_statement
from rgl.inference import CheckedCaption, CheckedClaim


def checked(text, **probabilities):
    """A text's real claims. Each that can be judged has the least probability given for its labels, or else 0.9."""
    statement, claims = read_statement(text), []
    for claim in statement.claims:
        probability = None if claim.unjudged else min(probabilities.get(label, 0.9) for label in claim.labels)
        supported = probability and probability >= 0.2
        claims.append(CheckedClaim(*claim[:3], probability, supported, objects=claim.objects, denied=claim.denied))
    return CheckedCaption("photo.png", text, 1.0, tuple(claims), graph=statement.graph)
