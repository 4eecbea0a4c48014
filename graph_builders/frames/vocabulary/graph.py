"""From a frame's scores to its scene graph: named regions, then whole-frame concepts, attributes and relations."""

from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from graph_builders.frames.graphs import GraphSettings, best_relations, choose_objects
from graph_builders.frames.vocabulary.counts import VocabularyWords
from graph_builders.frames.vocabulary.scores import FrameScorer
from graph_builders.scene_graph import Box, Relation, SceneGraph, SceneObject

WHOLE_FRAME: Box = (0.0, 0.0, 1.0, 1.0)
_LEAST_LOGIT = -4.0  # A region that fits its name worse than this stays unnamed, whatever the prior says.
_MOST_CONCEPTS, _MOST_ACTIONS = 4, 2
_LEAST_CONCEPT, _LEAST_ACTION = 0.3, 0.45
_PLACES = ("in", "on", "at", "through", "down")


@dataclass
class _Node:
    noun: int
    score: float
    region: int | None = None
    attributes: list[str] = field(default_factory=list)


def assemble(scorer: FrameScorer, words: VocabularyWords, settings: GraphSettings) -> SceneGraph:
    """A frame's graph. A whole-frame concept has no region, and its box is the frame."""
    nodes = _named_regions(scorer, settings)
    nodes += _concepts(scorer, words, nodes)[: settings.objects - len(nodes)]
    for node in nodes:
        if node.region is not None:
            likely = _likeliest(scorer.attributes(node.region, node.noun), settings.attribute_threshold)
            node.attributes = [words.attributes[place] for place in likely]
    relations = _relations(scorer, words, nodes, settings)
    said = {words.nouns[node.noun] for node in nodes}
    unowned = []
    for place in _likeliest(chances := scorer.actions(), _LEAST_ACTION)[:_MOST_ACTIONS]:
        verb = list(words.actions)[place]
        if any(relation.predicate.split()[0] == verb for relation in relations):
            continue
        if agent := _agent(scorer, nodes, place, settings):
            agent.attributes.insert(0, verb)
        elif verb not in said:
            unowned.append(SceneObject(verb, box=WHOLE_FRAME, score=round(float(chances[place]), 4)))
    objects = [_object(node, scorer, words, settings) for node in nodes]
    return SceneGraph((*objects, *unowned)[: settings.objects], relations)


def _named_regions(scorer: FrameScorer, settings: GraphSettings) -> list[_Node]:
    chances = scorer.names() * (scorer.logits >= _LEAST_LOGIT)
    # The root, since synonyms share a name's probability: a plain boy is also a child and a kid.
    names, scores = chances.argmax(axis=1), np.sqrt(chances.max(axis=1))
    chosen = choose_objects(scorer.boxes, names, scores, threshold=settings.object_threshold, settings=settings)
    return [_Node(int(names[region]), float(scores[region]), region) for region in chosen.tolist() if scores[region]]


def _concepts(scorer: FrameScorer, words: VocabularyWords, named: list[_Node]) -> list[_Node]:
    """The nouns that the whole frame shows and no region does. One word for people is enough."""
    nodes, chances = list(named), scorer.concepts()
    for noun in _likeliest(chances, _LEAST_CONCEPT):
        known = [words.nouns[node.noun] for node in nodes]
        repeated = words.nouns[noun] in words.people and any(word in words.people for word in known)
        if words.nouns[noun] not in known and not repeated:
            nodes.append(_Node(noun, float(chances[noun])))
    return nodes[len(named) :][:_MOST_CONCEPTS]


def _agent(scorer: FrameScorer, nodes: list[_Node], action: int, settings: GraphSettings) -> _Node | None:
    """The object that is likeliest to be doing an action, if any is likely enough."""
    chances = np.array([scorer.actions(node.noun)[action] for node in nodes])
    weighted = chances * [node.score for node in nodes] * (chances >= settings.attribute_threshold)
    return nodes[weighted.argmax()] if weighted.any() else None


def _relations(
    scorer: FrameScorer, words: VocabularyWords, nodes: list[_Node], settings: GraphSettings
) -> tuple[Relation, ...]:
    found: list[Relation] = []
    for (s, subject), (o, target) in permutations(enumerate(nodes), 2):
        regions = None if subject.region is None or target.region is None else (subject.region, target.region)
        chances = scorer.predicates(subject.noun, target.noun, regions)
        for best in _likeliest(chances, settings.predicate_threshold)[:1]:
            score = round(float(subject.score * chances[best] * target.score), 4)
            found.append(Relation(s, words.predicates[best], o, score))
    # A man sits on one bench, and a hat has one wearer: the likeliest. Only a place has room for all.
    kept: list[Relation] = []
    for new in best_relations(found, len(found)):
        rivals = [old for old in kept if old.predicate == new.predicate]
        busy = any(old.subject == new.subject and nodes[old.object].noun == nodes[new.object].noun for old in rivals)
        taken = any(old.object == new.object for old in rivals) and new.predicate.split()[-1] not in _PLACES
        if not (busy or taken):
            kept.append(new)
    return tuple(kept[: settings.relations])


def _object(node: _Node, scorer: FrameScorer, words: VocabularyWords, settings: GraphSettings) -> SceneObject:
    x1, y1, x2, y2 = WHOLE_FRAME if node.region is None else (round(float(x), 4) for x in scorer.boxes[node.region])
    attributes, score = tuple(node.attributes[: settings.attributes]), round(node.score, 4)
    return SceneObject(words.nouns[node.noun], "", attributes, box=(x1, y1, x2, y2), score=score, region=node.region)


def _likeliest(chances: np.ndarray, least: float) -> list[int]:
    order = np.argsort(-chances, kind="stable")
    return order[(chances[order] >= least) & (chances[order] > 0)].tolist()
