"""The pretrained networks' vectors of a vocabulary's words, with which frames are scored without a text tower."""

from dataclasses import dataclass

import numpy as np

from graph_builders.frames.class_head import unit

_PERCENT = 100


@dataclass(frozen=True)
class RegionVectors:
    """OWL-ViT's side.

    Attributes:
        names: [names, E], text vectors.
        attributes: [A, E], how far "ATTRIBUTE NOUN" lies from "NOUN", as a mean over the attribute's commonest nouns.
        weight: [E + 2, D], the class head: its embedding, its shift and its scale.
        bias: [E + 2].
    """

    names: np.ndarray
    attributes: np.ndarray
    weight: np.ndarray
    bias: np.ndarray


@dataclass(frozen=True)
class FrameVectors:
    """SigLIP's side.

    Attributes:
        nouns: [N, Dt], text vectors.
        actions: [V, Dt], text vectors.
        usual: [Dt], the mean direction of the captioned frames' features.
    """

    nouns: np.ndarray
    actions: np.ndarray
    usual: np.ndarray

    def evidence(self, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How much better than usual each noun [N] and each action [V] fits a frame, in hundredths of a cosine.

        Some texts lie near all frames and some frames near all texts, so the means of both are taken out.
        """
        unusual = _PERCENT * (unit(np.asarray(frame, np.float32)) - self.usual)
        nouns, actions = self.nouns @ unusual, self.actions @ unusual
        mean = np.concatenate([nouns, actions]).mean()
        return nouns - mean, actions - mean
