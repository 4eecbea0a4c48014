"""What a data set's captions say, and how often. Everything is counted once for each photo or segment."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from pydantic import BaseModel, ConfigDict

from graph_builders.frames.vocabulary import words
from graph_builders.language.lexicon import is_person
from graph_builders.scene_graph import SceneGraph

_MOST_NAMES, _MOST_GENRES, _MOST_ATTRIBUTES, _MOST_ACTIONS, _MOST_PREDICATES = 850, 60, 80, 90, 250
_ITEMS_A_COUNT = 2000  # With more captioned items than this, a tuple must occur twice.


class Words(BaseModel):
    """The words of a vocabulary, each list with the commonest first.

    Attributes:
        names: The nouns that may name a region, or the whole frame.
        genres: The nouns that only the whole frame can show, such as "cartoon".
        attributes: The adjectives.
        actions: The verbs, each with its form in -ing.
        predicates: The predicates.
        people: The names that are of people.
        items: How many photos or segments were counted.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    names: tuple[str, ...]
    genres: tuple[str, ...]
    attributes: tuple[str, ...]
    actions: dict[str, str]
    predicates: tuple[str, ...]
    people: tuple[str, ...]
    items: int

    @property
    def nouns(self) -> tuple[str, ...]:
        """The names, and then the genres."""
        return self.names + self.genres


@dataclass(frozen=True)
class Counts:
    """In how many items each thing is said. Noun N, which is one past the last, stands for any person.

    Attributes:
        nouns: [N + 1].
        actions: [V], as an attribute or in a predicate.
        attributes: [rows, 3]: a noun, an attribute and the count.
        agents: [rows, 3]: a noun, an action of which it is the subject, and the count.
        triplets: [rows, 5]: a subject, an object, a predicate, the count, and the count of items with both nouns.
    """

    nouns: np.ndarray
    actions: np.ndarray
    attributes: np.ndarray
    agents: np.ndarray
    triplets: np.ndarray


def count_captions(captions: Iterable[Sequence[SceneGraph]]) -> tuple[Words, Counts]:
    """Choose the words of the captions of photos or segments, and count what is said with them."""
    items: list[set[tuple[str, ...]]] = []
    usage = words.Usage()
    for graphs in filter(None, captions):
        items.append(set().union(*(graph.tuples() for graph in graphs)))
        usage.add(graphs)
    chosen = _choose(items, usage)
    return chosen, _count(items, chosen)


def _choose(items: Sequence[set[tuple[str, ...]]], usage: words.Usage) -> Words:
    def commonest(sizes: Sequence[int], word_of: Callable[[tuple[str, ...]], str]) -> list[str]:
        counts = Counter(word for item in items for word in {word_of(own) for own in item if len(own) in sizes})
        return [word for word in sorted(counts, key=lambda word: (-counts[word], word)) if counts[word] >= least]

    least = _least_count(len(items))
    nouns, verbs = commonest([1], lambda own: own[0]), commonest([2, 3], _verb)
    forms = usage.participles()
    actions = [verb for verb in verbs if verb in forms and words.is_action(verb)][:_MOST_ACTIONS]
    names = tuple(noun for noun in nouns if words.is_name(noun) and not usage.is_proper(noun))[:_MOST_NAMES]
    adjectives = filter(words.is_attribute, commonest([2], lambda own: own[1]))
    predicates = filter(words.is_predicate, commonest([3], lambda own: own[1]))
    # No score tells whether a verb that is not among the actions is being done.
    unscored = set(filter(words.is_action, verbs)) - {*actions, "next"}
    return Words(
        names=names,
        genres=tuple(filter(words.is_genre, nouns))[:_MOST_GENRES],
        attributes=tuple(word for word in adjectives if word not in actions)[:_MOST_ATTRIBUTES],
        actions={verb: forms[verb] for verb in actions},
        predicates=tuple(word for word in predicates if word.split()[0] not in unscored)[:_MOST_PREDICATES],
        people=tuple(filter(is_person, names)),
        items=len(items),
    )


def _count(items: Sequence[set[tuple[str, ...]]], chosen: Words) -> Counts:
    anyone, people = len(chosen.nouns), set(chosen.people)
    rows_of = {noun: (row, anyone) if noun in people else (row,) for row, noun in enumerate(chosen.nouns)}
    attribute_of, action_of, predicate_of = (
        {word: place for place, word in enumerate(own)}
        for own in (chosen.attributes, chosen.actions, chosen.predicates)
    )
    has_noun, actions = np.zeros((anyone + 1, len(items)), bool), np.zeros(len(action_of), np.int32)
    attributes: Counter[tuple[int, ...]] = Counter()
    agents: Counter[tuple[int, ...]] = Counter()
    triplets: Counter[tuple[int, ...]] = Counter()
    for place, item in enumerate(items):
        said = [(row, own) for own in item for row in rows_of.get(own[0], ())]
        has_noun[[row for row, _ in said], place] = True
        actions[list({action_of[verb] for own in item if (verb := _verb(own)) in action_of})] += 1
        doings = [(row, own) for row, own in said if _verb(own) in action_of]
        agents.update({(row, action_of[_verb(own)]) for row, own in doings if words.can_act(own[0])})
        looks = [(row, own) for row, own in said if len(own) == 2 and own[1] in attribute_of]
        attributes.update({(row, attribute_of[own[1]]) for row, own in looks if words.fits(*own)})
        related = [own for own in item if len(own) == 3 and own[1] in predicate_of]
        triplets.update(
            {
                (*pair, predicate_of[p])
                for s, p, o in related
                for pair in product(rows_of.get(s, ()), rows_of.get(o, ()))
            }
        )
    least = _least_count(len(items))
    table = _table(triplets, 4, least)
    together = np.array([np.count_nonzero(has_noun[s] & has_noun[o]) for s, o in table[:, :2]], np.int32)
    return Counts(
        has_noun.sum(axis=1, dtype=np.int32),
        actions,
        _table(attributes, 3, least),
        _table(agents, 3, least),
        np.column_stack([table, together]),
    )


def _verb(said: tuple[str, ...]) -> str:
    return said[1].split()[0] if len(said) > 1 else ""


def _least_count(items: int) -> int:
    return 1 + (items > _ITEMS_A_COUNT)


def _table(counts: Counter[tuple[int, ...]], width: int, least: int) -> np.ndarray:
    return np.array(sorted((*key, n) for key, n in counts.items() if n >= least), np.int32).reshape(-1, width)
