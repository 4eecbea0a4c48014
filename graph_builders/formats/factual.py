"""The strings of the FACTUAL and DiscoSG data sets: `( man , wear , hat ) , ( hat , is , red )`."""

import re
from collections import Counter

from graph_builders.errors import InputError
from graph_builders.nodes import Graph, Nodes, Relation, SceneObject

_FACT = re.compile(r"\(([^()]*)\)")


def write(graph: Graph) -> str:
    """Objects go by their text. As in FACTUAL's own identifiers, a second "man" is "man:1"."""
    seen: Counter[str] = Counter()
    names = []
    for item in graph.objects:
        name = _without_marks(item.text.lower())
        names.append(f"{name}:{seen[name]}" if seen[name] else name)
        seen[name] += 1
    related = {end for relation in graph.relations for end in (relation.subject, relation.object)}
    facts = []
    for place, (name, item) in enumerate(zip(names, graph.objects, strict=True)):
        facts += [f"{name} , is , {_without_marks(attribute)}" for attribute in item.attributes]
        if not item.attributes and place not in related:
            facts.append(name)
    facts += [f"{names[r.subject]} , {_without_marks(r.predicate)} , {names[r.object]}" for r in graph.relations]
    return " , ".join(f"( {fact} )" for fact in facts)


def _without_marks(label: str) -> str:
    """The format has no way to escape its brackets and commas."""
    return " ".join(re.sub(r"[(),]", " ", label).split())


def read(facts: str) -> Nodes:
    if stray := _FACT.sub("", facts).replace(",", " ").strip():
        raise InputError(f"{stray[:40]!r} lies outside any fact; write FACTUAL facts as ( man , wear , hat )")
    attributes: dict[str, list[str]] = {}
    triplets = []
    for fact in _FACT.findall(facts):
        name, *rest = parts = [" ".join(part.split()) for part in fact.split(",")]
        if not all(parts):
            raise InputError(f"the fact ({fact[:40]}) has an empty part; write FACTUAL facts as ( man , wear , hat )")
        attributes.setdefault(name, [])
        if len(rest) == 1 or rest[:-1] == ["is"]:
            attributes[name].append(rest[-1])
        elif rest:
            attributes.setdefault(rest[-1], [])
            triplets.append((name, " ".join(rest[:-1]), rest[-1]))
    places = {name: place for place, name in enumerate(attributes)}
    return (
        tuple(SceneObject(re.sub(r"(?<=\D):\d+$", "", name), "", tuple(said)) for name, said in attributes.items()),
        tuple(Relation(places[subject], predicate, places[target]) for subject, predicate, target in triplets),
    )
