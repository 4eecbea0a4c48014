"""SceneGraphParser's dicts of `entities` and `relations`."""

from collections.abc import Mapping
from operator import index
from typing import Any

from graph_builders.errors import InputError
from graph_builders.nodes import Graph, Nodes, Relation, SceneObject


def write(graph: Graph) -> dict[str, Any]:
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


def read(values: Mapping[str, Any]) -> Nodes:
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
        relations = tuple(
            Relation(index(r["subject"]), r["lemma_relation"].lower(), index(r["object"])) for r in values["relations"]
        )
        return objects, relations
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"not a SceneGraphParser graph ({error!r}); give what sng_parser.parse returns") from error
