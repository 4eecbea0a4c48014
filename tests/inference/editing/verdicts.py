from graph_builders import parse_paragraph
from graph_builders.language.claims import find_claims
from rgl.inference import CheckedCaption, CheckedClaim


def checked(text, **probabilities):
    """A text's real claims. Each has the least of the probabilities given for its labels, or else 0.9."""
    graph, claims = parse_paragraph(text), []
    for claim in find_claims(graph):
        probability = min(probabilities.get(label, 0.9) for label in claim.labels)
        claims.append(
            CheckedClaim(claim.kind, claim.labels, claim.index, probability, probability >= 0.2, objects=claim.objects)
        )
    return CheckedCaption("photo.png", text, 1.0, tuple(claims), graph=graph)
