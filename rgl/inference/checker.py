"""Any caption against a photo or a video: a probability and evidence for each claim, and a support for the whole."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import torch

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
    """

    file: str
    windows: tuple[EncodedShot, ...]
    media: Media | None = None

    @property
    def pictures(self) -> np.ndarray | None:
        """[windows, Dt], the mean of SigLIP's vectors of each window's frames, if it has looked."""
        vectors = [[frame.picture for frame in seen.frames if frame.picture is not None] for seen in self.windows]
        return np.stack([torch.stack(some).mean(0).cpu().numpy() for some in vectors]) if vectors[0] else None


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
        windows = tuple(self.grounder.look(shot) if quick else self._look_twice(shot) for shot in shots)
        return Watched(media.name, windows, None if Path(media.name) == media.path else media)

    def check(self, watched: Watched, text: str) -> CheckedCaption:
        """Every claim of a text, with its probability and its evidence."""
        statement, questions = read_text(text)
        claims = judge_claims(self.grounder.answerer, watched.windows, statement, questions)
        support = support_of(claims)
        # SigLIP reads "no dog" as "dog".
        pictures = None if any(claim.denied for claim in claims) else watched.pictures
        if support is not None and pictures is not None:
            support = self.matcher.support(claims, pictures, text)
        size = watched.windows[0].size
        return CheckedCaption(watched.file, text, support, claims, *size, statement.graph, watched.media)

    def check_shot(self, shot: Shot, text: str) -> CheckedCaption:
        """A quick check against frames that are already decoded."""
        return self.check(Watched("", (self.grounder.look(shot),)), text)

    def _look_twice(self, shot: Shot) -> EncodedShot:
        """With the grounder, and with SigLIP."""
        seen = self.grounder.look(shot)
        pictures = torch.from_numpy(self.matcher.encode(shot.images)).to(seen.frames[0].regions)
        frames = (frame._replace(picture=picture) for frame, picture in zip(seen.frames, pictures, strict=True))
        return replace(seen, frames=tuple(frames))
