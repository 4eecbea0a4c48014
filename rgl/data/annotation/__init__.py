"""Annotation of photos and videos, in any layout of captions, read and repaired into `Video` records."""

from rgl.captions import parse_spans, parse_time
from rgl.data.annotation.reader import VideoSet, annotated_classes, read_annotation, read_videos
from rgl.data.annotation.repairs import MAX_SEGMENTS, MAX_TOKENS, Repairs
from rgl.data.annotation.splits import assign_splits, read_splits
from rgl.data.annotation.tokens import tokenize

__all__ = [
    "MAX_SEGMENTS",
    "MAX_TOKENS",
    "Repairs",
    "VideoSet",
    "annotated_classes",
    "assign_splits",
    "parse_spans",
    "parse_time",
    "read_annotation",
    "read_splits",
    "read_videos",
    "tokenize",
]
