"""Captions in any layout, gathered into videos and their segments."""

from collections.abc import Iterable

from rgl.captions import CaptionRecord
from rgl.core.errors import InputError
from rgl.data.annotation.drafts import Draft, DraftSegment
from rgl.data.annotation.repairs import Repairs
from rgl.data.annotation.splits import split_name


def drafts_from_captions(records: Iterable[CaptionRecord], repairs: Repairs) -> list[Draft]:
    """A draft for each file. Records with the same times and no key of their own are the references of one segment."""
    drafts: dict[str, Draft] = {}
    segments: dict[tuple[str, object], DraftSegment] = {}
    for record in records:
        name = (record.file or record.require_id()).replace("\\", "/")
        draft = drafts.setdefault(name, Draft(name, duration=record.duration, alias=record.id))
        if record.split.strip():
            split = split_name(record.split, record.place)
            if draft.split not in ("", split):
                raise InputError(
                    f"{record.place}: {name} is in both {draft.split} and {split}; keep a video in one split"
                )
            draft.split = split
        if record.segment is None:
            continue
        if (record.start is None) != (record.end is None):
            repairs.add("rows with one blank time, read as the video's start or end", record.place)
        start = record.start or 0.0
        key = name, record.segment or (start, record.end)
        if key not in segments:
            segments[key] = DraftSegment(record.place, record.segment or str(len(draft.segments)), start, record.end)
            draft.segments.append(segments[key])
        elif record.segment:
            raise InputError(f"{record.place}: the video {name} is there twice; keep one")
        segments[key].sentences += record.texts
    return list(drafts.values())
