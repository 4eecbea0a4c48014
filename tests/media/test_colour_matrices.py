import pytest

from rgl.core.errors import InputError
from rgl.data.annotation import read_videos
from rgl.media import frames_at
from tests.numbered_videos import number_of, write_numbered

YCGCO = 8


def write_tagged(path, matrix):
    return write_numbered(path, 5, adjust=lambda stream: setattr(stream.codec_context, "colorspace", matrix))


@pytest.mark.parametrize("matrix", range(1, 15))
def test_every_colour_matrix_is_read_or_refused_by_name(tmp_path, matrix):
    path = write_tagged(tmp_path / "a.mp4", matrix)
    try:
        assert [number_of(image) for image in frames_at(path, [0.35])] == [3]
    except InputError as error:
        assert matrix not in (1, 2, 5, 6, 9) and str(error).startswith(f"{path}: its colours")


def test_a_video_that_cannot_be_converted_does_not_stop_the_others(tmp_path):
    write_tagged(tmp_path / "odd.mp4", YCGCO)
    write_numbered(tmp_path / "usual.mp4", 5)
    (tmp_path / "captions.csv").write_text("file,caption\nodd.mp4,One.\nusual.mp4,Two.")
    found = read_videos(tmp_path)
    assert [video.id for video in found.videos] == ["usual.mp4"]
    assert "odd.mp4: its colours (YCgCo) cannot be converted" in found.failures[0]
