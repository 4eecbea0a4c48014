"""NetworkX's directed graphs."""

from __future__ import annotations

from dataclasses import fields
from typing import TYPE_CHECKING

from graph_builders.errors import InputError
from graph_builders.nodes import Graph, Nodes, Relation, SceneObject, json_values

if TYPE_CHECKING:
    from networkx import DiGraph, MultiDiGraph


def write(graph: Graph) -> MultiDiGraph:
    import networkx

    network = networkx.MultiDiGraph(text=graph.text)
    network.add_nodes_from(enumerate(json_values(item, positions=True) for item in graph.objects))
    for place, relation in enumerate(json_values(relation, positions=True) for relation in graph.relations):
        network.add_edge(relation.pop("subject"), relation.pop("object"), order=place, **relation)
    return network


def read(network: DiGraph) -> Nodes:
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
        relations.append(
            Relation(places[subject], data["predicate"], places[target], data.get("score"), data.get("position"))
        )
    return tuple(objects), tuple(relations)
