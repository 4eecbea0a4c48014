import numpy as np
import pytest

from rgl.inference.tracking.old.camera import STILL
from rgl.inference.tracking.old.paths import Candidates
from rgl.inference.tracking.old.tracks import OpenTracks, Track

LARGE, SMALL = [20, 20, 60, 60], [21, 21, 59, 59]


def seen(box, time):
    still, alike = np.zeros((1, 2)), np.ones((1, 1))
    return Candidates(np.zeros(1, int), np.array([time]), np.array([box], float), still, np.zeros(1), alike, alike)


@pytest.mark.parametrize(("words", "expected"), [([set(), set()], "shirt"), ([{"girl"}, {"shirt"}], "girl")])
def test_where_two_boxes_nearly_coincide_the_word_decides_which_track_continues(words, expected):
    girl, shirt = (Track(0, np.zeros(1, int), np.zeros((1, 4)), words={word}) for word in ("girl", "shirt"))
    tracks = OpenTracks()
    tracks.update({girl: seen(LARGE, 1.0), shirt: seen(SMALL, 1.0)}, STILL, 1.0)
    assert tracks.match([seen(SMALL, 1.5), seen(LARGE, 1.5)], words, STILL)[0].words == {expected}
