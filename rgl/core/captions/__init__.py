"""The one reader of caption files. Scoring, checking and preparing all use it, so they accept the same layouts."""

from rgl.core.captions.reader import read_caption_records
from rgl.core.captions.record import LAYOUTS, CaptionRecord, plain_id
from rgl.core.captions.times import parse_spans, parse_time

__all__ = ["LAYOUTS", "CaptionRecord", "parse_spans", "parse_time", "plain_id", "read_caption_records"]
