import struct
from fractions import Fraction

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from rgl.core.errors import InputError
from rgl.data.datasets.annotation import read_videos
from rgl.media import frames_at, open_media, read_photo
from tests.numbered_videos import number_of, write_numbered

YCGCO, PQ, HLG, BT_2020, P3 = 8, 16, 18, 9, 12
RED = (200, 30, 30)
# In BT.2020: mid grey, a red, and an orange that is four times as bright as white.
LIGHT = np.array([[1, 1, 1], [0.35244, 0.04406, 0.01493], [4 * 0.7591, 4 * 0.4369, 4 * 0.0516]])
LIGHT[0] = (128 / 255) ** 2.4


def write_levels(path, levels, size=(64, 48), pix_fmt="yuv444p", **tags):
    """A lossless video of one colour, given as the stored Y, Cb and Cr."""
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", 10)
        stream.width, stream.height, stream.pix_fmt = *size, pix_fmt
        frame = av.VideoFrame(*size, pix_fmt)
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
            setattr(frame, name, value)
        kind = np.dtype("<u2" if "10" in pix_fmt else np.uint8)
        for plane, level in zip(frame.planes, levels, strict=True):
            plane.update(np.full(plane.buffer_size // kind.itemsize, round(level), kind).tobytes())
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


def luma_chroma(rgb, red, blue):
    luma = np.dot(rgb, (red, 1 - red - blue, blue))
    return np.array([luma, (rgb[2] - luma) / (2 - 2 * blue), (rgb[0] - luma) / (2 - 2 * red)])


def signal(light, transfer):
    """BT.2100's signal for light in units of reference white."""
    if transfer == PQ:
        power = (light * 203 / 10_000) ** (2610 / 16384)
        return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    scene = light * 0.203 * np.dot(light * 0.203, (0.2627, 0.678, 0.0593)) ** (-1 / 6)
    return np.where(scene < 1 / 12, np.sqrt(3 * scene), 0.178833 * np.log(abs(12 * scene - 0.284669)) + 0.559911)


def colour_of(source):
    return next(open_media(source).frames_at([0])).getpixel((4, 4))


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize(
    ("size", "tags", "weights"),
    [
        ((1280, 536), {}, (0.2126, 0.0722)),
        ((720, 1280), {}, (0.2126, 0.0722)),
        ((720, 576), {}, (0.299, 0.114)),
        ((1280, 720), {"colorspace": 6}, (0.299, 0.114)),
        ((64, 48), {"colorspace": 1}, (0.2126, 0.0722)),
    ],
)
def test_the_matrix_is_the_tagged_one_or_else_the_one_for_the_size(tmp_path, size, tags, weights, full_range):
    scale, offset = ((255, 255, 255), (0, 128, 128)) if full_range else ((219, 224, 224), (16, 128, 128))
    levels = luma_chroma(np.array(RED) / 255, *weights) * scale + offset
    path = write_levels(tmp_path / "a.mkv", levels, size, color_range=2 * full_range, **tags)
    assert colour_of(path) == pytest.approx(RED, abs=2)


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_hdr_video_has_its_ordinary_colours_and_highlights_keep_their_hue(tmp_path, transfer):
    def shown(light):
        levels = luma_chroma(signal(light, transfer), 0.2627, 0.0593) * (876, 896, 896) + (64, 512, 512)
        tags = {"colorspace": BT_2020, "color_primaries": BT_2020, "color_trc": transfer}
        return colour_of(write_levels(tmp_path / "a.mkv", levels, pix_fmt="yuv444p10le", **tags))

    grey, red, orange = map(shown, LIGHT)
    assert grey == pytest.approx((128,) * 3, abs=3) and red == pytest.approx(RED, abs=9)
    assert orange[:2] == pytest.approx((253, 173), abs=5) and orange[2] < 40


def write_tagged_photo(path, colour, transfer, primaries):
    image = Image.new("RGB", (64, 64), tuple(colour))
    if path.suffix == ".png":
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"cICP", bytes([primaries, transfer, 0, 1]))
        image.save(path, pnginfo=chunks)
    elif path.suffix == ".heic":
        tags = {"color_primaries": primaries, "transfer_characteristics": transfer}
        pillow_heif.from_pillow(image).save(path, quality=-1, chroma=444, matrix_coefficients=0, **tags)
    else:
        image.save(path, quality=100, subsampling="4:4:4")
        data = path.read_bytes()
        place = data.index(b"nclx") + 4
        path.write_bytes(data[:place] + struct.pack(">HH", primaries, transfer) + data[place + 4 :])
    return path


@pytest.mark.parametrize("name", ["a.png", "a.heic", "a.avif"])
@pytest.mark.parametrize(
    ("colour", "transfer", "primaries", "shown"),
    [
        ((110, 110, 110), PQ, BT_2020, (128, 128, 128)),  # 45 nits, or 0.22 of white.
        ((121, 121, 121), HLG, BT_2020, (128, 128, 128)),
        ((184, 100, 60), 13, P3, (197, 94, 47)),
        (RED, 13, 1, RED),
    ],
)
def test_a_photos_colour_tags_are_applied(tmp_path, name, colour, transfer, primaries, shown):
    assert colour_of(write_tagged_photo(tmp_path / name, colour, transfer, primaries)) == pytest.approx(shown, abs=4)


def srgb_profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def profile_of(space, kind, tags):
    """An ICC profile with these tags."""
    table, data, start = b"", b"", 132 + 12 * len(tags)
    for name, value in tags.items():
        table += struct.pack(">4sII", name, start + len(data), len(value))
        data += value + bytes(-len(value) % 4)
    header = struct.pack(
        ">I4xI4s8s12x4s28x3i", start + len(data), 0x02100000, kind, space, b"acsp", 63190, 65536, 54061
    )
    return header.ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + data


def display_p3():
    columns = {b"rXYZ": (0.5151, 0.2412, -0.001), b"gXYZ": (0.292, 0.6922, 0.0419), b"bXYZ": (0.1571, 0.0666, 0.7841)}
    tags = {name: struct.pack(">4s4x3i", b"XYZ ", *(round(65536 * v) for v in xyz)) for name, xyz in columns.items()}
    curves = dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), struct.pack(">4s4xIH", b"curv", 1, 563))
    return profile_of(b"RGB XYZ ", b"mntr", tags | curves)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.heic", "a.webp", "a.avif", "a.tif"])
