from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from rgl.inference.description import Description, SegmentDescription
from rgl.media import all_frames, open_media, write_frames
from rgl.media.sound import Sound
from rgl.report import write_picture, write_video
from rgl.report.canvas import place_label

AMBER = (255, 197, 61)
COLOURS = [(220, 30, 30), (30, 200, 40), (40, 60, 220), (235, 180, 150)]


def amber_columns(image):
    """Where the dog's box crosses the clip's row 30, in the clip's pixels."""
    columns = np.flatnonzero(np.abs(np.asarray(image, int)[30 * 9] - AMBER).max(1) < 60)
    return [round(columns.min() / 9), round(columns.max() / 9)] if len(columns) else None


def test_a_tracked_box_is_on_every_frame_that_shows_its_object(tracked, tmp_path):
    write_video(tracked, tmp_path / "out.mp4")
    expected = [None if n < 20 or 30 <= n <= 32 else [n - 17, n + 15] for n in range(40)]
    assert [amber_columns(image) for _, image in all_frames(tmp_path / "out.mp4")] == expected
    write_picture(tracked, tmp_path / "out.png", segment=1)
    with Image.open(tmp_path / "out.png") as image:
        assert amber_columns(image) == [35 - 17, 35 + 15]  # The first frame that shows both objects.


def test_a_mask_is_tinted_on_each_frame_that_has_one(tracked, masked, tmp_path):
    def row(description, name):
        write_video(description, path := tmp_path / name)
        return np.array([np.asarray(image, int)[30 * 9, 4::9] for _, image in all_frames(path)])

    changed = np.abs(row(masked, "masks.mp4") - row(tracked, "boxes.mp4")).max(axis=2) > 25
    expected = [[] if n < 20 or 30 <= n <= 32 else list(range(n - 16, n - 1)) for n in range(40)]
    assert [[x for x in np.flatnonzero(columns) if x != n - 17] for n, columns in enumerate(changed)] == expected


@pytest.mark.parametrize("box", [(0, 0, 200, 100), (190, 90, 200, 100), (50, 50, 60, 60)])
def test_labels_of_one_box_stay_in_the_picture_and_apart(box):
    covered, taken = np.zeros((100, 200), int), []
    for _ in range(5):
        taken.append(place := place_label(box, (120, 15), (200, 100), taken))
        covered[place[1] : place[3], place[0] : place[2]] += 1
    assert (covered.max(), covered.sum()) == (1, 5 * 120 * 15)


@pytest.mark.parametrize(("size", "tag", "red", "blue"), [((1280, 32), 1, 0.2126, 0.0722), ((64, 32), 6, 0.299, 0.114)])
def test_colours_are_converted_as_they_are_tagged(tmp_path, size, tag, red, blue):
    frames = [(n, Image.new("RGB", size, colour)) for n, colour in enumerate(COLOURS)]
    write_frames(tmp_path / "a.mp4", frames, size, 1, qp="1")
    with av.open(tmp_path / "a.mp4") as container:
        for frame, colour in zip(container.decode(video=0), COLOURS, strict=True):
            assert (frame.colorspace, frame.color_range, frame.color_primaries, frame.color_trc) == (tag, 1, 1, 1)
            y, u, v = (bytes(plane)[0] for plane in frame.planes)
            luma = (y - 16) / 219
            r, b = luma + 2 * (1 - red) * (v - 128) / 224, luma + 2 * (1 - blue) * (u - 128) / 224
            g = (luma - red * r - blue * b) / (1 - red - blue)
            assert [255 * r, 255 * g, 255 * b] == pytest.approx(colour, abs=3)


