"""Parts of one kind, by name: those that a program registers, and those that installed packages offer."""

from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Generic, TypeVar

Part = TypeVar("Part")


class Registry(Generic[Part]):
    """Makers of parts. A package offers one to the `rgl` command as an entry point in `group`."""

    def __init__(self, group: str) -> None:
        self._group = group
        self._makers: dict[str, Callable[..., Part]] = {}

    def add(self, name: str, maker: Callable[..., Part]) -> None:
        """Register a maker. A later one of the same name replaces it, as when a notebook's cell runs again."""
        self._makers[name] = maker

    def find(self, name: str) -> Callable[..., Part] | None:
        """The maker of that name, if there is one."""
        if name in self._makers:
            return self._makers[name]
        return next((point.load() for point in entry_points(group=self._group, name=name)), None)

    def names(self) -> list[str]:
        """All names, in alphabetical order."""
        return sorted({*self._makers, *entry_points(group=self._group).names})
