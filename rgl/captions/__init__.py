"""The one reader of caption files. Scoring, checking and preparing all use it, so they accept the same layouts."""

from rgl.captions.folders import caption_files
from rgl.captions.pairing import MediaFolder, PairedCaption, pair_captions
from rgl.captions.reader import read_caption_records
from rgl.captions.record import LAYOUTS, MAX_SEGMENTS, CaptionRecord, plain_id
from rgl.captions.times import parse_spans, parse_time
from rgl.captions.tokens import MAX_TOKENS, placed_tokens, tokenize

__all__ = [
    "LAYOUTS",
    "MAX_SEGMENTS",
    "MAX_TOKENS",
    "CaptionRecord",
    "MediaFolder",
    "PairedCaption",
    "caption_files",
    "pair_captions",
    "parse_spans",
    "parse_time",
    "placed_tokens",
    "plain_id",
    "read_caption_records",
    "tokenize",
]
