import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from rgl.core.errors import InputError
from rgl.data.media import probe, read_photo
from tests.numbered_videos import numbered

UPRIGHT = Image.fromarray(numbered(37))
T = Image.Transpose
STORED = {2: T.FLIP_LEFT_RIGHT, 3: T.ROTATE_180, 5: T.TRANSPOSE, 6: T.ROTATE_90, 8: T.ROTATE_270}


def distance(image, other):
    return np.abs(np.asarray(image, float) - np.asarray(other, float)).mean()


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tiff", "a.webp"])
def test_exif_rotation(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    UPRIGHT.transpose(STORED[orientation]).save(tmp_path / name, exif=exif)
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
    ("name", "kind", "white"), [("a.png", np.uint16, 65535), ("a.tif", np.int32, 65535), ("a.tif", np.float32, 1)]
)
def test_deep_grey_is_scaled_not_clipped(tmp_path, name, kind, white):
    Image.fromarray((np.array([[0, 0.2, 0.8]]) * white).astype(kind)).save(tmp_path / name)
    assert np.asarray(read_photo(tmp_path / name))[0, :, 0].tolist() == [0, 51, 204]


def test_one_pixel(tmp_path):
    Image.new("RGB", (1, 1), "red").save(tmp_path / "a.png")
    assert read_photo(tmp_path / "a.png").getpixel((0, 0)) == (255, 0, 0)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.bmp"])
def test_a_truncated_photo_is_refused(tmp_path, name):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)).save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{name}: the photo is cut short"):
        read_photo(path)


@pytest.mark.parametrize("side", [13_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    Image.new("L", (1, 1)).save(path := tmp_path / "a.png")
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    for read in (probe, read_photo):
        with pytest.raises(InputError, match="more than 150 million pixels"):
            read(path)
