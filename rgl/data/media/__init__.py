"""Photos and videos as people have them, read upright and at the size at which a player shows them."""

from rgl.data.media.frames import all_frames, frames_at, probe, sample_times, segment_frames
from rgl.data.media.info import MEDIA_SUFFIXES, MediaInfo, media_files
from rgl.data.media.photos import read_photo
from rgl.data.media.shots import find_shots
from rgl.data.media.writer import write_frames

__all__ = [
    "MEDIA_SUFFIXES",
    "MediaInfo",
    "all_frames",
    "find_shots",
    "frames_at",
    "media_files",
    "probe",
    "read_photo",
    "sample_times",
    "segment_frames",
    "write_frames",
]
