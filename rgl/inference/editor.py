"""From a writer's drafts and their checks to the text that is kept. Sentences are kept or dropped whole."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

from graph_builders.language import split_sentences
from rgl.inference.checks import SUPPORTED, CheckedCaption, CheckedClaim
from rgl.inference.description import Removal
from rgl.inference.shots import Shot
from rgl.inference.support import given_objects
from rgl.media.shots import SHORT

_DOUBTED = 0.5
_SURE = 0.75  # What a short shot's claims need. Its frames are mostly blurred, or left over from another scene.


class Edited(NamedTuple):
    """What is kept of a draft, and what was taken out."""

    text: str
    draft: str
    removed: tuple[Removal, ...]


Editor = Callable[[Shot, Sequence[str], bool], Edited]
"""Makes a shot's text from its drafts, given whether the description can do without one."""


def first_draft(shot: Shot, drafts: Sequence[str], optional: bool) -> Edited:
    """The `Editor` that checks nothing."""
    return Edited(drafts[0], "", ())


def checking_editor(check: Callable[[Shot, str], CheckedCaption]) -> Editor:
    """The `Editor` that checks each draft against the shot's frames. Where several all fail, it may take none."""

    def checked(shot: Shot, drafts: Sequence[str], optional: bool) -> Edited:
        least = _SURE if shot.end - shot.start < SHORT else SUPPORTED
        return edit(drafts, partial(check, shot), least if optional and drafts[1:] else 0)

    return checked


def edit(drafts: Sequence[str], check: Callable[[str], CheckedCaption], least: float = 0) -> Edited:
    """The first pruned draft that makes no doubted claim, or else the one whose weakest claim is likeliest.

    Relations do not count, as they are judged least well. A draft with nothing to check comes last. Nothing is kept
    if that weakest claim is less likely than `least`.
    """
    checks = {draft: check(draft) for draft in dict.fromkeys(drafts)}

    def weakest(edited: Edited) -> tuple[float, tuple[str, ...]]:
        gone = {index for removal in edited.removed for index in removal.indices}
        judged = given_objects(checks[edited.draft].claims).items()
        kept = ((chance, it.labels) for it, chance in judged if it.kind != "relation" and it.index not in gone)
        return min(kept, default=(0.0, ()))

    best = max(map(prune, checks.values()), key=lambda it: (bool(it.text), min(weakest(it)[0], max(_DOUBTED, least))))
    probability, labels = weakest(best)
    if labels and probability < least:
        return Edited(
            "", best.draft, (Removal(best.draft, probability, labels, tuple(range(len(best.draft.split())))),)
        )
    return best


def prune(checked: CheckedCaption) -> Edited:
    """Drop each later sentence that names an absent object, or goes on about what a dropped one brought in."""
    sentences = split_sentences(checked.caption)
    spans = [range(*span) for span in pairwise(accumulate((len(text.split()) for text in sentences), initial=0))]
    objects = list(_objects(checked))
    causes = {mentions: claim for claim, mentions in objects if not claim.supported}
    kept, removed = sentences[:1], []
    for text, span in zip(sentences[1:], spans[1:], strict=True):
        cause = next((claim for mentions, claim in causes.items() if any(place in span for place in mentions)), None)
        if cause is None:
            kept.append(text)
        else:
            removed.append(Removal(text, cause.probability or 0.0, cause.labels, tuple(span)))
            causes |= {mentions: cause for claim, mentions in objects if claim.supported and mentions[0] in span}
    return Edited(" ".join(kept) if removed else checked.caption, checked.caption, tuple(removed))


def _objects(checked: CheckedCaption) -> Iterator[tuple[CheckedClaim, tuple[int, ...]]]:
    """Each judged claim that an object is there, with the places of the nouns and pronouns for it."""
    items = checked.graph.objects if checked.graph else ()
    for claim in checked.claims:
        if claim.kind == "object" and not claim.denied and claim.supported is not None:
            spans = items[claim.objects[0]].spans if claim.objects[0] < len(items) else None
            yield claim, tuple(sorted({claim.index, *(end - 1 for _, end in spans or ())}))
