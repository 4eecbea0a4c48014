import random
import socket
import subprocess
import sys
from bisect import bisect_right
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from rgl.core.errors import InputError
from rgl.media import all_frames, frames_at, media_files, probe, segment_frames
from rgl.media.reader import VideoReader
from tests.numbered_videos import number_of, numbered, write_numbered, write_silence


def taken(path, *spans):
    return [[number_of(image) for _, image in frames] for frames in segment_frames(path, spans)]


def test_takes_the_middle_frame_of_ten_equal_parts(tmp_path):
    path = write_numbered(tmp_path / "a.mp4", 100)
    assert taken(path, (0, 10), (2, 5), (7, 8)) == [
        list(range(5, 100, 10)),
        list(range(21, 50, 3)),
        list(range(70, 80)),
    ]
    assert [time for time, _ in next(segment_frames(path, [(2, 6)], frames=2))] == [3, 5]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.avi", "libx264"),
        ("a.avi", "mpeg4"),
        ("a.flv", "libx264"),
        ("a.ts", "libx264"),
        ("a.mpg", "mpeg2video"),
        ("a.wmv", "wmv2"),
        ("a.h264", "libx264"),
    ],
)
def test_every_container_gives_the_same_frames_in_any_order(tmp_path, name, codec):
    path = write_numbered(tmp_path / name, 150, rate=25, codec=codec)
    assert probe(path).duration == pytest.approx(6, abs=0.05)
    numbers = [149, 0, *random.Random(0).sample(range(150), 20), 148, 149]
    assert [number_of(image) for image in frames_at(path, [(n + 0.5) / 25 for n in numbers])] == numbers
    frames = list(all_frames(path))
    assert [number_of(image) for _, image in frames] == list(range(150))
    assert [time for time, _ in frames] == pytest.approx([n / 25 for n in range(150)], abs=0.002)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_variable_frame_rate_goes_by_presentation_time(tmp_path, name):
    times = [n / 50 for n in range(50)] + [1, 3.3, 3.4, 6, 6.1, 9.9, 10]
    path = write_numbered(tmp_path / name, times=times)
    assert taken(path, (0, 10)) == [[bisect_right(times, part + 0.5) - 1 for part in range(10)]]
    assert probe(path).duration >= 10


def test_short_empty_and_last_segments_still_have_ten_frames(tmp_path):
    path = write_numbered(tmp_path / "a.mp4", 20)
    assert taken(path, (1.0, 1.2), (0.55, 0.55), (2, 2)) == [[10] * 5 + [11] * 5, [5] * 10, [19] * 10]


def test_one_frame_is_a_video(tmp_path):
    path = write_numbered(tmp_path / "a.mp4", pictures=[numbered(7)])
    assert probe(path).duration == pytest.approx(0.1)
    assert taken(path, (0, 0.1)) == [[7] * 10]


def test_a_photo_has_one_frame_and_contents_decide_which_it_is(tmp_path):
    Image.fromarray(numbered(9)).save(photo := tmp_path / "photo.mp4", "PNG")
    assert probe(photo).is_photo
    assert taken(photo, (0, 0)) == [[9]]
    assert not probe(write_numbered(tmp_path / "video.jpg", 5, format="mp4")).is_photo


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp", "a.avif"])
def test_an_animation_is_a_video_with_its_own_delays(tmp_path, name):
    first, *rest = (Image.fromarray(numbered(number)) for number in range(5))
    first.save(path := tmp_path / name, save_all=True, append_images=rest, duration=[200, 600, 200, 0, 900], loop=0)
    assert probe(path).duration == pytest.approx(2)
    assert taken(path, (1, 2), (0, 2)) == [[3] + [4] * 9, [0, 1, 1, 1, 2, 4, 4, 4, 4, 4]]
    assert [(time, number_of(image)) for time, image in all_frames(path)][1:3] == [(0.2, 1), (0.8, 2)]


def test_an_animated_pngs_poster_is_not_played(tmp_path):
    poster, *frames = (Image.fromarray(numbered(number)) for number in (99, 0, 1))
    poster.save(path := tmp_path / "a.png", save_all=True, append_images=frames, default_image=True, duration=500)
    assert [(time, number_of(image)) for time, image in all_frames(path)] == [(0, 0), (0.5, 1)]


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
@pytest.mark.parametrize("cover_first", [False, True])
def test_a_larger_cover_picture_is_not_the_video(tmp_path, name, cover_first):
    kinds = [("libx264", "yuv420p", (80, 48), range(20)), ("mjpeg", "yuvj420p", (320, 192), [99])]
    with av.open(tmp_path / name, "w") as container:
        streams = [(container.add_stream(codec, 10), *rest) for codec, *rest in kinds[:: -1 if cover_first else 1]]
        for stream, pix_fmt, size, _ in streams:
            stream.width, stream.height, stream.pix_fmt = *size, pix_fmt
        for stream, _, size, numbers in streams:
            for number in numbers:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(number, size), format="rgb24")))
            container.mux(stream.encode())
    assert probe(tmp_path / name).width == 80 and taken(tmp_path / name, (1, 2)) == [list(range(10, 20))]


