"""Results for people to look at (a page, subtitles, an annotated video, a picture) and for other tools to read."""

from rgl.report.check_page import write_check_page
from rgl.report.exports.coco import write_coco
from rgl.report.exports.mot import write_mot
from rgl.report.exports.supervision import to_supervision
from rgl.report.page import write_page
from rgl.report.pictures import write_picture, write_video
from rgl.report.subtitles import write_subtitles

__all__ = [
    "to_supervision",
    "write_check_page",
    "write_coco",
    "write_mot",
    "write_page",
    "write_picture",
    "write_subtitles",
    "write_video",
]
