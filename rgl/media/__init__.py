"""Photos and videos as people have them, read upright and at the size at which a player shows them."""

from rgl.media.frames import all_frames, frames_at, probe, sample_times, segment_frames
from rgl.media.info import MEDIA_SUFFIXES, PHOTO_SUFFIXES, MediaInfo, Span, media_files
from rgl.media.photos import read_photo
from rgl.media.source import Media, Source, files_in, is_path, open_media
from rgl.media.writer import write_frames

__all__ = [
    "MEDIA_SUFFIXES",
    "PHOTO_SUFFIXES",
    "Media",
    "MediaInfo",
    "Source",
    "Span",
    "all_frames",
    "files_in",
    "frames_at",
    "is_path",
    "media_files",
    "open_media",
    "probe",
    "read_photo",
    "sample_times",
    "segment_frames",
    "write_frames",
]