@pytest.mark.parametrize("turns", [0, 1, 2, 3])
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_metadata_is_applied(tmp_path, turns, mirrored):
    stored = np.rot90(numbered(37)[:, ::-1] if mirrored else numbered(37), -turns).copy()
    path = write_numbered(
        tmp_path / "a.mp4",
        pictures=[stored],
        size=stored.shape[1::-1],
        adjust=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    [(_, image)] = all_frames(path)
    assert image.size == (probe(path).width, probe(path).height) == (80, 48)
    assert np.abs(np.asarray(image, float) - numbered(37)).mean() < 10


@pytest.mark.parametrize(("degrees", "size"), [(0, (120, 48)), (90, (48, 120))])
def test_non_square_pixels_are_stretched_before_turning(tmp_path, degrees, size):
    def adjust(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        stream.set_display_rotation(degrees)

    path = write_numbered(tmp_path / "a.mp4", 3, adjust=adjust)
    assert (probe(path).width, probe(path).height) == next(all_frames(path))[1].size == size


def test_odd_sizes(tmp_path):
    path = write_numbered(tmp_path / "a.mkv", 10, size=(81, 47), codec="ffv1")
    assert next(all_frames(path))[1].size == (81, 47)
    assert taken(path, (0, 1)) == [list(range(10))]


def test_no_duration_in_the_header(tmp_path):
    path = write_numbered(tmp_path / "a.mkv", 30, options={"live": "1"})
    with av.open(path) as container:
        assert container.duration is None
    assert probe(path).duration == pytest.approx(3)
    assert taken(path, (2, 3), (0, 1)) == [list(range(20, 30)), list(range(10))]


def test_an_avi_written_to_a_pipe_has_no_length(tmp_path):
    path = write_numbered(tmp_path / "a.avi", 30, codec="mpeg4")
    with path.open("r+b") as file:
        file.seek(path.read_bytes().index(b"strh") + 40)
        file.write((2**30).to_bytes(4, "little"))
    assert probe(path).duration == pytest.approx(3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv"])
def test_the_clock_starts_at_the_first_frame(tmp_path, name):
    path = write_numbered(tmp_path / name, times=[100 + n / 10 for n in range(300)])
    assert probe(path).duration == pytest.approx(30, abs=0.11)
    assert taken(path, (28, 29), (0, 1)) == [list(range(280, 290)), list(range(10))]


def test_frames_that_an_edit_list_hides_are_not_shown(tmp_path):
    path = write_numbered(tmp_path / "a.mp4", times=[(n - 5) / 10 for n in range(65)])
    assert probe(path).duration == pytest.approx(6, abs=0.11)
    assert taken(path, (5, 6), (0, 1)) == [list(range(55, 65)), list(range(5, 15))]


def test_pictures_that_start_after_the_sound_keep_a_players_clock(tmp_path):
    path = write_numbered(tmp_path / "a.mkv", times=[2 + n / 10 for n in range(20)], sound=4)
    assert [number_of(image) for image in frames_at(path, [0, 2.0, 3.18])] == [0, 0, pytest.approx(11, abs=1)]


def test_a_fragmented_mp4(tmp_path):
    path = write_numbered(tmp_path / "a.mp4", 60, options={"movflags": "frag_keyframe+empty_moov"})
    assert probe(path).duration == pytest.approx(6)
    assert taken(path, (5, 6), (2, 3)) == [list(range(50, 60)), list(range(20, 30))]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_that_outlasts_the_pictures_is_no_truncation(tmp_path, name):
    assert probe(write_numbered(tmp_path / name, 20, sound=8)).duration == pytest.approx(2, abs=0.2)


def test_audio_only_is_refused(tmp_path):
    with av.open(tmp_path / "song.m4a", "w") as container:
        write_silence(container, container.add_stream("aac", 8000, layout="mono"), 1)
    with pytest.raises(InputError, match=r"song\.m4a: holds sound but no pictures"):
        probe(tmp_path / "song.m4a")


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})]
)
def test_a_truncated_video_is_refused(tmp_path, name, options):
    noise = list(np.random.default_rng(0).integers(0, 256, (60, 48, 80, 3), np.uint8))
    path = write_numbered(tmp_path / name, pictures=noise, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=rf"{name}: .*cut short.*copy it again"):
        probe(path)