def test_a_phones_display_p3_profile_is_applied(tmp_path, name):
    Image.new("RGB", (64, 64), (184, 100, 60)).save(
        tmp_path / name, icc_profile=display_p3(), quality=100 if name != "a.tif" else None
    )
    assert colour_of(tmp_path / name) == pytest.approx((198, 94, 44), abs=4)
    assert colour_of(Image.open(tmp_path / name)) == colour_of(tmp_path / name)


def test_a_printers_cmyk_profile_is_applied(tmp_path):
    """The cyan ink of this press prints a grey of lightness 50, and the others print black."""
    corners = [255, 128, 128, *[0, 128, 128] * 7, 128, 128, 128, *[0, 128, 128] * 7]
    ramp, identity = bytes(range(256)), (65536 * np.eye(3)).astype(">i4").tobytes()
    inks = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + identity + ramp * 4 + bytes(corners) + ramp * 3
    profile = profile_of(b"CMYKLab ", b"prtr", {b"A2B0": inks})
    Image.new("CMYK", (8, 8), (255, 0, 0, 0)).save(tmp_path / "a.jpg", icc_profile=profile)
    assert colour_of(tmp_path / "a.jpg") == pytest.approx((119,) * 3, abs=2)


@pytest.mark.parametrize("profile", [srgb_profile(), b"damaged"], ids=["sRGB", "damaged"])
def test_a_profile_that_changes_nothing_leaves_the_pixels_exact(tmp_path, profile):
    pixels = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png", icc_profile=profile)
    assert (np.asarray(read_photo(tmp_path / "a.png")) == pixels).all()


def test_a_dark_sixteen_bit_photo_with_a_profile_stays_dark(tmp_path):
    curve = struct.pack(">4s4xIH", b"curv", 1, 563)
    profile = profile_of(b"GRAYXYZ ", b"mntr", {b"kTRC": curve})
    Image.fromarray(np.full((8, 8), 60 * 257, np.uint16)).save(tmp_path / "a.png", icc_profile=profile)
    assert colour_of(tmp_path / "a.png") == pytest.approx((60,) * 3, abs=4)


def test_a_videos_transparency_lies_over_white(tmp_path):
    assert colour_of(write_levels(tmp_path / "a.mkv", (16, 128, 128, 0), pix_fmt="yuva444p")) == (255, 255, 255)


@pytest.mark.parametrize(("flags", "combed"), [("+ildct+ilme", False), ("0", True)])
def test_interlaced_fields_are_not_combed_together(tmp_path, flags, combed):
    pixels = np.zeros((96, 160, 3), np.uint8)
    pixels[::2] = 255
    with av.open(path := tmp_path / "a.mpg", "w") as container:
        stream = container.add_stream("mpeg2video", Fraction(25), options={"flags": flags})
        stream.width, stream.height = 160, 96
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    [image] = frames_at(path, [0.05])
    assert image.size == (160, 96) and (np.asarray(image).std() > 60) == combed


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
