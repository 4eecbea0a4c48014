import struct
import zlib

import av
import numpy as np
import pytest
from PIL import ExifTags, Image

from rgl.core.errors import InputError
from rgl.media import all_frames, probe, read_photo
from tests.numbered_videos import numbered

UPRIGHT = Image.fromarray(numbered(37))
T = Image.Transpose
STORED = {2: T.FLIP_LEFT_RIGHT, 3: T.ROTATE_180, 5: T.TRANSPOSE, 6: T.ROTATE_90, 8: T.ROTATE_270}


def distance(image, other):
    return np.abs(np.asarray(image, float) - np.asarray(other, float)).mean()


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tiff", "a.webp", "a.avif", "a.heic"])
def test_exif_rotation(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    UPRIGHT.transpose(STORED[orientation]).save(tmp_path / name, exif=exif.tobytes())
    info = probe(tmp_path / name)
    assert (info.width, info.height) == UPRIGHT.size
    assert distance(read_photo(tmp_path / name), UPRIGHT) < 6


@pytest.mark.parametrize(
    ("mode", "name"), [("L", "a.jpg"), ("1", "a.png"), ("P", "a.gif"), ("CMYK", "a.jpg"), ("RGBA", "a.png")]
)
def test_colour_modes(tmp_path, mode, name):
    UPRIGHT.convert(mode).save(tmp_path / name)
    photo = read_photo(tmp_path / name)
    assert photo.mode == "RGB"
    assert probe(tmp_path / name).is_photo
    assert distance(photo, UPRIGHT.convert(mode).convert("RGB")) < 3


@pytest.mark.parametrize(("mode", "more"), [("RGBA", {}), ("LA", {}), ("P", {"transparency": 0})])
def test_transparency_lies_over_white(tmp_path, mode, more):
    Image.new(mode, (4, 4)).save(tmp_path / "a.png", **more)
    assert read_photo(tmp_path / "a.png").getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize(
    ("name", "kind", "white"),
    [
        *((name, np.uint16, 2**bits - 1) for name in ("a.png", "a.tif") for bits in (8, 10, 12, 14, 16)),
        ("a.tif", np.int32, 65535),
        ("a.tif", np.float32, 1),
        ("a.tif", np.float32, 255),
    ],
)
def test_deep_grey_is_scaled_not_clipped(tmp_path, name, kind, white):
    Image.fromarray((np.array([[0, 0.2, 0.8]]) * white + 0.5 * (kind != np.float32)).astype(kind)).save(tmp_path / name)
    assert np.asarray(read_photo(tmp_path / name))[0, :, 0].tolist() == [0, 51, 204]


def test_highlights_above_one_do_not_blacken_a_photo(tmp_path):
    Image.fromarray(np.array([[0, 0.3, 1.5]], np.float32)).save(tmp_path / "a.tif")
    assert np.asarray(read_photo(tmp_path / "a.tif"))[0, :, 0].tolist() == [0, 51, 255]


def write_tiff(path, levels, orientation=1):
    """An uncompressed colour TIFF of any type of level, which Pillow cannot write."""
    height, width, channels = levels.shape
    tags = {256: width, 257: height, 258: 8 * levels.itemsize, 259: 1, 262: 2, 273: 160, 274: orientation}
    tags |= {277: channels, 278: height, 279: levels.nbytes, 339: 3 if levels.dtype.kind == "f" else 1}
    table = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    path.write_bytes((b"II*\0" + struct.pack("<IH", 8, len(tags)) + table).ljust(160, b"\0") + levels.tobytes())
    return path


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize(("kind", "white"), [("<f4", 1), ("<f4", 255), ("<u2", 4095), ("<u2", 65535)])
def test_deep_colour_is_read_upright_at_its_brightness(tmp_path, kind, white, orientation):
    stored = UPRIGHT.transpose(STORED[orientation]) if orientation in STORED else UPRIGHT
    path = write_tiff(tmp_path / "a.tif", (np.asarray(stored) / 255 * white).astype(kind), orientation)
    info = probe(path)
    assert (info.width, info.height) == UPRIGHT.size and info.is_photo
    assert distance(read_photo(path), UPRIGHT) == 0


def test_twelve_bits_in_a_colour_png_keep_their_shades_and_transparency(tmp_path):
    levels = np.array([[[4095, 819, 100, 65535], [0, 0, 0, 0]]], np.uint16)
    encoder = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 2, 1, "rgba64be"
    packets = encoder.encode(av.VideoFrame.from_ndarray(levels, format="rgba64be")) + encoder.encode(None)
    (tmp_path / "a.png").write_bytes(bytes(packets[0]))
    assert np.asarray(read_photo(tmp_path / "a.png")).tolist() == [[[255, 51, 6], [255, 255, 255]]]


def test_a_tiff_that_is_not_read_is_refused_for_its_real_cause(tmp_path):
    with pytest.raises(InputError, match=r"a\.tif: is a TIFF with 3 channels of 64-bit floating-point levels"):
        probe(write_tiff(tmp_path / "a.tif", np.ones((4, 4, 3), "<f8")))
    data = write_tiff(tmp_path / "a.tif", np.ones((4, 4, 3), "<f4")).read_bytes()
    for length in (6, 12, 200):
        (tmp_path / "a.tif").write_bytes(data[:length])
        with pytest.raises(InputError, match=r"a\.tif: the photo is cut short"):
            probe(tmp_path / "a.tif")


@pytest.mark.parametrize("brand", [b"heic", b"mif1"])
def test_a_phones_tiled_heic_is_read_whole(tmp_path, brand):
    photo = Image.fromarray(numbered(37, (320, 192)))
    photo.save(tmp_path / "a.heic", tile_size=128)
    (tmp_path / "a.heic").write_bytes((tmp_path / "a.heic").read_bytes().replace(b"ftypheic", b"ftyp" + brand))
    assert probe(tmp_path / "a.heic").is_photo and distance(read_photo(tmp_path / "a.heic"), photo) < 6


def test_one_pixel(tmp_path):
    Image.new("RGB", (1, 1), "red").save(tmp_path / "a.png")
    assert read_photo(tmp_path / "a.png").getpixel((0, 0)) == (255, 0, 0)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.bmp", "a.heic", "a.avif", "a.webp"])
def test_a_truncated_photo_is_refused(tmp_path, name):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)).save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{name}: the photo is cut short"):
        list(all_frames(path))


@pytest.mark.parametrize("side", [13_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    Image.new("L", (1, 1)).save(path := tmp_path / "a.png")
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    for read in (probe, read_photo):
        with pytest.raises(InputError, match="more than 150 million pixels"):
            read(path)
