"""What a sentence's graph claims can be seen, and which word makes each claim."""

from typing import Literal, NamedTuple

from graph_builders.language import lexicon
from graph_builders.language.visibility import is_comment, is_visible, is_visible_attribute
from graph_builders.scene_graph import SceneGraph

_DENIALS = ("not ", "without ")


class Claim(NamedTuple):
    """An object, an attribute or a relation that a picture can confirm.

    Attributes:
        kind: Which of the three it is.
        labels: Its tuple, as in `SceneGraph.tuples`.
        index: The token position of an object's last head word, an attribute's word or a predicate's first word.
        objects: The places in the graph of the objects that it is about: one, or a subject and an object.
    """

    kind: Literal["object", "attribute", "relation"]
    labels: tuple[str, ...]
    index: int  # type: ignore[assignment]  # the name that `rgl check` gives it; it hides `tuple.index`
    objects: tuple[int, ...]


def find_claims(graph: SceneGraph) -> list[Claim]:
    """The claims of a graph that the parser has just made, in the order of their words.

    What is denied makes no claim: "the man is not wearing a hat" claims the man alone. Nor does a word that names
    nothing visible, or a possessive pronoun whose noun is in the sentence.
    """
    objects = graph.objects
    denied = {r.object for r in graph.relations if r.predicate.startswith(_DENIALS)}
    denied -= {r.object for r in graph.relations if not r.predicate.startswith(_DENIALS)}
    related = {end for relation in graph.relations for end in (relation.subject, relation.object)}
    claims = []
    for place, item in enumerate(objects):
        resolved = item.text.lower() in lexicon.POSSESSIVES and place not in related
        # A paragraph's objects were judged as they are used: "a framed picture" is visible, though "picture" is not.
        visible = is_visible(item.label) or (item.spans is not None and item.label not in ("background", "side"))
        if item.span and visible and place not in denied and not resolved:
            claims.append(Claim("object", (item.label,), item.span[1] - 1, (place,)))
            claims += [
                Claim("attribute", (item.label, attribute), position, (place,))
                for attribute, position in zip(item.attributes, item.attribute_positions or (), strict=False)
                if is_visible_attribute(attribute) and not attribute.startswith(_DENIALS)
            ]
    present = {claim.objects[0] for claim in claims}
    for r in graph.relations:
        subject, target = objects[r.subject].label, objects[r.object].label
        idle = r.predicate.startswith(_DENIALS) or (is_comment(r.predicate) and not lexicon.is_animate(subject))
        if idle or r.position is None or r.subject not in present:
            continue
        if target in lexicon.COLOURS and r.predicate in ("in", "wear") and (span := objects[r.object].span):
            claims.append(Claim("attribute", (subject, f"in {target}"), span[1] - 1, (r.subject,)))  # "the man in red"
        elif r.object in present:
            claims.append(Claim("relation", (subject, r.predicate, target), r.position, (r.subject, r.object)))
    return sorted(claims, key=lambda claim: claim.index)
