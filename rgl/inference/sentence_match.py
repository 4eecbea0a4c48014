"""How well whole sentences fit a whole picture, by SigLIP. It adds to a caption's support what its claims leave out.

The match of a sentence is t · (x − x̄), for the unit vectors t of the sentence and x of the frame, and the mean x̄ of
many photos' vectors. Without x̄, SigLIP prefers some wordings whatever the picture shows.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from PIL import Image
from scipy.special import expit

from graph_builders.frames.encoders.text_tower import TextTower
from graph_builders.frames.encoders.vision_tower import VisionTower
from graph_builders.language.splitter import split_sentences
from rgl.core.files import read_json
from rgl.data.extractor import Networks
from rgl.inference.checks import CheckedClaim
from rgl.inference.support import support_of
from rgl.models.grounder.grounder import PRETRAINED

MODEL = "google/siglip-base-patch16-224"
FITTED = PRETRAINED / "sentence_match.json"


def support_cues(claims: Sequence[CheckedClaim], match: float) -> tuple[float, ...]:
    """What a caption's support is a logistic regression of."""
    return math.log(support_of(claims) or 1), match


class SentenceMatcher:
    """SigLIP's two halves, which load on first use, and what `python -m tools.checker` fitted.

    Attributes:
        usual: x̄.
        weights: Of `support_cues`, and then the bias.
    """

    def __init__(self, networks: Networks) -> None:
        self._networks, fitted = networks, read_json(FITTED)
        self.usual, self.weights = np.array(fitted["usual"], np.float32), tuple(fitted["weights"])

    def encode(self, images: Sequence[Image.Image]) -> np.ndarray:
        """The frames' unit vectors."""
        vectors = self._vision.encode(images)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def match(self, pictures: np.ndarray, text: str) -> float:
        """The mean match of a text's sentences with the mean vectors of a file's windows. Each takes its best."""
        sentences = split_sentences(text)
        return float((self._text.embed(sentences) @ (pictures - self.usual).T).max(1).mean())

    def support(self, claims: Sequence[CheckedClaim], match: float) -> float:
        """The probability that a caption is true, from the support that its claims give it and from its match."""
        return float(expit(np.dot(self.weights, (*support_cues(claims, match), 1))))

    @cached_property
    def _vision(self) -> VisionTower:
        return VisionTower(
            MODEL, cache=self._networks.cache, device=self._networks.device, precision=self._networks.precision
        )

    @cached_property
    def _text(self) -> TextTower:
        return TextTower(MODEL, self._networks.device, self._networks.precision, self._networks.cache)
