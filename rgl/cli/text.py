"""Results as the lines that people read. Control characters are escaped, so no text can act on the terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from graph_builders.terminal import printable

if TYPE_CHECKING:
    from rgl.inference import CheckResult, CheckSummary, Description, DetectedFrame, VideoGraph
    from rgl.media import Span


def as_text(lines: Iterable[str], indent: str = "") -> str:
    """Lines as one text that is safe to print."""
    return "\n".join(indent + printable(line) for line in lines)


def grounding_lines(description: Description) -> list[str]:
    """Each object word with its score and its boxes."""
    spans: dict[int | None, tuple[Span, ...]] = (
        {item.id: item.spans for item in description.graph.objects} if description.graph else {}
    )
    lines = []
    for segment in description.segments:
        by_index = {absence.index: f"{absence.score:.2f}  {absence.word}  not found" for absence in segment.absent}
        for found in segment.groundings:
            boxes = " ".join(str([round(side) for side in box]) for box in found.members or [found.box])
            by_index[found.index] = (
                f"{found.score:.2f}  {found.word}  {boxes}"
                + (f" at {found.time:.2f} s" if segment.end else "")
                + (f"  #{found.id}, visible {_times(spans[found.id])}" if found.id in spans and segment.end else "")
            )
        lines += [line for _, line in sorted(by_index.items())]
    return lines or ["no object word found"]


def removal_lines(description: Description) -> Iterator[str]:
    """What was taken out of the writer's drafts, and why."""
    for segment in description.segments:
        when = f" from {segment.start:.1f}-{segment.end:.1f} s" if description.segments[1:] else ""
        for removal in segment.removed:
            labels = " ".join(removal.labels)
            yield f'Removed "{removal.text}"{when}: {labels} has probability {removal.probability:.2f}'


def frame_lines(frame: DetectedFrame) -> list[str]:
    """A file's name, and below it the objects and relations of its frame."""
    graph = frame.graph
    names = [f"{item.label} #{place}" for place, item in enumerate(graph.objects)]
    lines = [
        f"  {item.score:.2f}  {' '.join([*item.attributes, name])}  "
        + ("whole frame" if item.region is None else str([round(side) for side in item.box or ()]))
        for name, item in zip(names, graph.objects, strict=True)
    ]
    lines += [
        f"  {relation.score:.2f}  {names[relation.subject]} - {relation.predicate} -> {names[relation.object]}"
        for relation in graph.relations
    ]
    title = frame.file if frame.time is None else f"{frame.file} at {frame.time:.2f} s"
    return [title, *(lines or ["  no object found"])]


def video_lines(graph: VideoGraph) -> list[str]:
    """A file's name, and below it each tracked object with what holds of it, and when."""
    names, lines = {item.id: f"{item.label} #{item.id}" for item in graph.objects}, []
    for item in graph.objects:
        lines.append(f"  {item.score:.2f}  {names[item.id]}  {_times(item.spans)}")
        lines += [f"          {fact.label}  {_times(fact.spans)}" for fact in (*item.attributes, *item.motion)]
        lines += [
            f"          {relation.predicate} -> {names[relation.object]}  {_times(relation.spans)}"
            for relation in graph.relations
            if relation.subject == item.id
        ]
    return [graph.file, *(lines or ["  no object found"])]


def check_lines(result: CheckResult) -> Iterator[str]:
    """A caption after its support and its file, and below it what is wrong with it or cannot be judged."""
    checked = result.checked
    span = f" {result.start or 0:g}-{result.end:g} s" if result.end else ""
    support = "-" if checked is None or checked.support is None else f"{checked.support:.2f}"
    yield f"{support:>4}  {result.file}{span}: {' '.join(result.caption.split())}"
    if checked is None:
        yield f"      not checked: {result.error}"
        return
    if not checked.claims:
        yield "      no claims"
    if doubted := [f"{claim.text} ({claim.probability:.2f})" for claim in checked.unsupported]:
        yield f"      unsupported: {', '.join(doubted)}"
    if unjudged := [claim.text for claim in checked.claims if claim.supported is None]:
        yield f"      not judged: {', '.join(unjudged)}"


def summary_lines(summary: CheckSummary) -> Iterator[str]:
    """The shares of what is unsupported, and the commonest unsupported claims."""
    from rgl.inference.check_results import KINDS, claim_text

    others = ((summary.without_claims, "with no claims"), (summary.failed, "more could not be checked"))
    remarks = "; ".join(f"{count:,} {what}" for count, what in others if count)
    yield f"Captions checked: {summary.captions:,}" + (f" ({remarks})" if remarks else "")
    rows = [("Captions with an unsupported claim", summary.with_unsupported, summary.captions - summary.none_judged)]
    rows += [("Unsupported claims", *summary.counts()), *((f"  {kind}s", *summary.counts(kind)) for kind in KINDS)]
    for name, part, whole in rows:
        if whole:
            yield f"{name:<35}{part / whole:>7.1%}  {part:,} of {whole:,}"
    if summary.unjudged:
        yield f"Claims that cannot be judged, and are in no share: {summary.unjudged:,}"
    if summary.commonest:
        yield "Most often unsupported, of the captions that claim it:"
    for labels, unsupported, claimed in summary.commonest:
        yield f"  {claim_text(labels):<41} {unsupported:,} of {claimed:,}"


def _times(spans: Iterable[Span]) -> str:
    """Such as `0.00-1.50, 2.25-4.00 s`."""
    return ", ".join(f"{start:.2f}-{end:.2f}" for start, end in spans) + " s"
