"""What a data set's captions say, and how often. Everything is counted once for each photo or segment."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict


class VocabularyWords(BaseModel):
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
