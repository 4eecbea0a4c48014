"""What every writer offers, and writers by name."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from pydantic import Field, PositiveInt

from graph_builders.registry import Registry
from rgl.core.config import Settings, with_overrides
from rgl.core.errors import InputError
from rgl.inference.shots import Shot
from rgl.models.captioner.config import SearchConfig


class Writer(Protocol):
    """Writes the sentences of a photo or a video. A `Describer` refines them, and finds their objects' boxes.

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

    def write(self, shots: Iterable[Shot]) -> Iterable[str | Sequence[str]]:
        """Describe one photo or video.

        Args:
            shots: Its shots, in order. Each is decoded when it is taken, and is held until its text is given back,
                so a writer that yields as it goes needs little memory on a long video.

        Returns:
            A text for each shot, which is empty where there is nothing to say. It may instead be a list of drafts,
            the best first. One of them is then chosen, less any sentence that an earlier shot already has.
        """
        raise NotImplementedError


class WriterSearch(SearchConfig):
    """How a video-language model writes."""

    max_words: PositiveInt = 40
    drafts: PositiveInt = Field(default=3, description="The most drafts of a segment that refinement chooses among")


class _Settings(Settings):
    search: WriterSearch = WriterSearch()


def writer_search(overrides: Sequence[str]) -> WriterSearch:
    """A video-language model's search settings, with overrides such as `search.beam=3`."""
    search = with_overrides(_Settings(), overrides).search
    if search.specificity or search.avoid:
        raise InputError("search.specificity and search.avoid are for runs; give a run or `bundled-video` as the model")
    return search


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


def load_writer(name: str, refined: bool = True, **options: Any) -> Writer:
    """The registered writer of that name, or else a video-language model, which writes one draft unless `refined`."""
    if (maker := _WRITERS.find(name)) is None:
        if "/" not in name and not Path(name).is_dir():
            raise InputError(f"no writer is called {name!r}; give a model's full name or folder, or register yours")
        from rgl.inference.writers.video_language import VideoLanguageWriter

        maker = VideoLanguageWriter
        options["overrides"] = [*options.get("overrides", ()), *([] if refined else ["search.drafts=1"])]
    return maker(name, **options)


def texts_of(writer: Writer, shots: Iterator[Shot]) -> Iterator[tuple[Shot, str | Sequence[str]]]:
    """Each shot with what a writer makes of it. A shot is held only until then."""
    waiting: deque[Shot] = deque()

    def handed_over() -> Iterator[Shot]:
        for shot in shots:
            waiting.append(shot)
            yield shot

    miscount = InputError(f"the writer {writer.name} must take every shot, and give one text for each")
    for text in writer.write(handed_over()):
        if not waiting:
            raise miscount
        yield waiting.popleft(), text
    if waiting or any(True for _ in shots):
        raise miscount
