"""Grounded video and photo description with scene graphs.

`rgl.load().describe("clip.mp4").paragraph` describes a video with the bundled model.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rgl.core.errors import InputError, TrainingError

if TYPE_CHECKING:
    from graph_builders.frames import Detector, FrameEncoder
    from rgl.inference import Describer, Writer

__all__ = ["InputError", "TrainingError", "__version__", "load"]
__version__ = "0.1.0"


def load(
    run: str | Path | None = None,
    *,
    device: str | None = None,
    overrides: Sequence[str] = (),
    detail: str = "short",
    precision: str | None = None,
    writer: str | Writer | None = None,
    detector: Detector | None = None,
    frame_encoder: FrameEncoder | None = None,
) -> Describer:
    """Load a model that describes photos and videos, and grounds sentences in them.

    Args:
        run: A run's folder, a video-language model's name or folder, or a registered writer's name. By default, the
            bundled model.
        device: Where the networks run. By default, the machine's accelerator or the CPU.
        overrides: Search settings, such as `search.beam=5`.
        detail: `short` for a sentence a segment; or, from a video-language model, `long` for a few.
        precision: Of the pretrained networks: `float32` or `bfloat16`. By default, bfloat16 where the hardware has it.
        writer: A writer or its name, to write the sentences in the run's place. The run then only finds their boxes.
        detector: The detector that the run was trained with, if it is already made or has no registered name.
        frame_encoder: The same for the frame encoder.

    Returns:
        The model, whose `describe` and `ground` take paths, open files, images, arrays and lists of frames.

    Example:
        >>> import rgl
        >>> from PIL import Image
        >>> grounded = rgl.load().ground(Image.radial_gradient("L"), "A ball in the sky.")
        >>> [found.word for found in grounded.segments[0].groundings]
        ['ball', 'sky']
    """
    from rgl.inference.describer import Describer

    return Describer(
        run,
        device=device,
        overrides=overrides,
        detail=detail,
        precision=precision,
        writer=writer,
        detector=detector,
        frame_encoder=frame_encoder,
    )
