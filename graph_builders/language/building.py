"""Words become a scene graph."""

from graph_builders.language.lemmas import noun_lemma, verb_lemma
from graph_builders.language.words import Word
from graph_builders.scene_graph import Relation, SceneGraph, SceneObject


def build_graph(words: list[Word], text: str) -> SceneGraph:
    def children(head: Word, *deps: str) -> list[Word]:
        return [word for word in words if word.head == head.index and word.dep in deps]

    heads = [word for word in words if word.tag.startswith(("NN", "PRP")) and word.dep != "compound"]
    place = {word.index: number for number, word in enumerate(heads)}
    objects, relations = [], []
    for word in heads:
        attributes = tuple(child.text for child in children(word, "amod", "nummod"))
        objects.append(SceneObject(noun_lemma(word.text), word.written, attributes, (word.position, word.position + 1)))
        link, predicate = words[word.head], []
        if word.dep == "pobj":
            link, predicate = words[link.head], [link.text]
        elif word.dep != "dobj":
            continue
        if link.tag.startswith("VB"):
            predicate.insert(0, verb_lemma(link.text))
            link = (children(link, "nsubj") or [words[link.head]])[0]
        if link.index in place and predicate:
            relations.append(Relation(place[link.index], " ".join(predicate), place[word.index]))
    return SceneGraph(tuple(objects), tuple(relations), text)
