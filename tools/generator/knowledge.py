"""The generator's tables: its words' vectors, its memory of captions, its settings and its synonyms."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from graph_builders import SceneGraph
from graph_builders.checksums import checksum
from graph_builders.frames import FrameProposals
from graph_builders.frames.class_head import ClassHead, unit
from graph_builders.frames.detectors.owlvit import OwlVitDetector
from graph_builders.frames.encoders.text_tower import TextTower
from graph_builders.frames.generator.knowledge import GENRES, NOUN_PROMPT, Knowledge
from graph_builders.frames.generator.memory import NONE, CaptionMemory
from graph_builders.language.noun_classes import is_a
from tools.generator.words import WordChoice

Captioned = Sequence[Sequence[SceneGraph]]
_LEAST_PICTURES = 2  # Of an attribute or a relation that the memory keeps.
_EMBEDDED = 200  # SigLIP reads one caption in so many, to which the words' keys are fitted.
_NOUNS_AN_ATTRIBUTE = 3
_USUAL_REGIONS = 24
_KEY_PENALTY = 0.5
_SYNONYM_PICTURES, _SYNONYM_SHARE, _TOGETHER_SHARE, _SYNONYM_COSINE = 3, 0.1, 0.15, 0.35


def gather_knowledge(
    words: WordChoice,
    pictures: Captioned,
    frames: Sequence[FrameProposals],
    setting_shares: Mapping[str, float],
    detector: OwlVitDetector,
    tower: TextTower,
) -> Knowledge:
    """Make the tables.

    Args:
        words: The chosen words.
        pictures: The captions of the pictures that are to vote.
        frames: The training frames, which show what is usual.
        setting_shares: For some names, the share of their mentions that Flickr30k Entities marks as a scene.
        detector: OWL-ViT.
        tower: SigLIP's text half.
    """
    name_frames, attribute_frames, predicate_frames = (tower.embed(texts) for texts in word_prompts(words))
    name_regions, class_head = detector.embed(words.names).cpu().numpy(), ClassHead.of(detector.class_transfer())
    usual_frame = np.mean([unit(frame.frame) for frame in frames], axis=0)
    spread = unit(name_frames - name_frames.mean(axis=0))
    vectors = np.concatenate([name_frames, attribute_frames, predicate_frames])
    memory = build_memory(words, pictures, fit_keys(words, vectors, pictures, tower), usual_frame)
    return Knowledge(
        *words[:3],
        memory,
        class_head,
        name_regions,
        _attribute_shifts(words, memory, name_regions, detector),
        name_frames,
        attribute_frames,
        predicate_frames,
        usual_frame,
        _usual_region(frames[:: len(frames) // 100 + 1], class_head, name_regions),
        _setting_probe(words.names, spread, setting_shares),
        _synonyms(words.names, spread, pictures),
    )


def word_prompts(words: WordChoice) -> tuple[list[str], list[str], list[str]]:
    """What SigLIP reads for each name, attribute and predicate."""

    def ongoing(phrase: str) -> str:
        first, *rest = phrase.split()
        return " ".join([words.participles.get(first, first), *rest])

    return [*map(NOUN_PROMPT.format, words.names)], [*map(ongoing, words.attributes)], [*map(ongoing, words.predicates)]


class _Numbering:
    """Tuples as the memory numbers them."""

    def __init__(self, words: WordChoice) -> None:
        self._names, self._attributes, self._predicates = ({w: n for n, w in enumerate(kind)} for kind in words[:3])
        self.size = sum(map(len, words[:3]))

    def tuples(self, graph: SceneGraph) -> list[tuple[int, int, int]]:
        """Those of a graph whose words are all chosen."""
        found = []
        for subject, *rest in sorted(graph.tuples()):
            word = (self._attributes, self._predicates)[len(rest) - 1].get(rest[0]) if rest else NONE
            numbers = (self._names.get(subject), word, self._names.get(rest[1]) if rest[1:] else NONE)
            found += [] if None in numbers else [numbers]
        return found

    def key_row(self, said: tuple[int, int, int]) -> int:
        """The place of a tuple's name, attribute or predicate among all the words."""
        name, word, target = said
        return name if word == NONE else len(self._names) + word + (target != NONE) * len(self._attributes)


def fit_keys(words: WordChoice, vectors: np.ndarray, pictures: Captioned, tower: TextTower) -> np.ndarray:
    """[words, Dt], keys whose sum over a caption's tuples points where SigLIP's vector of the caption does.

    Each starts as the word's own vector, at a weight for its kind, and ridge regression corrects the common ones.
    """
    numbering = _Numbering(words)
    graphs = [g for captions in pictures for g in captions if int(checksum(g.text.encode()), 16) % _EMBEDDED == 0]
    bags = np.zeros((len(graphs), numbering.size), np.float32)
    for place, graph in enumerate(graphs):
        np.add.at(bags[place], [numbering.key_row(said) for said in numbering.tuples(graph)], 1)
    bags, wanted = unit(bags), tower.embed([graph.text for graph in graphs])
    wanted = wanted - wanted.mean(axis=0)
    kinds = np.repeat(np.eye(3, dtype=np.float32), list(map(len, words[:3])), axis=1)
    starts = [(vectors - vectors[kind > 0].mean(axis=0)) * kind[:, None] for kind in kinds]
    weights = np.linalg.lstsq(np.stack([(bags @ start).ravel() for start in starts], axis=1), wanted.ravel())[0]
    keys = np.tensordot(weights, starts, 1)
    return keys + Ridge(_KEY_PENALTY).fit(bags, wanted - bags @ keys).coef_.T


