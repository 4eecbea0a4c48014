"""A frame vocabulary, as it is made, saved and used."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from graph_builders.checksums import checksum
from graph_builders.errors import InputError
from graph_builders.files import write_bytes
from graph_builders.frames.detectors.detector import Detector
from graph_builders.frames.graphs import GraphSettings
from graph_builders.frames.regions import FrameProposals
from graph_builders.frames.vocabulary.counts import Counts, Words, count_captions
from graph_builders.frames.vocabulary.graph import assemble
from graph_builders.frames.vocabulary.priors import Priors
from graph_builders.frames.vocabulary.scores import FrameScorer, sigmoid
from graph_builders.frames.vocabulary.vectors import FrameVectors, RegionVectors
from graph_builders.scene_graph import SceneGraph

if TYPE_CHECKING:
    import torch

FORMAT_VERSION = 1
VOCABULARY_FILE = "vocabulary.safetensors"
_PRETRAINED = Path(__file__).with_name("pretrained")


class NoNamesError(InputError):
    """The captions name nothing that a region could show."""


class FrameVocabulary:
    """Builds frame graphs in the words of a data set's captions. It needs no boxes and no training.

    OWL-ViT's text scores name the regions, SigLIP's add what the whole frame shows, and the captions' counts are the
    prior. It keeps the words' vectors, so using it loads no network. Get one from `pretrained`, `from_captions` or
    `load`.

    Args:
        spec: Its words, and the name of its frame encoder.
        arrays: Its counts and vectors.

    Attributes:
        words: Its `names`, `genres`, `attributes`, `actions` and `predicates`.
        frame_encoder: The model whose frame features give its whole-frame concepts, or None if it has no concepts.
        fingerprint: A short hash of all that it holds.

    Example:
        >>> from graph_builders.frames import FrameVocabulary
        >>> words = FrameVocabulary.pretrained().words
        >>> "pot" in words.names, "video game" in words.genres, "cook" in words.actions
        (True, True, True)
    """

    uses_features = True

    def __init__(self, spec: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self._spec, self._arrays = spec, arrays
        parts = (f"{name} {a.dtype} {a.shape}".encode() + a.tobytes() for name, a in sorted(arrays.items()))
        self.fingerprint = checksum(json.dumps(spec).encode(), *parts)
        self.words = Words(**spec["words"])
        self.frame_encoder: str | None = spec["frame_encoder"]
        self._priors = Priors(self.words, Counts(**_part(arrays, "counts")))
        self._regions = RegionVectors(**_part(arrays, "regions"))
        self._frames = FrameVectors(**_part(arrays, "frames")) if self.frame_encoder else None

    @classmethod
    def pretrained(cls) -> FrameVocabulary:
        """Open the vocabulary of MSR-VTT's and Flickr's training captions, which `rgl detect` uses by default.

        Returns:
            The vocabulary. It reads the regions of `google/owlvit-base-patch32`.
        """
        return cls.load(_PRETRAINED)

    @classmethod
    def from_captions(
        cls,
        captions: Iterable[Sequence[SceneGraph]],
        detector: Detector,
        frame_encoder: str | None = None,
        frames: np.ndarray | None = None,
        *,
        device: str | torch.device | None = None,
        precision: str | None = None,
    ) -> FrameVocabulary:
        """Choose the words of parsed captions, count what is said with them, and embed them.

        Args:
            captions: For each photo or segment, the graphs of its captions.
            detector: The OWL-ViT detector whose regions it is to name.
            frame_encoder: The name or folder of a SigLIP model. Without one, there are no whole-frame concepts.
            frames: With a frame encoder, its features [n, Dt] of some of the captioned frames. A hundred will do.
            device: Where the frame encoder's text half runs. By default, the machine's accelerator or the CPU.
            precision: Its own: `float32`, `bfloat16` or `int8`. By default, bfloat16 where the hardware has it.

        Returns:
            The vocabulary.
        """
        from graph_builders.frames.detectors.owlvit import OwlVitDetector
        from graph_builders.frames.encoders.text_tower import TextTower, has_text_tower

        if not isinstance(detector, OwlVitDetector):
            raise InputError(f"{detector.settings.model}: cannot score regions against any words; use an OWL-ViT model")
        if frame_encoder is not None and (frames is None or not len(frames) or not has_text_tower(frame_encoder)):
            raise InputError(f"{frame_encoder}: whole-frame concepts need a SigLIP model, and some frames' features")
        words, counts = count_captions(captions)
        if not words.names:
            raise NoNamesError("the training captions name no object that a frame could show")
        parts: dict[str, Any] = {"counts": counts, "regions": RegionVectors.of(words, counts, detector)}
        if frame_encoder is not None and frames is not None:
            parts["frames"] = FrameVectors.of(words, TextTower(frame_encoder, device, precision), frames)
        arrays = {
            f"{part}.{name}": np.ascontiguousarray(array, np.int32 if part == "counts" else np.float16)
            for part, values in parts.items()
            for name, array in vars(values).items()
        }
        return cls({"words": words.model_dump(mode="json"), "frame_encoder": frame_encoder}, arrays)

    def build_graphs(self, frames: Sequence[FrameProposals], settings: GraphSettings | None = None) -> list[SceneGraph]:
        """Build the scene graph of each frame.

        Args:
            frames: Each frame's proposals with their features, and its `frame` feature for whole-frame concepts. The
                proposals' labels and scores play no part.
            settings: The caps and thresholds.

        Returns:
            A graph a frame. Named regions come first, best first, each with its `region`, its `box` in 0-1 and its
            `score`. Whole-frame concepts follow: their `region` is None, and their box is the frame.
        """
        return [assemble(self._scorer(frame), self.words, settings or GraphSettings()) for frame in frames]

    def classify(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Label regions as OWL-ViT would with the names for its classes, so that the best of many can be kept.

        Args:
            features: [N, D], the regions' features.

        Returns:
            For each region, a place in `words.names`, and OWL-ViT's score for that name, in 0-1.
        """
        scorers, shifts = self._regions.project(features)
        logits = scorers @ self._regions.names.T + shifts
        return logits.argmax(axis=1), sigmoid(logits.max(axis=1))

    def save(self, folder: Path | str) -> None:
        """Write `vocabulary.safetensors`.

        Args:
            folder: Where to write it. It is made if it does not exist.
        """
        Path(folder).mkdir(parents=True, exist_ok=True)
        header = {"format_version": FORMAT_VERSION, "fingerprint": self.fingerprint, "spec": self._spec}
        write_bytes(Path(folder) / VOCABULARY_FILE, save(self._arrays, {"vocabulary": json.dumps(header)}))

    @classmethod
    def load(cls, folder: Path | str) -> FrameVocabulary:
        """Open a vocabulary that `save` wrote.

        Args:
            folder: The folder with its file, such as the `relations` folder of a run or a store.

        Returns:
            The vocabulary.
        """
        path = Path(folder) / VOCABULARY_FILE
        try:
            with safe_open(path, "numpy") as file:
                header = json.loads(file.metadata()["vocabulary"])
                arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
            if not (newer := header["format_version"] > FORMAT_VERSION):
                vocabulary = cls(header["spec"], arrays)
                if vocabulary.fingerprint != header["fingerprint"]:
                    raise ValueError("it does not match its fingerprint")
        except (OSError, ValueError, TypeError, LookupError, SafetensorError) as error:
            raise InputError(f"{path}: is damaged or missing; copy it again, or prepare the graphs again") from error
        if newer:
            raise InputError(f"{path}: has a format version that is newer than this program's; upgrade it")
        return vocabulary

    def _scorer(self, frame: FrameProposals) -> FrameScorer:
        sizes = [("region", frame.features, self._regions.weight.shape[1])]
        if self._frames is not None and frame.frame is not None:
            sizes.append(("frame", frame.frame, len(self._frames.usual)))
        for kind, features, size in sizes:
            if features is None or features.shape[-1] != size:
                raise InputError(
                    f"the vocabulary needs {kind} features of size {size}; use the networks that it was made with"
                )
        return FrameScorer(self.words, self._priors, self._regions, self._frames, frame)


def _part(arrays: dict[str, np.ndarray], part: str) -> dict[str, np.ndarray]:
    """The arrays of one part by their own names, with vectors in single precision."""
    own = {name.removeprefix(f"{part}."): array for name, array in arrays.items() if name.startswith(f"{part}.")}
    return {name: array.astype(np.float32) if array.dtype == np.float16 else array for name, array in own.items()}
