"""What a sentence's graph claims can be seen, and which word makes each claim."""

from typing import Literal, NamedTuple

from graph_builders.language import lexicon
from graph_builders.language.visibility import is_comment, is_visible, is_visible_attribute
from graph_builders.scene_graph import SceneGraph, SceneObject

_DENIALS = ("not ", "without ")

Bound = Literal["exactly", "at least", "at most"]
Unjudged = Literal["", "text", "name", "guess"]


class Claim(NamedTuple):
    """Something that a text says of a picture.

    Attributes:
        kind: What it is about.
        labels: Its tuple, as in `SceneGraph.tuples`. It is never negative: "not red" is `("car", "red")`, denied.
        index: The token position of an object's last head word, an attribute's word or a predicate's first word.
        objects: The places of the objects that it is about: one, or a subject and an object.
        denied: Whether the text says that it is not so. A denied object is denied together with its attributes ("no
            red car"), and a denied relation presupposes only those of its ends that have a claim of their own.
        number: A count's number.
        bound: Whether there are exactly that many, at least or at most.
        position: For an attribute, a place in the frame: "left", "right", "top", "bottom", "center", "top left" and
            so on, or "leftmost", "rightmost", "topmost" and "bottommost". For a relation, "left of", "right of",
            "above", "below", "in front of", "behind", "inside" or "touching". Otherwise "".
        unjudged: Why boxes and names cannot judge it, or "": "text" in the picture, a proper "name", or a "guess".
    """

    kind: Literal["object", "attribute", "relation", "count"]
    labels: tuple[str, ...]
    index: int  # type: ignore[assignment]  # the name that `rgl check` gives it; it hides `tuple.index`
    objects: tuple[int, ...]
    denied: bool = False
    number: int | None = None
    bound: Bound = "exactly"
    position: str = ""
    unjudged: Unjudged = ""


class Statement(NamedTuple):
    """All that a text claims.

    Attributes:
        graph: What a picture of it would show.
        objects: The graph's objects, and then those that the text only denies, guesses at, quotes or names.
        claims: In the order of their words. They refer to `objects`.
    """

    graph: SceneGraph
    objects: tuple[SceneObject, ...]
    claims: tuple[Claim, ...]


def find_claims(graph: SceneGraph) -> list[Claim]:
    """The claims that a freshly parsed graph holds, in the order of their words. `read_statement` adds the others.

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
