"""Any text against a photo or a video: the parser gives its claims, and the grounder their boxes and probabilities."""

from __future__ import annotations

import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from graph_builders import SceneGraph, parse_paragraph
from graph_builders.checksums import fingerprint
from graph_builders.devices import choose_device, choose_dtype
from graph_builders.frames import Detector, DetectorSettings, Regions
from graph_builders.frames.detectors.owlvit import OwlVitDetector
from graph_builders.language import fingerprint as parser_fingerprint
from graph_builders.scene_graph import Box
from rgl.data.extractor import Networks
from rgl.inference.checks import CheckedCaption, CheckedClaim
from rgl.inference.description import Absence, Grounding, SegmentDescription
from rgl.inference.phrases import Phrase, phrase_start, read_phrases
from rgl.inference.sentence_match import SentenceMatcher
from rgl.inference.shots import Shot, read_shots
from rgl.inference.support import support_of
from rgl.media import Media, Span
from rgl.models.grounder.colours import colour_map
from rgl.models.grounder.grounder import Answers, Grounder
from rgl.models.grounder.network import EncodedFrame
from rgl.models.grounder.query import Asked, Query, Questions, ask

SUPPORTED = 0.2
"""The least probability of a supported claim. Probabilities take true and false claims to be equally common, so this
is where a claim becomes likelier true than false if four claims in five are true."""
_WITH_A_PART = 0.1  # The least probability at which an object is boxed if what it wears or has is found.
_SECONDS_A_FRAME, _LEAST_FRAMES, _MOST_FRAMES = 3.0, 3, 16
_PUNCTUATION = string.punctuation + "“”‘’…"


@dataclass(frozen=True)
class Seen:
    """Frames as the grounder has encoded them, which serve any number of texts. `picture` is SigLIP's, if it looked."""

    file: str
    start: float
    end: float
    size: tuple[int, int]
    times: tuple[float, ...]
    frames: tuple[EncodedFrame, ...]
    media: Media | None = None
    picture: np.ndarray | None = None

    def in_pixels(self, box: Sequence[float]) -> Box:
        """A box in 0-1 as pixels."""
        x1, y1, x2, y2 = (float(edge * side) for edge, side in zip(box, self.size * 2, strict=True))
        return x1, y1, x2, y2


