"""From frames to regions and frame features, with the networks of a recipe. Preparing and describing share it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from graph_builders.checksums import checksum, fingerprint
from graph_builders.frames import Detector, FrameEncoder, Regions, load_detector, load_frame_encoder
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe, detector_differences, detector_identity
from rgl.data.key_frames import choose_key_frames
from rgl.data.records import KeyFrames


@dataclass(frozen=True)
class Networks:
    """How a recipe's networks are to run, and any that the caller has made already. None means the default."""

    detector: Detector | None = None
    frame_encoder: FrameEncoder | None = None
    cache: Path | None = None
    device: str | None = None
    precision: str | None = None


DEFAULT_NETWORKS = Networks()


class RegionExtractor:
    """A recipe's detector and frame encoder. Each loads on first use, so that a wrong path is refused at once."""

    def __init__(self, recipe: Recipe, networks: Networks) -> None:
        self._recipe, self._networks = recipe, networks

    @classmethod
    def of_run(cls, run: Path, recipe: Recipe, networks: Networks) -> RegionExtractor:
        """The networks that a run was trained with. Any that the caller passes must be the same ones."""
        if recipe.detector is None:
            made = "captions alone" if recipe.kind == "captions" else "released features"
            raise InputError(f"{run}: was trained on {made}, so it has no detector; give another run as the model")
        extractor = cls(recipe, networks)
        if (networks.detector or networks.frame_encoder) and (
            found := detector_differences(recipe, extractor.recipe())
        ):
            raise InputError(
                f"{run}: and the parts passed differ in {', '.join(found)}; pass those that it was trained with, "
                "or prepare a store with yours and train on that"
            )
        return extractor

    @cached_property
    def detector(self) -> Detector:
        """The region detector."""
        networks, settings = self._networks, self._recipe.detector
        assert settings is not None, "released features and captions do not come from pixels"
        return networks.detector or load_detector(
            settings, self._recipe.classes, cache=networks.cache, device=networks.device, precision=networks.precision
        )

    @cached_property
    def frame_encoder(self) -> FrameEncoder | None:
        """The frame encoder, or None where the frame features are the detector's."""
        networks, name = self._networks, self._recipe.frame_encoder
        if networks.frame_encoder or name is None:
            return networks.frame_encoder
        return load_frame_encoder(name, cache=networks.cache, device=networks.device, precision=networks.precision)

    def recipe(self) -> Recipe:
        """The recipe, with all that the networks say of themselves."""
        detector, encoder = self.detector, self.frame_encoder
        classes, labels = tuple(detector.classes), tuple(detector.labels)
        return self._recipe.model_copy(
            update={
                "detector": detector.settings,
                "classes": classes,
                "labels": () if labels == classes else labels,
                "class_head": detector.class_head,
                "detector_fingerprint": _detector_fingerprint(detector),
                "frame_encoder": encoder.name if encoder else None,
                "frame_encoder_fingerprint": encoder.fingerprint if encoder else "",
            }
        )

    def __call__(self, images: Sequence[Image.Image]) -> list[Regions]:
        """Each frame's regions and frame features. An image that repeats, as the same object, is encoded once."""
        distinct = {id(image): image for image in images}
        if not (frames := list(distinct.values())):
            return []
        found = self.detector.detect(frames)
        if self.frame_encoder is not None:
            vectors = np.asarray(self.frame_encoder.encode(frames))
            found = [replace(regions, frame=vector[None]) for regions, vector in zip(found, vectors, strict=True)]
        by_image = dict(zip(distinct, found, strict=True))
        return [by_image[id(image)] for image in images]

    def segment(
        self, images: Sequence[Image.Image], annotated: Collection[int] = ()
    ) -> tuple[list[Regions], KeyFrames | None]:
        """What the recipe keeps of a segment's sampled frames: all, or its key frames, which are then named too.

        A key frame that the detector does not see has frame features and no regions. `annotated` frames go first.
        """
        if self._recipe.key_frames is None:
            return self(images), None
        keys = choose_key_frames(images, self._recipe.key_frames, annotated)
        frames = [images[sample] for sample in keys.samples]
        found = dict(zip(keys.detected, self([frames[key] for key in keys.detected]), strict=True))
        if others := [key for key in range(len(frames)) if key not in found]:
            assert self.frame_encoder is not None
            vectors, seen = (
                np.asarray(self.frame_encoder.encode([frames[key] for key in others])),
                found[keys.detected[0]],
            )
            empty = (seen.boxes[:0], seen.features[:0], seen.labels[:0], seen.scores[:0])
            found |= {key: Regions(*empty, vector[None]) for key, vector in zip(others, vectors, strict=True)}
        return [found[key] for key in range(len(frames))], keys


def _detector_fingerprint(detector: Detector) -> str:
    """Names a detector by its settings and its head's own weights. The classes' weights are computed, so they vary."""
    weights = {
        name: checksum(np.ascontiguousarray(value), algorithm="blake2b-512")
        for name, value in detector.class_transfer().items()
        if not name.startswith("class_")
    }
    return fingerprint(detector_identity(detector.settings), weights, *filter(None, [detector.fingerprint]))
