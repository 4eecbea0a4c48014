"""Any caption against a photo or a video: a probability and evidence for each claim, and a support for the whole."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from graph_builders.checksums import fingerprint
from graph_builders.devices import choose_device, choose_dtype
from graph_builders.language import fingerprint as parser_fingerprint
from rgl.core.version import __version__
from rgl.data.extractor import Networks
from rgl.inference.checks import SUPPORTED, CheckedCaption, CheckedClaim
from rgl.inference.grounding.graph_grounder import EncodedShot, GraphGrounder, read_text
from rgl.inference.grounding.grounder import shot_for
from rgl.inference.sentence_match import SentenceMatcher
from rgl.inference.shots import Shot
from rgl.inference.support import support_of
from rgl.media import Media, Span
from rgl.models.grounder.grounder import Answers
from rgl.models.grounder.query import Asked, Query


@dataclass(frozen=True)
class Watched:
    """An encoded photo or video, which serves any number of captions. `picture` is SigLIP's vector, if it looked."""

    file: str
    shot: EncodedShot
    media: Media | None = None
    picture: np.ndarray | None = None


class Checker:
    """Checks captions. Its networks load on first use.

    Args:
        networks: How they are to run.
        grounder: A grounder's folder. By default, the bundled one.
    """

    def __init__(self, networks: Networks, grounder: str | Path | None = None) -> None:
        self._networks = networks
        self.grounder, self.matcher = GraphGrounder(networks, grounder), SentenceMatcher(networks)

    @cached_property
    def fingerprint(self) -> str:
        """Names all that decides a check's result, but for the file and the text."""
        precision = choose_dtype(self._networks.precision, choose_device(self._networks.device))
        weights = self.grounder.trained.fingerprint, self.matcher.weights
        return fingerprint(__version__, weights, parser_fingerprint(), str(precision))

    def watch(self, media: Media, span: Span | None = None, quick: bool = False) -> Watched:
        """Encode a photo, or frames from all over a video or a span of it. With `quick`, SigLIP does not look."""
        return self.watch_shot(media, self.read(media, span), quick)

    def read(self, media: Media, span: Span | None) -> Shot:
        """The first half of `watch`, which only decodes."""
        return shot_for(self.grounder, media, span)

    def watch_shot(self, media: Media, shot: Shot, quick: bool) -> Watched:
        """The second half, which runs the networks."""
        watched = Watched(media.name, self.grounder.look(shot), None if Path(media.name) == media.path else media)
        return watched if quick else replace(watched, picture=self.matcher.encode(shot.images))

    def check(self, watched: Watched, text: str) -> CheckedCaption:
        """Every claim of a text, with its probability and its evidence."""
        graph, questions = read_text(text)
        answers = self.grounder.answer(watched.shot, questions.query)
        claims = tuple(_checked(asked, questions.query, answers, watched.shot) for asked in questions.claims)
        support = support_of(claims)
        if claims and watched.picture is not None:
            support = self.matcher.support(support, self.matcher.match(watched.picture, text))
        return CheckedCaption(watched.file, text, support, claims, *watched.shot.size, graph, watched.media)

    def check_shot(self, shot: Shot, text: str) -> CheckedCaption:
        """A quick check against frames that are already decoded."""
        return self.check(Watched("", self.grounder.look(shot)), text)


def _checked(asked: Asked, query: Query, answers: Answers, seen: EncodedShot) -> CheckedClaim:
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