def write_flash_and_beep(path, codec, layout="mono", video_start=0.0, sound_start=0.0, gap=(0, 0)):
    """Two seconds, with one white frame and the start of a beep at the same time, 1 s after the first frame."""
    with av.open(path, "w") as container:
        video = container.add_stream("mpeg4" if path.suffix == ".avi" else "libx264", 5, width=96, height=16)
        sound = container.add_stream(codec, 48000 if codec == "libopus" else 32000, layout=layout)
        for number in range(10):
            frame = av.VideoFrame.from_ndarray(np.full((16, 96, 3), 255 * (number == 5), np.uint8))
            frame.pts, frame.time_base = number + round(5 * video_start), Fraction(1, 5)
            container.mux(video.encode(frame))
        container.mux(video.encode())
        times = np.arange(round(sound_start * sound.rate), round((video_start + 2) * sound.rate)) / sound.rate
        levels = 0.5 * np.sin(2 * np.pi * 1000 * times) * (abs(times - video_start - 1.1) < 0.1)
        levels = np.tile(levels.astype(np.float32), (sound.layout.nb_channels, 1))
        frame = av.AudioFrame.from_ndarray(levels, "fltp", layout)
        frame.sample_rate, frame.time_base = sound.rate, Fraction(1, sound.rate)
        frame.pts = round(sound_start * sound.rate)
        packets = [*sound.encode(frame), *sound.encode()]
        container.mux([packet for packet in packets if not gap[0] < packet.pts * packet.time_base < gap[1]])
    return path


def flash_and_beep(path):
    """Their times, as a player has them."""
    with av.open(path) as container:
        flash = next(frame.time for frame in container.decode(video=0) if frame.to_ndarray(format="gray")[4, 4] > 128)
    with av.open(path) as container:
        for frame in container.decode(audio=0):
            levels = av.AudioResampler("flt", "mono").resample(frame)[0].to_ndarray()[0]
            if (loud := np.flatnonzero(abs(levels) > 0.2)).size:
                return flash, frame.time + loud[0] / frame.sample_rate
    raise AssertionError("no beep")


def sound_packets(path):
    with av.open(path) as container:
        return container.streams.audio[0].codec_context.name, [bytes(p) for p in container.demux(audio=0) if p.size]


@pytest.mark.parametrize(
    ("name", "codec", "more"),
    [
        ("a.mp4", "aac", {}),
        ("a.mkv", "aac", {"video_start": 0.6}),
        ("a.ts", "aac", {"video_start": 10, "sound_start": 10.4}),
        ("a.avi", "pcm_s16le", {"layout": "stereo"}),
        ("a.mkv", "libopus", {"sound_start": 0.5}),
        ("a.mkv", "ac3", {"layout": "5.1", "gap": (0.2, 0.7)}),
        ("a.mov", "pcm_mulaw", {"video_start": 0.4}),
    ],
)
def test_the_annotated_video_keeps_its_sound_in_sync(tmp_path, name, codec, more):
    source = write_flash_and_beep(tmp_path / name, codec, **more)
    write_video(Description(str(source), 96, 16, (SegmentDescription(0, 2, "A beep."),)), tmp_path / "out.mp4")
    flash, beep = flash_and_beep(tmp_path / "out.mp4")
    assert beep == pytest.approx(flash, abs=0.01)
    written, packets = sound_packets(tmp_path / "out.mp4")
    assert written == "aac"
    if name == "a.mp4":
        assert packets == sound_packets(source)[1]


def test_sound_can_start_late_in_its_file_and_ends_with_the_frames(tmp_path):
    source = write_flash_and_beep(tmp_path / "a.mp4", "aac")
    frames = [(time - 0.6, image) for time, image in all_frames(source) if 0.5 < time < 1.3]
    write_frames(tmp_path / "out.mp4", frames, (96, 16), 5, sound=Sound(source, 0.6, 48_000))
    assert flash_and_beep(tmp_path / "out.mp4") == pytest.approx((0.4, 0.4), abs=0.01)
    with av.open(tmp_path / "out.mp4") as container:
        assert container.duration / av.time_base == pytest.approx(0.8, abs=0.06)


def test_an_open_file_keeps_its_sound(tmp_path):
    with write_flash_and_beep(tmp_path / "a.mp4", "aac").open("rb") as file:
        media = open_media(file)
    write_video(Description("<file>", 96, 16, (SegmentDescription(0, 2, ""),), media=media), tmp_path / "out.mp4")
    assert flash_and_beep(tmp_path / "out.mp4") == pytest.approx((1, 1), abs=0.01)
