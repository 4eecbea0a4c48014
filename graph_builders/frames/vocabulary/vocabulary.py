"""A frame vocabulary, as it is read and used."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from graph_builders.checksums import checksum
from graph_builders.errors import InputError
from graph_builders.frames.graphs import GraphSettings
from graph_builders.frames.regions import FrameProposals
from graph_builders.frames.vocabulary.counts import Counts, VocabularyWords
from graph_builders.frames.vocabulary.graph import assemble
from graph_builders.frames.vocabulary.priors import Priors
from graph_builders.frames.vocabulary.scores import FrameScorer
from graph_builders.frames.vocabulary.vectors import FrameVectors, RegionVectors
from graph_builders.scene_graph import SceneGraph

FORMAT_VERSION = 1
VOCABULARY_FILE = "vocabulary.safetensors"


class FrameVocabulary:
    """Builds the frame graphs of a store or a run that an earlier release gave a vocabulary. Get one from `load`.

    OWL-ViT's text scores name the regions, SigLIP's add what the whole frame shows, and the captions' counts are the
    prior. New stores get a `SceneGraphGenerator`.

    Args:
        spec: Its words, and the name of its frame encoder.
        arrays: Its counts and vectors.

    Attributes:
        words: Its `names`, `genres`, `attributes`, `actions` and `predicates`.
        frame_encoder: The model whose frame features give its whole-frame concepts, or None if it has no concepts.
        fingerprint: A short hash of all that it holds.

    Example:
        Only the `relations` folder of an older run or store holds one.

        >>> from graph_builders.frames import FrameVocabulary
        >>> FrameVocabulary.load("no-run/relations")
        Traceback (most recent call last):
        graph_builders.errors.InputError: ...
    """

    uses_features = True

    def __init__(self, spec: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self._spec, self._arrays = spec, arrays
        parts = (f"{name} {a.dtype} {a.shape}".encode() + a.tobytes() for name, a in sorted(arrays.items()))
        self.fingerprint = checksum(json.dumps(spec).encode(), *parts)
        self.words = VocabularyWords(**spec["words"])
        self.frame_encoder: str | None = spec["frame_encoder"]
        self._priors = Priors(self.words, Counts(**_part(arrays, "counts")))
        self._regions = RegionVectors(**_part(arrays, "regions"))
        self._frames = FrameVectors(**_part(arrays, "frames")) if self.frame_encoder else None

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

    @classmethod
    def load(cls, folder: Path | str) -> FrameVocabulary:
        """Open a vocabulary file.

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
    """The arrays of one part by their short names, with vectors in single precision."""
    found = {name.removeprefix(f"{part}."): array for name, array in arrays.items() if name.startswith(f"{part}.")}
    return {name: array.astype(np.float32) if array.dtype == np.float16 else array for name, array in found.items()}
