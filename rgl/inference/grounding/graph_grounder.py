"""The default grounder: the parser gives a text's graph, and the grounder's network matches that to the frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from graph_builders.devices import choose_device
from graph_builders.frames.detectors.owlvit import OwlVitDetector
from graph_builders.language import read_statement
from graph_builders.language.claims import Statement
from graph_builders.scene_graph import Box
from rgl.data.extractor import Networks
from rgl.inference.checks import SUPPORTED
from rgl.inference.description import PUNCTUATION, Absence, Grounding, SegmentDescription, noun_phrases
from rgl.inference.grounding.grounder import Grounder
from rgl.inference.grounding.rivals import generator_rivals
from rgl.inference.grounding.tiles import tiled_patches
from rgl.inference.shots import Shot
from rgl.models.grounder.answers import Answerer, Answers, Scorers
from rgl.models.grounder.colours import colour_map
from rgl.models.grounder.grounder import TrainedGrounder
from rgl.models.grounder.network import EncodedFrame
from rgl.models.grounder.query import Questions, ask

_WITH_A_PART = 0.1  # The least probability at which an object is boxed if what it wears or has is found.


@dataclass(frozen=True)
class EncodedShot:
    """A shot's frames as the grounder's network has encoded them, which serve any number of texts."""

    start: float
    end: float
    size: tuple[int, int]
    times: tuple[float, ...]
    frames: tuple[EncodedFrame, ...]

    def in_pixels(self, box: Sequence[float]) -> Box:
        """A box in 0-1 as pixels."""
        x1, y1, x2, y2 = (float(edge * side) for edge, side in zip(box, self.size * 2, strict=True))
        return x1, y1, x2, y2


class GraphGrounder(Grounder):
    """Finds the objects of any text, and says which are not there. Its networks load on first use.

    Args:
        networks: How the detector is to run.
        folder: A trained grounder's. By default, the bundled one's.
    """

    def __init__(self, networks: Networks, folder: str | Path | None = None) -> None:
        self._networks, self._folder = networks, None if folder is None else Path(folder)
        self._last: tuple[Shot, EncodedShot] | None = None

    @cached_property
    def trained(self) -> TrainedGrounder:
        """The grounder's weights."""
        return TrainedGrounder.load(self._folder, choose_device(self._networks.device))

    @cached_property
    def detector(self) -> OwlVitDetector:
        """The detector that the grounder corrects."""
        run = self._networks
        return OwlVitDetector(
            self.trained.settings, ("object",), cache=run.cache, device=run.device, precision=run.precision
        )

    @cached_property
    def answerer(self) -> Answerer:
        """What answers a query about encoded frames."""
        device = self.trained.names.device
        rivals = generator_rivals(self.detector, self._networks, device)
        return Answerer(self.trained, self.detector.embed, rivals, Scorers.load().to(device))

    def look(self, shot: Shot) -> EncodedShot:
        """Encode a shot's frames. The last shot is remembered, as its drafts are checked and then grounded."""
        if self._last is None or self._last[0] is not shot:
            patches = zip(tiled_patches(self.detector, shot.images), shot.images, strict=True)
            frames = tuple(self.trained.encode(self.detector, *found, colour_map(image)) for found, image in patches)
            self._last = shot, EncodedShot(shot.start, shot.end, shot.images[0].size, shot.times, frames)
        return self._last[1]

    def ground(self, shot: Shot, text: str) -> SegmentDescription:
        """A box for each noun of a text whose object is there, and a list of the others."""
        (statement, questions), words, seen = read_text(text), text.split(), self.look(shot)
        answers, phrases = self.answerer.answer(seen.frames, questions.query), noun_phrases(statement.objects, words)
        probabilities = [_probability(node, questions, answers) for node in range(len(answers.nodes))]
        groundings, absent, boxed = [], [], _boxed(probabilities, questions.query.owners())
        for index, node in _heads(questions):
            (frame, box, members, _), probability = answers.nodes[node], probabilities[node]
            word = words[index].strip(PUNCTUATION).lower().removesuffix("'s").removesuffix("’s")
            if node in boxed:
                found = word, index, seen.times[frame], seen.in_pixels(box), probability, frame, phrases[index]
                groundings.append(Grounding(*found, members=tuple(map(seen.in_pixels, members))))
            else:
                absent.append(Absence(word, index, probability))
        return SegmentDescription(
            seen.start, seen.end, text, tuple(words), tuple(groundings), times=seen.times, absent=tuple(absent)
        )


@lru_cache(maxsize=64)
def read_text(text: str) -> tuple[Statement, Questions]:
    """All that a text claims, and what it asks of the frames."""
    return (statement := read_statement(text)), ask(statement)


def _heads(questions: Questions) -> list[tuple[int, int]]:
    """Each noun's place, and its node. Of two nouns in one word, the first counts."""
    nodes = reversed(list(enumerate(questions.mentions)))
    return sorted({end - 1: node for node, spans in nodes for _, end in spans}.items())


def _probability(node: int, questions: Questions, answers: Answers) -> float:
    """That a node is there. The "red" of "a man in red" is there only if the man is, and his clothes are red."""
    if node not in questions.clothes:
        return answers.nodes[node].probability
    said = zip(questions.query.attributes, answers.attributes, strict=True)
    colours = [probability for (owner, _), probability in said if owner == node]
    return answers.nodes[questions.query.owners()[node]].probability * max(colours)


def _boxed(probabilities: Sequence[float], owners: Sequence[int]) -> set[int]:
    """The nodes that get a box. A shirt that is found speaks for its wearer, such as a "boy" who looks older."""
    found = {node for node, probability in enumerate(probabilities) if probability >= SUPPORTED}
    return found | {owners[node] for node in found if probabilities[owners[node]] >= _WITH_A_PART}
