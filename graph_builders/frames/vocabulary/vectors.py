"""The pretrained networks' vectors of a vocabulary's words, with which frames are scored without a text tower."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from graph_builders.frames.vocabulary.counts import Counts, Words

if TYPE_CHECKING:
    from graph_builders.frames.detectors.owlvit import OwlVitDetector
    from graph_builders.frames.encoders.text_tower import TextTower

NOUN_PROMPT, _ACTION_PROMPT = "a photo of a {}", "a photo of someone {}"
_NOUNS_AN_ATTRIBUTE = 8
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

    @classmethod
    def of(cls, words: Words, counts: Counts, detector: OwlVitDetector) -> RegionVectors:
        """Embed the names, and a few phrases for each attribute."""
        names = detector.embed(words.names).cpu().numpy()
        said = counts.attributes[counts.attributes[:, 0] < len(names)]
        said = said[np.argsort(-said[:, 2], kind="stable")]
        attributes = np.zeros((len(words.attributes), names.shape[1]))
        for place, word in enumerate(words.attributes):
            if len(nouns := said[said[:, 1] == place, 0][:_NOUNS_AN_ATTRIBUTE]):
                phrases = detector.embed([f"{word} {words.names[noun]}" for noun in nouns]).cpu().numpy()
                attributes[place] = (phrases - names[nouns]).mean(axis=0)
        head = detector.class_transfer()
        weight, bias = (
            np.concatenate([head[f"{layer}_{part}"] for layer in ("embed", "shift", "scale")])
            for part in ("weight", "bias")
        )
        return cls(names, attributes, weight, bias)

    def project(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Regions as scorers of text: [R, E] and [R, 1], whose logit for a text vector t is `first @ t + second`."""
        embedded, shift, scale = np.split(np.asarray(features, np.float32) @ self.weight.T + self.bias, [-2, -1], 1)
        scale = np.exp(scale.clip(max=0)) + scale.clip(min=0)
        return unit(embedded) * scale, shift * scale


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

    @classmethod
    def of(cls, words: Words, tower: TextTower, frames: np.ndarray) -> FrameVectors:
        """Embed the nouns and the actions. `frames` [n, Dt] are features of the frames that the captions describe."""
        texts = [*map(NOUN_PROMPT.format, words.nouns), *map(_ACTION_PROMPT.format, words.actions.values())]
        nouns, actions = np.split(tower.embed(texts), [len(words.nouns)])
        return cls(nouns, actions, unit(np.asarray(frames, np.float32)).mean(axis=0))

    def evidence(self, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How much better than usual each noun [N] and each action [V] fits a frame, in hundredths of a cosine.

        Some texts lie near all frames and some frames near all texts, so the means of both are taken out.
        """
        unusual = _PERCENT * (unit(np.asarray(frame, np.float32)) - self.usual)
        nouns, actions = self.nouns @ unusual, self.actions @ unusual
        mean = np.concatenate([nouns, actions]).mean()
        return nouns - mean, actions - mean


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors along the last axis, at length 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-6)
