"""Descriptions for people to look at: a page, subtitles, an annotated video and a picture."""

from rgl.report.page import write_page
from rgl.report.pictures import write_picture, write_video
from rgl.report.subtitles import write_subtitles

__all__ = ["write_page", "write_picture", "write_subtitles", "write_video"]
