"""What checking a file of captions gives: a result for each caption, and a summary of them all."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from rgl.inference.checks import CheckedCaption

KINDS = ("object", "attribute", "relation", "count", "denial")
"""The rows of a summary. A denied claim of any kind is a `denial`, since a false one invents nothing."""


@dataclass(frozen=True)
class CheckResult:
    """One caption of the input, with its verdict or with the reason why it has none.

    Attributes:
        id: What the input calls the photo or video.
        file: Its path within the media folder or, if it was not found, the name that was looked for.
        caption: The text, as it was given.
        start: The start of a timed caption, in seconds. Otherwise None.
        end: Its end, or None.
        checked: The verdict on each claim. None if the caption could not be checked.
        error: Why it could not be checked. Otherwise empty.

    Example:
        >>> from rgl.inference import CheckResult
        >>> CheckResult("7", "7.jpg", "A dog.", error="7.jpg: is empty").to_dict()
        {'id': '7', 'file': '7.jpg', 'caption': 'A dog.', 'support': None, 'claims': [], 'error': '7.jpg: is empty'}
    """

    id: str
    file: str
    caption: str
    start: float | None = None
    end: float | None = None
    checked: CheckedCaption | None = None
    error: str = ""

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to JSON values, as `rgl check --json` prints them.

        Returns:
            Its `id`, `file`, `caption`, `support` and `claims`, and any `start` and `end`. A checked caption also has
            `width` and `height`. Any other has an `error`, a `support` of None and no claims.
        """
        names = {"id": self.id, "file": self.file, "caption": self.caption}
        times = {key: time for key, time in (("start", self.start), ("end", self.end)) if time is not None}
        if self.checked is None:
            return names | times | {"support": None, "claims": [], "error": self.error}
        return names | times | self.checked.to_dict() | names


class ClaimCount(NamedTuple):
    """How many captions make a claim, and in how many of those it is unsupported."""

    labels: tuple[str, ...]
    unsupported: int
    claimed: int


@dataclass(frozen=True)
class CheckSummary:
    """How much of what a set of captions claims is unsupported. What was not judged counts in no share.

    Attributes:
        captions: How many captions were checked.
        failed: How many more could not be checked.
        without_claims: How many of the checked captions claim nothing, as an empty one does.
        with_unsupported: How many of them have at least one unsupported claim.
        claims: The number of claims of each kind that were judged: `object`, `attribute`, `relation`, `count`, and
            `denial` for a denied claim of any kind.
        unsupported: The number of unsupported claims of each kind.
        commonest: The claims that are unsupported in the most captions, as (labels, unsupported, claimed): the claim's
            tuple, the number of captions in which it is unsupported, and the number that make it. Denials are not
            listed.
        unjudged: How many more claims RGL cannot judge.
        none_judged: How many of the checked captions have only such claims.

    Example:
        >>> from rgl.inference import CheckedCaption, CheckedClaim, summarize_checks
        >>> claims = (CheckedClaim("object", ("dog",), 1, 0.02, False), CheckedClaim("object", ("cup",), 4, 0.9, True))
        >>> summary = summarize_checks([CheckedCaption("cup.jpg", "A dog and a cup.", 0.018, claims)])
        >>> summary.unsupported_share(), summary.unsupported_share("relation"), summary.caption_share
        (0.5, None, 1.0)
    """

    captions: int
    failed: int
    without_claims: int
    with_unsupported: int
    claims: dict[str, int]
    unsupported: dict[str, int]
    commonest: tuple[ClaimCount, ...]
    unjudged: int = 0
    none_judged: int = 0

    @property
    def caption_share(self) -> float | None:
        """The share of the judged captions that have an unsupported claim, in 0-1. None if none was judged."""
        return self.with_unsupported / judged if (judged := self.captions - self.none_judged) else None

    def unsupported_share(self, kind: str | None = None) -> float | None:
        """Give the share of the claims that are unsupported.

        Args:
            kind: One of the keys of `claims`. By default, claims of all kinds.

        Returns:
            The share in 0-1, or None if there is no such claim.
        """
        unsupported, claims = self.counts(kind)
        return unsupported / claims if claims else None

    def counts(self, kind: str | None = None) -> tuple[int, int]:
        """Count the claims.

        Args:
            kind: One of the keys of `claims`. By default, claims of all kinds.

        Returns:
            The number that are unsupported, and the number in all.
        """
        kinds = KINDS if kind is None else (kind,)
        return sum(self.unsupported[name] for name in kinds), sum(self.claims[name] for name in kinds)

    def to_dict(self) -> dict[str, Any]:
        """Convert the summary to JSON values, as `rgl check --summary` writes them.

        Returns:
            Its attributes, with `caption_share`, and `unsupported_share` for `all` claims and for each kind.
        """
        return vars(self) | {
            "commonest": [
                {"tuple": list(labels), "unsupported": unsupported, "claimed": claimed}
                for labels, unsupported, claimed in self.commonest
            ],
            "caption_share": self.caption_share,
            "unsupported_share": {kind or "all": self.unsupported_share(kind) for kind in (None, *KINDS)},
        }


def summarize_checks(results: Iterable[CheckResult | CheckedCaption], commonest: int = 10) -> CheckSummary:
    """Count the unsupported claims of checked captions.

    Args:
        results: What `check_captions` yields, or what `model.check` returns. They are read once, and not kept.
        commonest: How many of the most often unsupported claims to list.

    Returns:
        The summary.

    Example:
        >>> from rgl.inference import CheckedCaption, CheckedClaim, summarize_checks
        >>> no_dog = CheckedCaption("cup.jpg", "A dog.", 0.02, (CheckedClaim("object", ("dog",), 1, 0.02, False),))
        >>> summarize_checks([no_dog, no_dog]).commonest
        (ClaimCount(labels=('dog',), unsupported=2, claimed=2),)
    """
    captions = failed = without_claims = with_unsupported = unjudged = none_judged = 0
    claims, unsupported = dict.fromkeys(KINDS, 0), dict.fromkeys(KINDS, 0)
    claimed, doubted = Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()
    for result in results:
        if (checked := result.checked if isinstance(result, CheckResult) else result) is None:
            failed += 1
            continue
        captions += 1
        without_claims += not checked.claims
        with_unsupported += bool(checked.unsupported)
        judged = [claim for claim in checked.claims if claim.supported is not None]
        unjudged += len(checked.claims) - len(judged)
        none_judged += bool(checked.claims) and not judged
        for claim in judged:
            claims[kind := "denial" if claim.denied else claim.kind] += 1
            unsupported[kind] += not claim.supported
        claimed.update({claim.labels for claim in judged if not claim.denied})
        doubted.update({claim.labels for claim in judged if not (claim.denied or claim.supported)})
    # Among equals, an absent object comes before the attributes and relations that fall with it.
    ranked = sorted(doubted, key=lambda labels: (-doubted[labels], len(labels), labels))[:commonest]
    counts = tuple(ClaimCount(labels, doubted[labels], claimed[labels]) for labels in ranked)
    return CheckSummary(
        captions, failed, without_claims, with_unsupported, claims, unsupported, counts, unjudged, none_judged
    )


def claim_text(labels: tuple[str, ...]) -> str:
    """A claim's tuple in the order in which it is said: "dog", "brown dog" or "dog on grass"."""
    return " ".join(reversed(labels) if len(labels) == 2 else labels)
