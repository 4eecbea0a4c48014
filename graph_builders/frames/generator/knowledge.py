"""All that the generator knows before it sees a frame: its words, their vectors, and what captions say with them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graph_builders.frames.class_head import ClassHead, unit
from graph_builders.frames.generator.memory import CaptionMemory
from graph_builders.language import lexicon
from graph_builders.language.lemmas import noun_lemma, verb_lemma

NOUN_PROMPT = "a photo of a {}"
GENRES = lexicon.word_set(
    "advertisement animation anime cartoon comedy commercial documentary film game movie news show slideshow trailer "
    "battle competition concert conference contest debate festival fight interview lecture match meeting parade party "
    "performance presentation race speech sport tournament war wedding"
)
"""Kinds of programme and of event, which a whole frame can show though no box can."""
Embed = Callable[[Sequence[str]], np.ndarray]
_FILLERS = lexicon.word_set("a an the is are")


@dataclass(frozen=True)
class NameList:
    """The N names that objects may get.

    Attributes:
        words: As graphs write them.
        region_vectors: [N, E], OWL-ViT's text vectors.
        frame_vectors: [N, Dt], SigLIP's.
        rows: [N], each name's place among the captions' names. A new name borrows the nearest one's.
        known: [N], whether the captions' votes and counts speak for the name itself.
    """

    words: tuple[str, ...]
    region_vectors: np.ndarray
    frame_vectors: np.ndarray
    rows: np.ndarray
    known: np.ndarray


@dataclass(frozen=True)
class PredicateList:
    """The P predicates that relations may get.

    Attributes:
        words: As graphs write them.
        frame_vectors: [P, Dt], SigLIP's text vectors.
        sources: [the captions' predicates, P], true where one speaks for the other, as "sit on" does for "on". None
            if these are the captions' predicates.
    """

    words: tuple[str, ...]
    frame_vectors: np.ndarray
    sources: np.ndarray | None = None


@dataclass(frozen=True)
class Knowledge:
    """The captions' words, each list with the commonest first, and the tables that go with them.

    Attributes:
        names: The nouns.
        attributes: The adjectives, and the verbs that take no object.
        predicates: The predicates.
        memory: What captioned pictures say with them.
        class_head: OWL-ViT's, with which regions are scored against text vectors.
        name_regions: [names, E], OWL-ViT's text vectors.
        attribute_regions: [attributes, E], how far "ATTRIBUTE NOUN" lies from "NOUN" among them.
        name_frames: [names, Dt], SigLIP's text vectors.
        attribute_frames: [attributes, Dt].
        predicate_frames: [predicates, Dt].
        usual_frame: [Dt], the mean unit vector of the training frames.
        usual_region: [D], the mean feature of their best regions.
        setting_probe: [Dt + 1], the weights and bias that tell a setting, such as "kitchen", from a thing.
        synonyms: [pairs, 2], the names that different captions give to the same thing.
    """

    names: tuple[str, ...]
    attributes: tuple[str, ...]
    predicates: tuple[str, ...]
    memory: CaptionMemory
    class_head: ClassHead
    name_regions: np.ndarray
    attribute_regions: np.ndarray
    name_frames: np.ndarray
    attribute_frames: np.ndarray
    predicate_frames: np.ndarray
    usual_frame: np.ndarray
    usual_region: np.ndarray
    setting_probe: np.ndarray
    synonyms: np.ndarray

    def all_names(self) -> NameList:
        """The captions' names."""
        count = len(self.names)
        return NameList(self.names, self.name_regions, self.name_frames, np.arange(count), np.ones(count, bool))

    def all_predicates(self) -> PredicateList:
        """The captions' predicates."""
        return PredicateList(self.predicates, self.predicate_frames)

    def name_list(self, words: Sequence[str], for_regions: Embed, for_frames: Embed) -> NameList:
        """Any names. Only those that the captions lack are embedded."""
        texts = [word.lower() for word in words]
        regions = _vectors(texts, self.names, self.name_regions, for_regions)
        frames = _vectors(texts, self.names, self.name_frames, lambda new: for_frames([*map(NOUN_PROMPT.format, new)]))
        row_of, nearest = _places(self.names), (self.spread(frames) @ self.spread(self.name_frames).T).argmax(axis=1)
        lemmas = [text if text in row_of else _name_lemma(text) for text in texts]
        rows = np.array([row_of.get(lemma, row) for lemma, row in zip(lemmas, nearest, strict=True)])
        return NameList(tuple(words), regions, frames, rows, np.isin(lemmas, self.names))

    def predicate_list(self, words: Sequence[str], for_frames: Embed) -> PredicateList:
        """Any predicates. Each draws on the captions' predicates that contain its words, or else on the nearest."""
        lemmas = [_predicate_lemma(word.lower()) for word in words]
        vectors = _vectors(lemmas, self.predicates, self.predicate_frames, for_frames)
        sources = np.array([[{*lemma.split()} <= {*said.split()} for lemma in lemmas] for said in self.predicates])
        unsaid = np.flatnonzero(~sources.any(axis=0))
        sources[(self.spread(vectors[unsaid]) @ self.spread(self.predicate_frames).T).argmax(axis=1), unsaid] = True
        return PredicateList(tuple(words), vectors, sources)

    def spread(self, vectors: np.ndarray) -> np.ndarray:
        """SigLIP's text vectors without what they all share, at length 1."""
        return unit(vectors - self.usual_text)

    def settings(self, vectors: np.ndarray) -> np.ndarray:
        """[N], from names' SigLIP vectors, the logit that each is a setting or a genre, which needs no box."""
        return self.spread(vectors) @ self.setting_probe[:-1] + self.setting_probe[-1]

    def alike(self, row: int) -> np.ndarray:
        """[names], true for the names that could be said of the same thing as the name in `row`."""
        alike = (self._last_words == self._last_words[row]) | (self.people & self.people[row])
        alike[self.synonyms[(self.synonyms == row).any(axis=1)]] = True
        return alike

    @cached_property
    def usual_text(self) -> np.ndarray:
        """[Dt], the mean of the names' SigLIP vectors."""
        return self.name_frames.mean(axis=0)

    @cached_property
    def people(self) -> np.ndarray:
        """[names], true for the names of people."""
        return np.array([lexicon.is_person(name) for name in self.names])

    @cached_property
    def colours(self) -> np.ndarray:
        """[attributes], true for the colours."""
        return np.array([word.split()[-1] in lexicon.COLOURS for word in self.attributes])

    @cached_property
    def _last_words(self) -> np.ndarray:
        return np.unique([name.split()[-1] for name in self.names], return_inverse=True)[1]


def _places(words: Sequence[str]) -> dict[str, int]:
    return {word: place for place, word in enumerate(words)}


def _vectors(words: Sequence[str], known: Sequence[str], table: np.ndarray, embed: Embed) -> np.ndarray:
    vectors = dict(zip(known, table, strict=True))
    if new := [word for word in dict.fromkeys(words) if word not in vectors]:
        vectors |= zip(new, embed(new), strict=True)
    return np.stack([vectors[word] for word in words])


def _name_lemma(name: str) -> str:
    *front, head = name.split()
    return " ".join([*front, noun_lemma(head)])


def _predicate_lemma(predicate: str) -> str:
    """As the parser writes it: "sitting on the top of" becomes "sit on top of"."""
    first, *rest = [word for word in predicate.split() if word not in _FILLERS] or predicate.split()
    return " ".join([first if first in lexicon.PREPOSITIONS else verb_lemma(first), *rest])