class Checker:
    """Grounds and checks texts. The grounder and its detector load on first use.

    Args:
        networks: How the detector is to run.
        grounder: A grounder's folder. By default, the bundled one.
        shared: Given the settings that the grounder needs, a detector with them that the caller has, or None.
    """

    def __init__(
        self,
        networks: Networks,
        grounder: str | Path | None = None,
        shared: Callable[[DetectorSettings], Detector | None] | None = None,
    ) -> None:
        self._networks, self._folder, self._shared = networks, None if grounder is None else Path(grounder), shared

    @cached_property
    def grounder(self) -> Grounder:
        """The trained grounder."""
        return Grounder.load(self._folder, choose_device(self._networks.device))

    @cached_property
    def detector(self) -> OwlVitDetector:
        """The detector that the grounder corrects."""
        own, settings = self._networks, self.grounder.settings
        if isinstance(shared := self._shared and self._shared(settings), OwlVitDetector):
            return shared
        return OwlVitDetector(settings, ("object",), cache=own.cache, device=own.device, precision=own.precision)

    @cached_property
    def matcher(self) -> SentenceMatcher:
        """What compares whole sentences with whole frames."""
        return SentenceMatcher(self._networks)

    @cached_property
    def fingerprint(self) -> str:
        """Names all that decides a check's result, but for the file and the text."""
        precision = choose_dtype(self._networks.precision, choose_device(self._networks.device))
        rules = SUPPORTED, _SECONDS_A_FRAME, _LEAST_FRAMES, _MOST_FRAMES, self.matcher.weights
        return fingerprint(self.grounder.fingerprint, parser_fingerprint(), str(precision), rules)

    def watch(self, media: Media, span: Span | None = None, quick: bool = False) -> Seen:
        """Encode a photo, or frames from all over a video or a span of it. With `quick`, SigLIP does not look."""
        seen = self.look([shot := self.shot(media, span)], media)
        return seen if quick else replace(seen, picture=self.matcher.encode(shot.images))

    def shot(self, media: Media, span: Span | None = None, among: float | None = None) -> Shot:
        """The frames that `watch` looks at. `among` is as for `read_shots`."""
        start, end = span or (0.0, media.info.duration)
        frames = round((min(end, media.info.duration) - start) / _SECONDS_A_FRAME)
        (shot,) = read_shots(media, [(start, end)], min(max(frames, _LEAST_FRAMES), _MOST_FRAMES), among)
        return shot

    def look(self, shots: Sequence[Shot], media: Media | None = None) -> Seen:
        """Encode the frames of shots, which are those of `media` if it is given."""
        images = [image for shot in shots for image in shot.images]
        patches = zip(self.detector.patches(images), images, strict=True)
        frames = tuple(self.grounder.encode(self.detector, *own, colour_map(image)) for own, image in patches)
        times = tuple(time for shot in shots for time in shot.times)
        name, kept = ("", None) if media is None else (media.name, None if media.name == str(media.path) else media)
        return Seen(name, shots[0].start, shots[-1].end, images[0].size, times, frames, kept)

    def check(self, seen: Seen, text: str) -> CheckedCaption:
        """Every claim of a text, with its probability and its evidence."""
        graph, questions = _read(text)
        answers = self.grounder.answer(self.detector.embed, seen.frames, questions.query)
        claims = tuple(_checked(asked, questions.query, answers, seen) for asked in questions.claims)
        support = support_of(claims)
        if claims and seen.picture is not None:
            support = self.matcher.support(support, self.matcher.match(seen.picture, text))
        return CheckedCaption(seen.file, text, support, claims, *seen.size, graph, seen.media)

    def ground(self, seen: Seen, text: str) -> SegmentDescription:
        """A box for each noun of a text whose object is there, and a list of the others."""
        (graph, questions), words = _read(text), text.split()
        answers = self.grounder.answer(self.detector.embed, seen.frames, questions.query)
        plain = [word.strip(_PUNCTUATION) for word in words]
        heads = {end - 1 for spans in questions.mentions for _, end in spans}
        modifiers = {position for item in graph.objects for position in item.attribute_positions or ()}
        probabilities = [_probability(node, questions, answers) for node in range(len(answers.nodes))]
        groundings, absent, boxed = [], [], _boxed(probabilities, questions.query.owners())
        for index, start, node in _mentions(questions):
            found, word = answers.nodes[node], plain[index].lower().removesuffix("'s").removesuffix("’s")
            probability = probabilities[node]
            if node not in boxed:
                absent.append(Absence(word, index, probability))
                continue
            while start - 1 in modifiers - heads and words[start - 1] == plain[start - 1]:
                start -= 1
            phrase = " ".join(words[phrase_start(plain, index, heads, start) : index + 1]).strip(_PUNCTUATION)
            box, members = seen.in_pixels(found.box), tuple(map(seen.in_pixels, found.members))
            time = seen.times[found.frame]
            groundings.append(Grounding(word, index, time, box, probability, found.frame, phrase, members=members))
        return SegmentDescription(
            seen.start, seen.end, text, tuple(words), tuple(groundings), times=seen.times, absent=tuple(absent)
        )

    def phrases(self, segment: SegmentDescription) -> list[Phrase]:
        """For the tracker, a phrase for each grounding of a segment that `ground` gave."""
        if not segment.groundings:
            return []
        (graph, questions), heads = _read(segment.sentence), [own.index for own in segment.groundings]
        node_at = {index: node for index, _, node in _mentions(questions)}
        nodes, words = [node_at[head] for head in heads], [word.strip(_PUNCTUATION) for word in segment.words]
        return [
            replace(phrase, node=(questions.query, node), repeats=nodes.index(node) if node in nodes[:place] else None)
            for place, (phrase, node) in enumerate(zip(read_phrases(words, heads, graph), nodes, strict=True))
        ]

    def score_phrases(self, proposals: Regions, phrases: Sequence[Phrase], picture: Image.Image) -> np.ndarray:
        """The grounder as the tracker's `PhraseScorer`, for the proposals of its own detector."""
        asked = [phrase.node for phrase in phrases if phrase.node]
        device = self.grounder.names.device
        features, boxes = (torch.tensor(own, device=device).float() for own in (proposals.features, proposals.boxes))
        frame = self.grounder.encode(self.detector, features, boxes, colour_map(picture))
        scores = self.grounder.region_scores(self.detector.embed, frame, asked[0][0])
        return scores[[node for _, node in asked]].T.cpu().numpy()


@lru_cache(maxsize=64)
def _read(text: str) -> tuple[SceneGraph, Questions]:
    return (graph := parse_paragraph(text)), ask(graph)


def _mentions(questions: Questions) -> list[tuple[int, int, int]]:
    """Each noun's place, the place of its first word, and its node. Of two nouns in one word, the first counts."""
    found = {
        end - 1: (start, node) for node, own in reversed(list(enumerate(questions.mentions))) for start, end in own
    }
    return sorted((index, *own) for index, own in found.items())


def _probability(node: int, questions: Questions, answers: Answers) -> float:
    """That a node is there. The "red" of "a man in red" is there only if the man is, and his clothes are red."""
    if node not in questions.clothes:
        return answers.nodes[node].probability
    colours = [p for (own, _), p in zip(questions.query.attributes, answers.attributes, strict=True) if own == node]
    return answers.nodes[questions.query.owners()[node]].probability * max(colours)


def _boxed(probabilities: Sequence[float], owners: Sequence[int]) -> set[int]:
    """The nodes that get a box. A shirt that is found speaks for its wearer, such as a "boy" who looks older."""
    found = {node for node, probability in enumerate(probabilities) if probability >= SUPPORTED}
    return found | {owners[node] for node in found if probabilities[owners[node]] >= _WITH_A_PART}


def _checked(asked: Asked, query: Query, answers: Answers, seen: Seen) -> CheckedClaim:
    claim, nodes = asked.claim, [answers.nodes[node] for node in asked.nodes]
    probability = min(node.probability for node in nodes)
    box = time = None
    if probability >= SUPPORTED:
        if claim.kind == "attribute":
            nodes = [answers.nodes[query.attributes[asked.place][0]]]
        boxes = np.array([node.box for node in nodes if node.frame == nodes[0].frame])
        box, time = seen.in_pixels([*boxes[:, :2].min(0), *boxes[:, 2:].max(0)]), seen.times[nodes[0].frame]
    if claim.kind != "object":
        probability *= (answers.attributes if claim.kind == "attribute" else answers.relations)[asked.place]
    return CheckedClaim(
        claim.kind, claim.labels, claim.index, probability, probability >= SUPPORTED, box, time, claim.objects
    )
