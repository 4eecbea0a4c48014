"""What every writer offers, and writers by name."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Protocol

from pydantic import Field, PositiveInt

from graph_builders.registry import Registry
from rgl.core.config import Settings, with_overrides
from rgl.core.errors import InputError
from rgl.inference.shots import Shot
from rgl.models.captioner.config import SearchConfig

Written = str | Sequence[str] | InputError
_FOR_RUNS = ("specificity", "avoid", "support", "checked", "repeat_scope")


class Writer(Protocol):
    """Writes the sentences of a photo or a video. A `Describer` edits them, and finds their objects' boxes.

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

    def write(self, shots: Iterable[Shot]) -> Iterable[Written]:
        """Describe one photo or video.

        Args:
            shots: Its shots, in order. Each is decoded when it is taken, so a writer that yields as it goes needs
                little memory on a long video.

        Returns:
            A text for each shot, which is empty where there is nothing to say. It may instead be a list of drafts,
            the best first. One of them is then chosen. An `InputError` in a text's place fails that file alone, while
            one that is raised stops the work.
        """
        raise NotImplementedError

    def write_many(self, videos: Iterable[Iterable[Shot]]) -> Iterable[Written]:
        """Describe several photos or videos. A writer whose shots do not depend on each other can batch them here.

        Args:
            videos: The shots of each. One's shots must all be taken before the next one's.

        Returns:
            What `write` gives of each, one after another.
        """
        return chain.from_iterable(_counted(self, iter(shots)) for shots in videos)


class WriterSearch(SearchConfig):
    """How a video-language model writes."""

    max_words: PositiveInt = 40
    drafts: PositiveInt = Field(default=3, description="The most drafts of a segment that the editor chooses among")


class _Settings(Settings):
    search: WriterSearch = WriterSearch()


def writer_search(overrides: Sequence[str]) -> WriterSearch:
    """A video-language model's search settings, with overrides such as `search.beam=3`."""
    search = with_overrides(_Settings(), overrides).search
    if given := [name for name in _FOR_RUNS if getattr(search, name) != getattr(SearchConfig(), name)]:
        raise InputError(f"search.{given[0]} is for runs; give a run or `bundled-video` as the model")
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


def find_writer(name: str) -> Callable[..., Writer] | None:
    """The maker of the registered writer of that name, if there is one."""
    return _WRITERS.find(name)


def _counted(writer: Writer, shots: Iterator[Shot]) -> Iterator[Written]:
    """A writer's texts of one video. A writer that miscounts is refused, as its texts would go to other shots."""
    owed = 0

    def handed_over() -> Iterator[Shot]:
        nonlocal owed
        for shot in shots:
            owed += 1
            yield shot

    for text in writer.write(handed_over()):
        if (owed := owed - 1) < 0:
            break
        yield text
    if owed or any(True for _ in shots):
        raise InputError(f"the writer {writer.name} must take every shot, and give one text for each")
