"""Grounded video and photo description with scene graphs.

`rgl.load().describe("clip.mp4").paragraph` describes a video with the bundled model.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rgl.core.errors import InputError, TrainingError

if TYPE_CHECKING:
    from rgl.inference.describer import Describer

__all__ = ["InputError", "TrainingError", "__version__", "load"]
__version__ = "0.1.0"


def load(run: str | Path | None = None, *, device: str | None = None, overrides: Sequence[str] = ()) -> Describer:
    """A model that describes files and grounds sentences in them.

    Args:
        run: A run's folder. By default, the bundled model.
        device: By default the machine's accelerator, or the CPU.
        overrides: Search settings, such as `search.beam=5`.
    """
    from rgl.inference.describer import Describer

    return Describer(run, device=device, overrides=overrides)
