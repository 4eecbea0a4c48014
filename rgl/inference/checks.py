"""A caption checked against its photo or video. Boxes are (x1, y1, x2, y2) in the file's pixels."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from graph_builders.scene_graph import Box, SceneGraph

if TYPE_CHECKING:
    from rgl.media import Media

SUPPORTED = 0.2
"""The least probability of a supported claim. Probabilities take true and false claims to be equally common, so this
is where a claim becomes likelier true than false if four claims in five are true."""


@dataclass(frozen=True)
class CheckedClaim:
    """An object, an attribute or a relation that a caption claims, and the evidence for it.

    Attributes:
        kind: Which of the three it is.
        labels: Its tuple, such as ("dog",), ("dog", "brown") or ("dog", "on", "grass").
        index: The place in `caption.split()` of an object's last head word, an attribute's word, or a predicate's
            first word.
        probability: That the claim is true. An attribute or a relation is never likelier than its objects.
        supported: Whether the probability is high enough to believe it.
        box: The object, or the box around a relation's two objects. None if an object is not found.
        time: When the box is seen; 0 in a photo, and None without a box.
        objects: The places in the caption's graph of the objects that it is about.
        denied: Whether the caption says that it is not so, as in "no dog".

    Example:
        >>> from rgl.inference import CheckedClaim
        >>> CheckedClaim("object", ("dog",), index=1, probability=0.02, supported=False).to_dict()
        {'kind': 'object', 'tuple': ['dog'], 'index': 1, 'probability': 0.02, 'supported': False, 'box': None, ...}
    """

    kind: Literal["object", "attribute", "relation"]
    labels: tuple[str, ...]
    index: int
    probability: float
    supported: bool
    box: Box | None = None
    time: float | None = None
    objects: tuple[int, ...] = field(default=(), compare=False, repr=False)
    denied: bool = False

    @property
    def text(self) -> str:
        """The claim as it is said: "brown dog", "2 dog", "no dog", "dog not brown" or "dog not on grass"."""
        name, *rest = self.labels
        if self.denied:
            return " ".join([name, "not", *rest] if rest else ["no", name])
        return " ".join([*rest, name] if len(rest) == 1 else self.labels)

    def to_dict(self) -> dict[str, Any]:
        """Convert the claim to JSON values.

        Returns:
            Its `kind`, `tuple`, `index`, `probability`, `supported`, `box` and `time`.
        """
        return {
            "kind": self.kind,
            "tuple": list(self.labels),
            "index": int(self.index),
            "probability": round(float(self.probability), 6),
            "supported": bool(self.supported),
            "box": None if self.box is None else [round(float(edge), 2) for edge in self.box],
            "time": None if self.time is None else round(float(self.time), 3),
        }


@dataclass(frozen=True)
class CheckedCaption:
    """A caption with a verdict on each of its claims.

    Attributes:
        file: The file's path. A source with no name is `<image>`, `<frames>` or `<file>`.
        caption: The text, as it was given.
        support: How well the picture bears it out, in 0-1: a geometric mean of its claims' probabilities, joined with
            SigLIP's match of its sentences unless the check was quick. It is 1 if there are no claims.
        claims: In the order of their words.
        width: The width of the frame that the boxes are in: the file's, as displayed.
        height: Its height.
        graph: The caption's scene graph, whose spans and positions are places in `caption.split()`.
        media: The frames of a source that was no path, kept so that reports can draw on them.

    Example:
        >>> from rgl.inference import CheckedCaption, CheckedClaim
        >>> claims = (CheckedClaim("object", ("dog",), 1, 0.02, False),)
        >>> [claim.labels for claim in CheckedCaption("cup.jpg", "A dog.", 0.02, claims).unsupported]
        [('dog',)]
    """

    file: str
    caption: str
    support: float
    claims: tuple[CheckedClaim, ...]
    width: int = 0
    height: int = 0
    graph: SceneGraph | None = field(default=None, compare=False, repr=False)
    media: Media | None = field(default=None, compare=False, repr=False)

    @property
    def unsupported(self) -> tuple[CheckedClaim, ...]:
        """The claims that the picture does not bear out."""
        return tuple(claim for claim in self.claims if claim.supported is not None and not claim.supported)

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to JSON values, as `rgl check --json` prints them.

        Returns:
            Its `file`, `caption`, `support`, `claims`, `width` and `height`.
        """
        return {
            "file": str(self.file),
            "caption": self.caption,
            "support": float(f"{self.support:.6g}"),
            "claims": [claim.to_dict() for claim in self.claims],
            "width": int(self.width),
            "height": int(self.height),
        }
