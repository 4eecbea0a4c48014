"""A trained grounder: its network, the detector under it, and its file."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from graph_builders.checksums import checksum
from graph_builders.frames import DetectorSettings
from rgl.core.errors import InputError
from rgl.core.weights import read_tensors, write_tensors
from rgl.models.grounder.colours import box_colours
from rgl.models.grounder.network import EncodedFrame, GrounderNetwork, NetworkConfig
from rgl.models.grounder.tensors import Frame

GROUNDER_FILE = "grounder.safetensors"
PRETRAINED = Path(__file__).parent / "pretrained"
FORMAT_VERSION = 1


class OpenDetector(Protocol):
    """What the grounder needs of a detector. `OwlVitDetector` documents it."""

    def patches(self, images: Sequence[Image.Image]) -> list[tuple[Tensor, Tensor]]: ...
    def text_space(self, features: Tensor) -> tuple[Tensor, Tensor]: ...
    def embed(self, words: Sequence[str]) -> Tensor: ...


@dataclass(frozen=True)
class TrainedGrounder:
    """A trained grounder.

    Attributes:
        network: The correction to the detector.
        settings: The detector that it corrects.
        known: The labels that it has learnt something of.
        names: [names, E], the text vectors of the object names that a region's score is compared with.
    """

    network: GrounderNetwork
    settings: DetectorSettings
    known: frozenset[str]
    names: Tensor

    @classmethod
    def load(cls, folder: Path | None = None, device: torch.device | str = "cpu") -> Self:
        """The grounder in a folder; by default, the bundled one."""
        if not (path := (folder or PRETRAINED) / GROUNDER_FILE).is_file():
            raise InputError(f"{folder}: has no {GROUNDER_FILE}; give a folder that `rgl train-grounder` wrote")
        tensors, metadata = read_tensors(path)
        try:
            stated = json.loads(metadata["grounder"])
            if stated["version"] > FORMAT_VERSION:
                raise InputError(f"{path}: was written by a later version of RGL; upgrade RGL")
            names = tensors.pop("names").float()
            with torch.random.fork_rng(devices=[]):  # Loading must not move a seeded caller's random numbers.
                network = GrounderNetwork(NetworkConfig(**stated["network"]), stated["region_dim"], names.size(1))
            network.load_state_dict(tensors)
            settings, known = DetectorSettings(**stated["detector"]), frozenset(stated["known"])
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(f"{path}: holds no grounder; give a folder that `rgl train-grounder` wrote") from error
        return cls(network.to(device).eval(), settings, known, names.to(device))

    def save(self, folder: Path) -> None:
        """Write the grounder as one file, in half precision."""
        stated = {
            "version": FORMAT_VERSION,
            "network": self.network.config.model_dump(),
            "region_dim": self.network.from_features.in_features,
            "detector": self.settings.model_dump(),
            "known": sorted(self.known),
        }
        tensors = {name: value.half() for name, value in (self.network.state_dict() | {"names": self.names}).items()}
        write_tensors(folder / GROUNDER_FILE, tensors, grounder=json.dumps(stated))

    @property
    def fingerprint(self) -> str:
        """Tells its weights from others."""
        values = torch.cat([value.flatten() for value in self.network.state_dict().values()])
        return checksum(values.cpu().numpy())

    @torch.no_grad()
    def encode(self, detector: OpenDetector, features: Tensor, boxes: Tensor, colours: np.ndarray) -> EncodedFrame:
        """A frame, from the detector's patch states, their boxes, and the frame's `colour_map`."""
        return self.network.encode_frame(make_frame(detector, features, boxes, colours, self.names))


def make_frame(detector: OpenDetector, features: Tensor, boxes: Tensor, colours: np.ndarray, names: Tensor) -> Frame:
    """A frame's regions, with the detector's scores for them."""
    weights, biases = detector.text_space(features)
    return Frame(
        features, boxes, box_colours(colours, boxes), weights, biases, (weights @ names.T).logsumexp(1) + biases
    )
