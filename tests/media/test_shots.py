import numpy as np
import pytest
from PIL import Image

from rgl.media import open_media
from rgl.media.shots import Cut, divide
from tests.numbered_videos import write_numbered


def shot(seed, frames, speed=0):
    """A pan over a blotchy scene."""
    blots = np.random.default_rng(seed).integers(0, 256, (4, 16, 3), np.uint8)
    scene = np.asarray(Image.fromarray(blots).resize((320, 48), Image.Resampling.BICUBIC))
    return [np.roll(scene, speed * frame, axis=1)[:, :80].copy() for frame in range(frames)]


def shots(tmp_path, pictures):
    return np.round(open_media(write_numbered(tmp_path / "a.mp4", pictures=pictures)).shots(), 3).tolist()


def test_cuts_divide_a_video(tmp_path):
    assert shots(tmp_path, shot(0, 30) + shot(1, 25, 1) + shot(2, 40)) == [[0, 3], [3, 5.5], [5.5, 9.5]]


@pytest.mark.parametrize("speed", [0, 1, 12])
def test_a_still_or_a_pan_is_one_shot(tmp_path, speed):
    assert shots(tmp_path, shot(0, 60, speed)) == [[0, 6]]


def test_a_sudden_pan_and_a_flash_are_no_cuts(tmp_path):
    flash = np.full((48, 80, 3), 255, np.uint8)
    assert shots(tmp_path, [*shot(0, 25), flash, *shot(0, 25), *shot(0, 29, 12)]) == [[0, 8]]


def test_a_short_shot_joins_its_own_scene_and_never_another(tmp_path):
    (scene,), (other,) = shot(0, 1), shot(1, 1)
    meadow, street = scene // (4, 1, 4), other // (1, 4, 2)
    meadow, closer, street = (picture.astype(np.uint8) for picture in (meadow, meadow[::-1, ::-1], street))
    assert shots(tmp_path, [meadow] * 30 + [closer] * 15 + [street] * 30) == [[0, 4.5], [4.5, 7.5]]
    assert shots(tmp_path, [street] * 30 + [closer] * 15 + [meadow] * 30) == [[0, 3], [3, 7.5]]
    assert shots(tmp_path, [meadow] * 30 + [street] * 10 + [meadow] * 30) == [[0, 3], [3, 4], [4, 7]]


def test_a_glimpse_joins_the_shot_that_it_is_more_like():
    assert divide([Cut(0.2, 0.1), Cut(3, 0.1), Cut(3.3, 0.4)], 6) == [(0, 3), (3, 6)]


def test_a_long_shot_is_divided_evenly():
    assert divide([Cut(45, 0.1)], 65) == [(0, 15), (15, 30), (30, 45), (45, 65)]


def test_one_frame_and_a_photo(tmp_path):
    assert shots(tmp_path, shot(0, 1)) == [[0, 0.1]]
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png")
    assert open_media(tmp_path / "a.png").shots() == [(0, 0)]


def test_a_fade_through_black_and_a_cut_between_dark_scenes_divide_a_video(tmp_path):
    levels = [*[1] * 22, *np.linspace(1, 0, 8)]
    first, second = (
        [(picture * level).astype(np.uint8) for level in levels] for (picture,) in (shot(0, 1), shot(1, 1))
    )
    (_, middle), _ = shots(tmp_path, first + second[::-1])
    assert middle == pytest.approx(3, abs=0.35)
    assert shots(tmp_path, [picture // 6 for picture in shot(0, 30) + shot(1, 30)]) == [[0, 3], [3, 6]]


def test_a_nudge_of_the_camera_is_no_cut(tmp_path):
    assert shots(tmp_path, shot(0, 30) + [shot(0, 2, 3)[1]] * 30) == [[0, 6]]


def test_a_fast_montage_is_a_few_segments(tmp_path):
    pictures = [picture for seed in range(50) for picture in shot(seed, 5)]
    assert shots(tmp_path, pictures + shot(99, 30)) == [[0, 8], [8, 16], [16, 25], [25, 28]]
    assert open_media(tmp_path / "a.mp4").cuts == pytest.approx(np.arange(1, 51) / 2)


@pytest.mark.parametrize(("name", "cuts"), [("fade", [3.6]), ("movingcut", [3]), ("darkcut", [3]), ("jolt", [])])
def test_the_shared_cases(shared, name, cuts):
    spans = open_media(shared / "cases" / "media" / f"{name}.mp4").shots()
    assert [start for start, _ in spans[1:]] == pytest.approx(cuts, abs=0.05)
