"""What every frame encoder offers, and frame encoders by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from PIL import Image

from graph_builders.errors import InputError
from graph_builders.registry import Registry

if TYPE_CHECKING:
    import torch


class FrameEncoder(Protocol):
    """Gives the frame features that the Bi-GRU and the global feature read. Without one, they are the detector's.

    Attributes:
        name: What stores and runs record it as.
        fingerprint: Tells its weights from others of the same name, if there can be others.

    Example:
        >>> import numpy as np
        >>> from PIL import Image
        >>> from graph_builders.frames import FrameEncoder
        >>> class MeanColour(FrameEncoder):
        ...     name = "mean-colour"
        ...     def encode(self, images):
        ...         return np.stack([np.mean(image, axis=(0, 1)) / 255 for image in images])
        >>> MeanColour().encode([Image.new("RGB", (8, 8), "red")]).tolist()
        [[1.0, 0.0, 0.0]]
    """

    name: str
    fingerprint: str = ""

    def encode(self, images: Sequence[Image.Image]) -> np.ndarray:
        """Encode frames.

        Args:
            images: At least one RGB frame.

        Returns:
            [images, Dt].
        """
        raise NotImplementedError


_ENCODERS: Registry[FrameEncoder] = Registry("rgl.frame_encoders")


def register_frame_encoder(name: str, maker: Callable[..., FrameEncoder]) -> None:
    """Make a frame encoder available by name, so that the stores and runs that record the name can load it.

    Args:
        name: What `--frame-encoder` calls it.
        maker: A class or a function. It is called as `maker(name, cache=, device=, precision=)`.

    Example:
        >>> from graph_builders.frames import load_frame_encoder, register_frame_encoder
        >>> def siglip(name, **options):
        ...     return load_frame_encoder("google/siglip-base-patch16-224", **options)
        >>> register_frame_encoder("siglip", siglip)
    """
    _ENCODERS.add(name, maker)


def load_frame_encoder(
    name: str, *, cache: Path | None = None, device: str | torch.device | None = None, precision: str | None = None
) -> FrameEncoder:
    """Make a frame encoder. A supported model that is not on this machine is downloaded.

    Args:
        name: The name or folder of a SigLIP or CLIP model, or a registered name.
        cache: A folder that keeps each image's vector.
        device: Where the network runs. By default, the machine's accelerator or the CPU.
        precision: `float32`, `bfloat16` or `int8`. By default, bfloat16 where the hardware has it.

    Returns:
        The frame encoder.

    Example:
        >>> from PIL import Image
        >>> from graph_builders.frames import load_frame_encoder
        >>> encoder = load_frame_encoder("google/siglip-base-patch16-224")
        >>> encoder.encode([Image.new("RGB", (640, 480))]).shape
        (1, 768)
    """
    if (maker := _ENCODERS.find(name)) is None:
        if "/" not in name and not Path(name).is_dir():
            raise InputError(
                f"no frame encoder is called {name!r}; give a model's full name or folder, "
                "or register yours with `register_frame_encoder`"
            )
        from graph_builders.frames.encoders.vision_tower import VisionTower

        maker = VisionTower
    return maker(name, cache=cache, device=device, precision=precision)
