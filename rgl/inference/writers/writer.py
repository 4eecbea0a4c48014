"""What every writer offers, and writers by name."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Protocol

from graph_builders.registry import Registry
from rgl.core.errors import InputError
from rgl.inference.shots import Shot


class Writer(Protocol):
    """Writes the sentences of a photo or a video. A `Describer` finds the boxes of their object words.

    Attributes:
        name: What a description records it as.
        frames: How many frames it wants of each shot.

    Example:
        >>> from PIL import Image, ImageStat
        >>> from rgl.inference import Shot, Writer
        >>> class DayOrNight(Writer):
        ...     name = "day-or-night"
        ...     def write(self, shots):
        ...         for shot in shots:
        ...             yield "It is day." if max(ImageStat.Stat(shot.images[0]).mean) > 60 else "It is night."
        >>> list(DayOrNight().write([Shot(0, 0, (0.0,), (Image.new("RGB", (8, 8)),))]))
        ['It is night.']
    """

    name: str
    frames: int = 10

    def write(self, shots: Iterable[Shot]) -> Iterable[str]:
        """Describe one photo or video.

        Args:
            shots: Its shots, in order. Each is decoded when it is taken, and is held until its text is given back,
                so a writer that yields as it goes needs little memory on a long video.

        Returns:
            A text for each shot, which is empty where there is nothing to say.
        """
        raise NotImplementedError


DEFAULT_WRITER = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
_WRITERS: Registry[Writer] = Registry("rgl.writers")


def register_writer(name: str, maker: Callable[..., Writer]) -> None:
    """Make a writer available by name.

    Args:
        name: What `rgl.load` and `rgl describe --model` call it.
        maker: A class or a function. It is called as `maker(name, device=, precision=, overrides=, detail=)`,
            with the arguments of `rgl.load`.

    Example:
        >>> from rgl.inference import Writer, register_writer
        >>> class Silent(Writer):
        ...     def __init__(self, name, **options):
        ...         self.name = name
        ...     def write(self, shots):
        ...         return ("" for shot in shots)
        >>> register_writer("silent", Silent)
    """
    _WRITERS.add(name, maker)


def names_writer(model: str | Path) -> bool:
    """Whether a name is a writer's and not a run's: a registered one, a transformers folder, or a name on the Hub.

    `runs/absent` is taken for a run where `runs` is a folder, so that a mistyped run is refused as one.
    """
    if (path := Path(model)).exists():
        return (path / "config.json").is_file()
    on_hub = isinstance(model, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", model) and not path.parent.exists()
    return bool(on_hub or _WRITERS.find(str(model)))


def load_writer(name: str, **options: Any) -> Writer:
    """The registered writer of that name, or else a video-language model."""
    if (maker := _WRITERS.find(name)) is None:
        if "/" not in name and not Path(name).is_dir():
            raise InputError(f"no writer is called {name!r}; give a model's full name or folder, or register yours")
        from rgl.inference.writers.video_language import VideoLanguageWriter

        maker = VideoLanguageWriter
    return maker(name, **options)
