"""The objects that a video's sentences name: which mentions are of one object, and what it is called."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from rgl.inference.paragraph.appearance import Appearance
from rgl.inference.paragraph.mentions import Mention

FEMALE, MALE = 1, -1
SEXES = dict.fromkeys(("woman", "lady", "girl"), FEMALE) | dict.fromkeys(("man", "guy", "gentleman", "boy"), MALE)
_YOUNG = ("girl", "boy", "child", "kid")
UNSPECIFIC = (*SEXES, *_YOUNG, "person", "individual")
_WORD = math.log(19)  # The log-odds that a writer's "man" or "woman" is worth.
_LIKELY = math.log(4)  # The log-odds that are needed to call someone a man or a woman, or "another".
_REMEMBERED, _VIEWS = 200, 8


@dataclass(eq=False)
class Entity:
    """One object of a video.

    Attributes:
        id: Its number in the video, from 1.
        mentions: In order.
        views: The latest views of it.
        distinct: Whether it looked unlike each earlier object that it could have been.
        told: Its name, once a finished sentence has given it one.
        worn: The words in which such sentences have said what it wears.
    """

    id: int
    mentions: list[Mention] = field(default_factory=list)
    views: list[Appearance] = field(default_factory=list)
    distinct: bool = False
    told: str = ""
    worn: frozenset[str] = frozenset()

    @property
    def said(self) -> float:
        """The mean of the `SEXES` of the nouns for it. A writer repeats its mistakes, so its words do not add up."""
        return fmean([SEXES[mention.label] for mention in self.mentions if mention.label in SEXES] or [0])

    @property
    def odds(self) -> float:
        """The log-odds that a person is a woman or a girl. Of one who is never in view, any word is a guess."""
        return _WORD * self.said + fmean(view.woman for view in self.views) if self.views else 0.0

    @property
    def name(self) -> str:
        """Its first noun. But "man", "woman" and their like give way to the one that all the evidence supports."""
        nouns = [mention.label for mention in self.mentions]
        if self.told or not self._is_unspecific:
            return self.told or nouns[0]
        if supported := [noun for noun in nouns if SEXES.get(noun, 0) * self.odds >= _LIKELY]:
            return Counter(supported).most_common(1)[0][0]
        aged = [noun in _YOUNG for noun in nouns if noun in (*SEXES, *_YOUNG)]
        return "child" if aged and all(aged) else "person"

    @property
    def settled(self) -> bool:
        """Whether no later mention can change its name."""
        return bool(self.told) or not self._is_unspecific

    @property
    def _is_unspecific(self) -> bool:
        return self.mentions[0].person and self.mentions[0].label in UNSPECIFIC


class _Pair(NamedTuple):
    odds: float
    mention: Mention
    entity: Entity


class Cast:
    """The latest entities, the most recently named one last."""

    def __init__(self) -> None:
        self.entities: list[Entity] = []
        self._count = 0

    def new_id(self) -> int:
        """The number of one more object."""
        self._count += 1
        return self._count

    def match(self, views: Mapping[Mention, Appearance | None]) -> dict[Mention, Entity]:
        """The entity of each of a segment's mentions. The likeliest pairs are made first, and no two share one."""
        pairs = [
            _Pair(odds, mention, entity)
            for mention, view in views.items()
            for entity in reversed(self.entities)
            if (odds := _same(mention, view, entity)) is not None
        ]
        found: dict[Mention, Entity] = {}
        for odds, mention, entity in sorted(pairs, key=lambda pair: -pair.odds):
            if odds >= 0 and mention not in found and entity not in found.values():
                found[mention] = entity
        for mention, view in views.items():
            if mention not in found:
                others = (pair for pair in pairs if pair.mention is mention and pair.entity not in found.values())
                found[mention] = Entity(self.new_id(), distinct=all(pair.odds <= -_LIKELY for pair in others))
            found[mention].mentions.append(mention)
            if view is not None:
                found[mention].views = [*found[mention].views, view][-_VIEWS:]
        named = [found[mention] for mention in views]
        self.entities = [*(entity for entity in self.entities if entity not in named), *named][-_REMEMBERED:]
        return dict(zip(views, named, strict=True))


def _is_young(mention: Mention) -> bool | None:
    """None where the noun does not say. "Girl" is also said of a woman."""
    noun = mention.label.split()[-1]
    if noun in ("baby", "infant", "toddler", "child", "kid", "boy"):
        return True
    return False if noun in SEXES and noun not in _YOUNG else None


def _same(mention: Mention, view: Appearance | None, entity: Entity) -> float | None:
    """The log-odds that a mention is of an entity, or None if their words rule it out.

    A person who is not in view, such as a speaker or the owner of a hand, is taken for one who does the same thing.
    """
    last = entity.mentions[-1]
    if not (mention.person and last.person):
        other_colour = mention.colours and last.colours and mention.colours.isdisjoint(last.colours)
        if (mention.label, mention.plural) != (last.label, last.plural) or other_colour:
            return None
    if {_is_young(mention), _is_young(last)} == {True, False}:
        return None
    if view is None or not entity.views:
        return 0.0 if mention.person and mention.topic & last.topic else -_LIKELY / 2
    return max(map(view.same_as, entity.views)) - _LIKELY * (SEXES.get(mention.label, 0) * entity.said < 0)