def build_memory(words: WordChoice, pictures: Captioned, keys: np.ndarray, usual_frame: np.ndarray) -> CaptionMemory:
    """The memory of the pictures that have a chosen word."""
    numbering = _Numbering(words)
    said = [Counter(found for graph in graphs for found in numbering.tuples(graph)) for graphs in pictures]
    counts = Counter(found for times in said for found in times)
    tuples = [(name, NONE, NONE) for name in range(len(words.names))]
    frequent = (found for found, count in counts.items() if found[1] != NONE and count >= _LEAST_PICTURES)
    tuples += sorted(frequent, key=lambda found: (found[2] != NONE, found))
    place_of = {found: place for place, found in enumerate(tuples)}
    rows = [row for times in said if (row := sorted((place_of[t], n) for t, n in times.items() if t in place_of))]
    entries, times = np.concatenate(rows).T
    starts, key_rows = np.cumsum([0, *map(len, rows)]), np.array([*map(numbering.key_row, tuples)])
    bags = sparse.csr_array((times.astype(np.float32), key_rows[entries], starts), shape=(len(rows), len(keys)))
    lengths = [np.linalg.norm(bags[start : start + 4096] @ keys, axis=1) for start in range(0, len(rows), 4096)]
    scales = 1 / np.concatenate(lengths)
    return CaptionMemory(
        np.array(tuples, np.int16),
        starts.astype(np.int32),
        entries.astype(np.min_scalar_type(len(tuples))),
        times.astype(np.uint8),
        keys.astype(np.float32),
        key_rows.astype(np.int16),
        scales,
        bags @ (keys @ usual_frame) * scales,
    )


def _attribute_shifts(
    words: WordChoice, memory: CaptionMemory, name_regions: np.ndarray, detector: OwlVitDetector
) -> np.ndarray:
    """How far "ATTRIBUTE NOUN" lies from "NOUN" for OWL-ViT, as a mean over each attribute's commonest nouns."""
    tally = memory.tally_attributes(memory.counts, np.arange(len(words.names)), len(words.attributes))
    nouns = np.argsort(-tally.T, axis=1, kind="stable")[:, :_NOUNS_AN_ATTRIBUTE]
    attributes = word_prompts(words)[1]
    phrases = [f"{word} {words.names[noun]}" for word, row in zip(attributes, nouns, strict=True) for noun in row]
    return (detector.embed(phrases).cpu().numpy().reshape(*nouns.shape, -1) - name_regions[nouns]).mean(axis=1)


def _usual_region(frames: Sequence[FrameProposals], class_head: ClassHead, name_regions: np.ndarray) -> np.ndarray:
    best = []
    for frame in frames:
        scorers, shifts = class_head.project(frame.features)
        best.append(frame.features[np.argsort(-(scorers @ name_regions.T + shifts).max(axis=1))[:_USUAL_REGIONS]])
    return np.concatenate(best).mean(axis=0, dtype=np.float32)


def _setting_probe(names: Sequence[str], spread: np.ndarray, shares: Mapping[str, float]) -> np.ndarray:
    """A logistic regression, so that it serves names that Flickr lacks. Genres count as settings."""
    labels = {name: share >= 0.5 for name, share in shares.items()} | dict.fromkeys(GENRES, True)
    rows = [row for row, name in enumerate(names) if name in labels]
    probe = LogisticRegression(C=10, class_weight="balanced").fit(spread[rows], [labels[names[row]] for row in rows])
    return np.append(probe.coef_[0], probe.intercept_).astype(np.float32)


def _synonyms(names: Sequence[str], spread: np.ndarray, pictures: Captioned) -> np.ndarray:
    """Names with like vectors that a picture's captions often have both of, though one caption seldom does.

    A general name such as "animal" also goes with each of its kinds.
    """
    row_of = {name: row for row, name in enumerate(names)}
    alone, both, together = Counter[int](), Counter[tuple[int, ...]](), Counter[tuple[int, ...]]()
    for graphs in pictures:
        captions = [sorted({row_of[item.label] for item in g.objects if item.label in row_of}) for g in graphs]
        alone.update(rows := sorted({row for caption in captions for row in caption}))
        both.update(combinations(rows, 2))
        together.update({pair for caption in captions for pair in combinations(caption, 2)})
    pairs = [
        (common, rare)
        for (common, rare), count in sorted(both.items())
        if count >= max(_SYNONYM_PICTURES, _SYNONYM_SHARE * alone[rare])
        and together[common, rare] <= _TOGETHER_SHARE * count
        and spread[common] @ spread[rare] >= _SYNONYM_COSINE
    ]
    heads = [(row, name.split()[-1]) for row, name in enumerate(names)]
    kinds = ((general, row) for general, name in enumerate(names) for row, head in heads if is_a(head, name))
    pairs += [(general, row) for general, row in kinds if general != row and names[general] != "person"]
    return np.array(pairs, np.int16).reshape(-1, 2)
