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
SUPPORTED_CHOICE = 0.3
"""What a count or a position also needs, given its objects. With less, two answers that differ would often pass."""
SUPPORTED_DENIAL = 0.65
"""The least probability of a supported denial. One at `SUPPORTED` would pass "no dog" where a dog is likely."""


@dataclass(frozen=True)
class CheckedClaim:
    """An object, an attribute, a relation or a count that a caption claims or denies, and the evidence for it.

    Attributes:
        kind: Which of the four it is.
        labels: Its tuple, such as ("dog",), ("dog", "brown"), ("dog", "on", "grass") or ("dog", "2").
        index: The place in `caption.split()` of an object's last head word, an attribute's word, or a predicate's
            first word.
        probability: That the claim is true, or None where RGL cannot judge it. What is said of an object is never
            likelier than the object, unless it is denied.
        supported: Whether the probability is high enough to believe it, or None.
        box: The object, or the box around all the objects of a relation or a count. None if an object is not found.
            Of a false denial, it is what the caption says is not there.
        time: When the box is seen; 0 in a photo, and None without a box.
        objects: The places of the objects that it is about, in the caption's graph or, if only denied, after those.
        denied: Whether the caption says that it is not so, as in "no dog".
        position: The place in the frame or beside another object that it claims, such as "left" or "above", or "".

    Example:
        >>> from rgl.inference import CheckedClaim
        >>> CheckedClaim("object", ("dog",), index=1, probability=0.02, supported=False).to_dict()
        {'kind': 'object', 'tuple': ['dog'], 'index': 1, 'probability': 0.02, 'supported': False, 'box': None, ...}
    """

    kind: Literal["object", "attribute", "relation", "count"]
    labels: tuple[str, ...]
    index: int
    probability: float | None
    supported: bool | None
    box: Box | None = None
    time: float | None = None
    objects: tuple[int, ...] = field(default=(), compare=False, repr=False)
    denied: bool = False
    position: str = field(default="", compare=False, repr=False)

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
            Its `kind`, `tuple`, `index`, `probability`, `supported`, `box`, `time` and `denied`.
        """
        return {
            "kind": self.kind,
            "tuple": list(self.labels),
            "index": int(self.index),
            "probability": None if self.probability is None else round(float(self.probability), 6),
            "supported": None if self.supported is None else bool(self.supported),
            "box": None if self.box is None else [round(float(edge), 2) for edge in self.box],
            "time": None if self.time is None else round(float(self.time), 3),
            "denied": bool(self.denied),
        }


@dataclass(frozen=True)
class CheckedCaption:
    """A caption with a verdict on each of its claims.

    Attributes:
        file: The file's path. A source with no name is `<image>`, `<frames>` or `<file>`.
        caption: The text, as it was given.
        support: How well the picture bears it out, in 0-1: a geometric mean of its claims' probabilities, joined with
            SigLIP's match of its sentences unless the check was quick. It is None if no claim can be judged.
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
    support: float | None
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
            "support": None if self.support is None else float(f"{self.support:.6g}"),
            "claims": [claim.to_dict() for claim in self.claims],
            "width": int(self.width),
            "height": int(self.height),
        }
