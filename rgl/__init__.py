"""Grounded video and photo description with scene graphs.

`rgl.load().describe("clip.mp4").paragraph` describes a video with the default model.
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
    refine: bool = True,
    precision: str | None = None,
    writer: str | Writer | None = None,
    detector: Detector | None = None,
    frame_encoder: FrameEncoder | None = None,
    grounder: str | Path | None = None,
    cache: str | Path | None = None,
) -> Describer:
    """Load a model that describes photos and videos, and grounds and checks sentences in them.

    Args:
        run: A run's folder, `bundled`, `bundled-video`, a video-language model's name or folder, or a registered
            writer's name. By default SmolVLM2 writes. It is downloaded at the first `describe`; where it cannot be,
            `bundled` writes.
        device: Where the networks run. By default, the machine's accelerator or the CPU.
        overrides: Search settings, such as `search.beam=5`.
        detail: `short` for a sentence a segment; or, from a video-language model, `long` for a few.
        refine: Whether to take out of a writer's text what the grounder does not find in the frames. Where a run
            is given without a `grounder`, the run finds the boxes, and the text is left as it is.
        precision: The networks': `float32`, `bfloat16` or `int8`. By default, bfloat16 where the hardware has it.
        writer: A writer or its name, to write the sentences in the run's place. The run then only finds their boxes.
        detector: The detector that the run was trained with, if it is already made or has no registered name.
        frame_encoder: The same for the frame encoder.
        grounder: The folder of a grounder that `rgl train-grounder` wrote. By default, the bundled grounder checks
            sentences, and finds their boxes unless a run is given.
        cache: A folder that keeps what the detector makes of each frame, for later calls and programs.

    Returns:
        The model, whose `describe`, `ground` and `check` take paths, open files, images, arrays and lists of frames.

    Example:
        >>> import rgl
        >>> from PIL import Image
        >>> (segment,) = rgl.load().ground(Image.radial_gradient("L"), "A giraffe on a bicycle.").segments
        >>> [missing.word for missing in segment.absent]
        ['giraffe', 'bicycle']
    """
    from rgl.inference.describer import Describer

    return Describer(
        run,
        device=device,
        overrides=overrides,
        detail=detail,
        refine=refine,
        precision=precision,
        writer=writer,
        detector=detector,
        frame_encoder=frame_encoder,
        grounder=grounder,
        cache=cache,
    )