@pytest.mark.parametrize(("lost", "refused"), [(range(20, 22), False), (range(14, 45), True)])
def test_a_moment_of_damage_is_passed_over_and_a_long_stretch_refused(tmp_path, lost, refused):
    path = write_numbered(tmp_path / "a.mp4", 60)
    with av.open(path) as container:
        places = [(packet.pos, packet.size) for packet in container.demux(video=0)]
    data = bytearray(path.read_bytes())
    for start, size in (places[number] for number in lost):
        data[start : start + size] = b"\xff" * size
    path.write_bytes(data)
    if refused:
        with pytest.raises(InputError, match=r"a\.mp4: is damaged after 1\.\d s"):
            list(all_frames(path))
    else:
        assert [number_of(image) for _, image in all_frames(path)][-30:] == list(range(30, 60))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_far_frames_are_sought_not_decoded(tmp_path, monkeypatch, name):
    path, steps, advance = write_numbered(tmp_path / name, 600), [], VideoReader._advance
    monkeypatch.setattr(VideoReader, "_advance", lambda reader: steps.append(1) or advance(reader))
    assert taken(path, (0, 60)) == [list(range(30, 600, 60))]
    assert len(steps) < 150


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_memory_is_flat_in_the_length(tmp_path):
    paths = [write_numbered(tmp_path / f"{count}.mp4", count, size=(320, 200)) for count in (60, 600)]
    script = """
import sys
from pathlib import Path
from rgl.media import frames_at, open_media
for path in map(Path, sys.argv[1:]):
    for image in frames_at(path, [n / 10 for n in range(int(path.stem))]): pass
    open_media(path).shots()
    print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
    short, long = map(int, subprocess.check_output([sys.executable, "-c", script, *paths]).split())
    assert long - short < 10_000  # In kB. The 540 more frames would take 100 MB.


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n"),
        ("list.mp4", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n"),
        ("list.ffconcat", "ffconcat version 1.0\nfile '{target}'\n"),
        ("list.avi", "ffconcat version 1.0\nfile '{target}'\n"),
    ],
)
def test_a_playlist_opens_no_url_and_no_other_file(tmp_path, name, text):
    write_numbered(tmp_path / "other.ts", 10)
    with socket.create_server(("127.0.0.1", 0)) as server:
        for target in ("other.ts", f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"):
            (tmp_path / name).write_text(text.format(target=target))
            with pytest.raises(InputError, match="is not a photo or a video"):
                probe(tmp_path / name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.skipif(sys.platform == "win32", reason="names cannot hold colons")
def test_a_name_like_a_url_or_a_pattern_is_a_local_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(InputError, match="does not exist; give the path of a local"):
            probe(Path(f"http://{address}/a.mp4"))
        for name in (f"tcp:{address}", "concat:a.mp4|b.mp4", "vidéo 100%d.mp4"):
            write_numbered(tmp_path / "new.mp4", 10).rename(name)
            assert taken(Path(name), (0, 1)) == [list(range(10))]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(("data", "message"), [(b"", "is empty"), (b"some notes\n" * 300, "is not a photo or a video")])
@pytest.mark.parametrize("name", ["a.mp4", "a.jpg", "a.txt"])
def test_other_files_are_refused(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        probe(tmp_path / name)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_random_damage_gives_frames_or_one_line(tmp_path, name):
    path, chance, read = write_numbered(tmp_path / name, 30), random.Random(0), 0
    sound = path.read_bytes()
    for _ in range(25):
        data = bytearray(sound)
        for _ in range(6):
            data[chance.randrange(len(data))] = chance.randrange(256)
        path.write_bytes(data)
        try:
            assert len(taken(path, (0, probe(path).duration))[0]) == 10
            read += 1
        except InputError as error:
            assert str(error).startswith(str(path))
    assert read


def test_a_folder_is_listed_without_hidden_and_other_files(tmp_path):
    (tmp_path / "b").mkdir()
    for name in ("a.JPG", "b/c.mp4", "._a.jpg", "notes.txt"):
        (tmp_path / name).touch()
    assert media_files(tmp_path) == [tmp_path / "a.JPG", tmp_path / "b/c.mp4"]


def test_seeking_in_real_clips_agrees_with_playing_them(shared):
    path = shared / "data/clips/3qqEKTPxLNs_1_15.avi"
    with VideoReader(path) as reader:
        played = {time: frame(None) for n, (time, frame) in enumerate(reader.lazy_frames()) if n in (3, 290, 420)}
    assert list(frames_at(path, reversed(played))) == list(reversed(played.values()))
