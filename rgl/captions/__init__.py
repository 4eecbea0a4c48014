"""The one reader of caption files. Scoring, checking and preparing all use it, so they accept the same layouts."""

from rgl.captions.reader import read_caption_records
from rgl.captions.record import LAYOUTS, CaptionRecord, plain_id
from rgl.captions.times import parse_spans, parse_time

__all__ = ["LAYOUTS", "CaptionRecord", "parse_spans", "parse_time", "plain_id", "read_caption_records"]
