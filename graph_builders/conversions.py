"""Scene graphs to and from FACTUAL's strings, SceneGraphParser's dicts and NetworkX. `SceneGraph` has a method each."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from graph_builders.errors import InputError
from graph_builders.scene_graph import Relation, SceneGraph, SceneObject

if TYPE_CHECKING:
    from networkx import DiGraph, MultiDiGraph

_FACT = re.compile(r"\(([^()]*)\)")


def to_factual(graph: SceneGraph) -> str:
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


def from_factual(facts: str, text: str) -> SceneGraph:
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
    return SceneGraph(
        tuple(SceneObject(re.sub(r"(?<=\D):\d+$", "", name), "", tuple(said)) for name, said in attributes.items()),
        tuple(Relation(places[subject], predicate, places[target]) for subject, predicate, target in triplets),
        text,
    )


def to_sng(graph: SceneGraph) -> dict[str, Any]:
    entities = [
        {
            "span": " ".join([*item.attributes, item.text]),
            "lemma_span": " ".join([*item.attributes, item.label]),
            "head": item.text,
            "lemma_head": item.label,
            "span_bounds": item.span,
            "modifiers": [
                {"dep": "nummod" if word.isdecimal() else "amod", "span": word, "lemma_span": word}
                for word in item.attributes
            ],
            "type": "unknown",
        }
        for item in graph.objects
    ]
    relations = [
        {"subject": r.subject, "object": r.object, "relation": r.predicate, "lemma_relation": r.predicate}
        for r in graph.relations
    ]
    return {"entities": entities, "relations": relations}


def from_sng(values: Mapping[str, Any], text: str) -> SceneGraph:
    """Determiners are no attributes. Spans are left out: SceneGraphParser's cover whole phrases, in spaCy's tokens."""
    try:
        objects = tuple(
            SceneObject(
                entity["lemma_head"].lower(),
                entity["head"],
                tuple(word["lemma_span"].lower() for word in entity["modifiers"] if word["dep"] != "det"),
            )
            for entity in values["entities"]
        )
        relations = tuple(Relation(r["subject"], r["lemma_relation"].lower(), r["object"]) for r in values["relations"])
        return SceneGraph(objects, relations, text)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"not a SceneGraphParser graph ({error!r}); give what sng_parser.parse returns") from error


def to_networkx(graph: SceneGraph) -> MultiDiGraph:
    import networkx

    values = graph.to_dict()
    network = networkx.MultiDiGraph(text=graph.text)
    network.add_nodes_from(enumerate(values["objects"]))
    for place, relation in enumerate(values["relations"]):
        network.add_edge(relation.pop("subject"), relation.pop("object"), order=place, **relation)
    return network


def from_networkx(network: DiGraph) -> SceneGraph:
    if not network.is_directed():
        raise InputError("the NetworkX graph is undirected, and relations have a direction; give a (Multi)DiGraph")
    known = {field.name for field in fields(SceneObject)}
    places = {node: place for place, node in enumerate(network)}
    objects = []
    for node, data in network.nodes(data=True):
        values = {name: value for name, value in data.items() if name in known}
        objects.append(SceneObject(values.pop("label", str(node)), **values))
    relations = []
    for subject, target, data in sorted(network.edges(data=True), key=lambda edge: edge[2].get("order", 0)):
        if "predicate" not in data:
            raise InputError(f"the edge from {subject!r} to {target!r} has no 'predicate'; give every edge one")
        relations.append(Relation(places[subject], data["predicate"], places[target], data.get("score")))
    return SceneGraph(tuple(objects), tuple(relations), network.graph.get("text", ""))
