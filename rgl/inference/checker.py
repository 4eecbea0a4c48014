"""Any caption against a photo or a video: a probability and evidence for each claim, and a support for the whole."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from graph_builders.checksums import checksum, fingerprint
from graph_builders.devices import choose_device, choose_dtype
from graph_builders.language import fingerprint as parser_fingerprint
from rgl.core.version import __version__
from rgl.data.extractor import Networks
from rgl.inference.checks import CheckedCaption
from rgl.inference.grounding.graph_grounder import EncodedShot, GraphGrounder, read_text
from rgl.inference.grounding.grounder import windows_for
from rgl.inference.sentence_match import SentenceMatcher
from rgl.inference.shots import Shot
from rgl.inference.support import support_of
from rgl.inference.verdicts import judge_claims
from rgl.media import Media, Span
from rgl.models.grounder.answers import SCORERS


@dataclass(frozen=True)
class Watched:
    """An encoded photo or video, which serves any number of captions.

    Attributes:
        file: Its name.
        windows: Its frames, as the grounder has encoded them.
        media: The frames of a source that was no path.
        pictures: [windows, Dt], SigLIP's vectors, if it looked.
    """

    file: str
    windows: tuple[EncodedShot, ...]
    media: Media | None = None
    pictures: np.ndarray | None = None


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
        weights = self.grounder.trained.fingerprint, checksum(SCORERS), self.matcher.weights
        return fingerprint(__version__, weights, parser_fingerprint(), str(precision))

    def watch(self, media: Media, span: Span | None = None, quick: bool = False) -> Watched:
        """Encode a photo, or frames from all over a video or a span of it. With `quick`, SigLIP does not look."""
        return self.watch_windows(media, self.read(media, span), quick)

    def read(self, media: Media, span: Span | None) -> Iterator[Shot]:
        """The first half of `watch`, which only decodes. It does the first window now, and the others in their turn."""
        windows = windows_for(self.grounder, media, span)
        return chain([next(windows)], windows)

    def watch_windows(self, media: Media, shots: Iterable[Shot], quick: bool) -> Watched:
        """The second half, which runs the networks."""
        windows, pictures = [], []
        for shot in shots:
            windows.append(self.grounder.look(shot))
            pictures += [] if quick else [self.matcher.encode(shot.images)]
        kept = None if Path(media.name) == media.path else media
        return Watched(media.name, tuple(windows), kept, None if quick else np.stack(pictures))

    def check(self, watched: Watched, text: str) -> CheckedCaption:
        """Every claim of a text, with its probability and its evidence."""
        statement, questions = read_text(text)
        claims = judge_claims(self.grounder.answerer, watched.windows, statement, questions)
        support = support_of(claims)
        # SigLIP reads "no dog" as "dog".
        if support is not None and watched.pictures is not None and not any(claim.denied for claim in claims):
            support = self.matcher.support(claims, self.matcher.match(watched.pictures, text))
        size = watched.windows[0].size
        return CheckedCaption(watched.file, text, support, claims, *size, statement.graph, watched.media)

    def check_shot(self, shot: Shot, text: str) -> CheckedCaption:
        """A quick check against frames that are already decoded."""
        return self.check(Watched("", (self.grounder.look(shot),)), text)
