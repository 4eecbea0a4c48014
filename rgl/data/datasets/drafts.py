"""Captions gathered into videos and their segments, before they are checked against the files and repaired."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from rgl.captions import CaptionRecord
from rgl.captions.entities import BOX_WIDTH
from rgl.core.errors import InputError
from rgl.data.datasets.splits import checked_split


@dataclass
class Draft:
    """A video, whose `id` is its file's name where the captions give one. Its `alias` is then its id there.

    Each of its `segments` is one record, with a key and all the segment's references.
    """

    id: str
    segments: list[CaptionRecord] = field(default_factory=list)
    duration: float = 0.0
    split: str = ""
    alias: str = ""

    @property
    def box_width(self) -> int:
        """The width of the frame that boxes are drawn in, where the layout fixes one; or else 0."""
        return BOX_WIDTH if any(segment.tokens is not None for segment in self.segments) else 0


def drafts_from_captions(records: Iterable[CaptionRecord]) -> list[Draft]:
    """A draft for each file. Records with the same times and no key of their own are the references of one segment."""
    drafts: dict[str, Draft] = {}
    places: dict[tuple[str, object], int] = {}
    for record in records:
        name = (record.file or record.require_id()).replace("\\", "/")
        draft = drafts.setdefault(name, Draft(name, duration=record.duration, alias=record.id))
        if record.split.strip():
            split = checked_split(record.split, record.place)
            if draft.split not in ("", split):
                raise InputError(
                    f"{record.place}: {name} is in both {draft.split} and {split}; keep a video in one split"
                )
            draft.split = split
        if record.segment is None:
            continue
        place = places.setdefault((name, record.segment or (record.start or 0.0, record.end)), len(draft.segments))
        if place == len(draft.segments):
            draft.segments.append(replace(record, segment=record.segment or str(place)))
        elif record.segment:
            raise InputError(f"{record.place}: the video {name} is there twice; keep one")
        else:
            draft.segments[place] = replace(draft.segments[place], texts=draft.segments[place].texts + record.texts)
    return list(drafts.values())
