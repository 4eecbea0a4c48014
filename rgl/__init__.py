"""Grounded video and photo description with scene graphs.

`rgl.load().describe("clip.mp4").paragraph` describes a video with the default model.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rgl.core.errors import InputError, TrainingError
from rgl.core.version import __version__

if TYPE_CHECKING:
    from graph_builders.frames import Detector, FrameEncoder
    from rgl.inference import Describer, GraphBuilder, Grounder, Tracker, Writer

__all__ = ["InputError", "TrainingError", "__version__", "load"]


def load(
    run: str | Path | None = None,
    *,
    server: str | None = None,
    device: str | None = None,
    overrides: Sequence[str] = (),
    detail: str = "short",
    refine: bool = True,
    precision: str | None = None,
    writer: str | Writer | None = None,
    grounder: str | Path | Grounder | None = None,
    graph_builder: str | Path | GraphBuilder | None = None,
    tracker: Tracker | None = None,
    detector: Detector | None = None,
    frame_encoder: FrameEncoder | None = None,
    cache: str | Path | None = None,
) -> Describer:
    """Load a model that describes photos and videos, and grounds and checks sentences in them.

    Args:
        run: A run's folder, `bundled`, `bundled-video`, a video-language model's name or folder, or a registered
            writer's name. By default SmolVLM2 writes, and is downloaded at the first `describe`. A run is the writer,
            the grounder and the graph builder, unless those are given.
        server: The base URL of an OpenAI-compatible server, whose model `run` then names. The frames are sent to it.
        device: Where the networks run. By default, the machine's accelerator or the CPU.
        overrides: The writer's settings, such as `search.beam=5`.
        detail: `short` for a sentence a segment; or, from a video-language model, `long` for a few.
        refine: Whether to take out of the text what the frames do not support. Only RGL's graph grounder can tell
            that, so with a run's grounding or a `Grounder` of your own the text is left as it is.
        precision: The networks': `float32`, `bfloat16` or `int8`. By default, bfloat16 where the hardware has it.
        writer: A `Writer` or its name.
        grounder: A `Grounder`, or a folder that `rgl train-grounder` wrote. By default, the bundled one.
        graph_builder: A `GraphBuilder`, its name, or a run. By default, that of `rgl detect`.
        tracker: A `Tracker`. By default, SAM 2.
        detector: The detector that the run was trained with, if it is already made or has no registered name.
        frame_encoder: The same for the frame encoder.
        cache: A folder that keeps what the networks make of each frame, for later calls and programs.

    Returns:
        The model, whose `describe`, `ground` and `check` take paths, open files, images, arrays and lists of frames.

    Example:
        >>> import rgl
        >>> from PIL import Image
        >>> (segment,) = rgl.load().ground(Image.radial_gradient("L"), "A giraffe on a bicycle.").segments
        >>> [missing.word for missing in segment.absent]
        ['giraffe', 'bicycle']
    """
    from rgl.data.extractor import Networks
    from rgl.inference.loading import load_describer

    return load_describer(
        run,
        Networks(detector, frame_encoder, None if cache is None else Path(cache), device, precision),
        overrides=overrides,
        detail=detail,
        refine=refine,
        server=server,
        writer=writer,
        grounder=grounder,
        graph_builder=graph_builder,
        tracker=tracker,
    )
