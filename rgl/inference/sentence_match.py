"""How well whole sentences fit a whole picture, by SigLIP. It adds to a caption's support what its claims leave out."""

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
from rgl.inference.support import log_product
from rgl.models.grounder.grounder import PRETRAINED

MODEL = "google/siglip-base-patch16-224"
FITTED = PRETRAINED / "sentence_match.json"


class SentenceMatcher:
    """SigLIP's two halves, which load on first use.

    Attributes:
        weights: Of the `cues`, and then the bias. `python -m tools.checker` fits them.
    """

    def __init__(self, networks: Networks) -> None:
        self._networks, self.weights = networks, tuple(read_json(FITTED)["weights"])

    def encode(self, images: Sequence[Image.Image]) -> np.ndarray:
        """The frames' unit vectors."""
        vectors = self._vision.encode(images)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def cues(self, claims: Sequence[CheckedClaim], pictures: np.ndarray, text: str) -> tuple[float, float]:
        """Of an average sentence: the log-probability of its claims, and its best cosine with the `pictures`."""
        sentences = split_sentences(text)
        return log_product(claims) / len(sentences), float((self._text.embed(sentences) @ pictures.T).max(1).mean())

    def support(self, claims: Sequence[CheckedClaim], pictures: np.ndarray, text: str) -> float:
        """The probability that a caption's sentence is true, from a logistic regression of the `cues`."""
        return float(expit(np.dot(self.weights, (*self.cues(claims, pictures, text), 1))))

    @cached_property
    def _vision(self) -> VisionTower:
        return VisionTower(
            MODEL, cache=self._networks.cache, device=self._networks.device, precision=self._networks.precision
        )

    @cached_property
    def _text(self) -> TextTower:
        return TextTower(MODEL, self._networks.device, self._networks.precision, self._networks.cache)
