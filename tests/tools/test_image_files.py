import struct
import zlib

import numpy as np
import png
import pytest
from PIL import Image

from conformance.errors import UsageError
from conformance.images import reading
from conformance.images.reading import read_image
from conformance.images.writing import write_image
from refhalide.gallery import PHOTOGRAPH


def noise(shape, dtype):
    return np.random.default_rng(1).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)
    assert actual.flags.c_contiguous


def encoded(folder, rows, width, **options):
    with (folder / "a.png").open("wb") as file:
        png.Writer(width, len(rows), **options).write(file, rows)
    return folder / "a.png"


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
class TestPng:
    @pytest.mark.parametrize("interlace", [False, True])
    def test_reading(self, tmp_path, dtype, channels, interlace):
        pixels = noise((5, 7, channels), dtype)
        options = {"greyscale": channels < 3, "alpha": channels in (2, 4), "bitdepth": 8 * pixels.itemsize}
        path = encoded(tmp_path, pixels.reshape(5, -1).tolist(), 7, interlace=interlace, **options)
        same(read_image(path), pixels.transpose(2, 0, 1).squeeze())

    def test_writing(self, tmp_path, dtype, channels):
        planes = noise((channels, 5, 7), dtype)
        write_image(tmp_path / "é b.PNG", planes.squeeze())
        *_, rows, info = png.Reader(bytes=(tmp_path / "é b.PNG").read_bytes()).read()
        assert info["bitdepth"] == 8 * planes.itemsize
        assert [list(row) for row in rows] == planes.transpose(1, 2, 0).reshape(5, -1).tolist()


@pytest.mark.parametrize(
    ("options", "row", "expected"),
    [
        ({"bitdepth": 1}, [0, 1], [[0, 255]]),
        ({"bitdepth": 2}, [1, 2], [[85, 170]]),
        ({"bitdepth": 4, "transparent": 3}, [3, 4], [[[51, 68]], [[0, 255]]]),
        ({"transparent": 0}, [0, 9], [[[0, 9]], [[0, 255]]]),
        ({"palette": [(1, 2, 3), (4, 5, 6)]}, [1, 0], [[[4, 1]], [[5, 2]], [[6, 3]]]),
        ({"palette": [(1, 2, 3, 7), (4, 5, 6)]}, [1, 0], [[[4, 1]], [[5, 2]], [[6, 3]], [[255, 7]]]),
    ],
)
def test_low_depths_palettes_and_transparency(tmp_path, options, row, expected):
    same(read_image(encoded(tmp_path, [row], 2, **options)), np.array(expected, np.uint8))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float64"])
@pytest.mark.parametrize("shape", [(), (3,), (2, 3, 4, 5)])
def test_npy_holds_every_type_and_rank(tmp_path, dtype, shape):
    array = np.asarray(noise(shape, np.uint8) % 3, dtype)
    write_image(tmp_path / "a.NPY", array)
    same(np.load(tmp_path / "a.NPY"), array)
    same(read_image(tmp_path / "a.NPY"), array)


def test_npy_arrives_dense_and_in_native_order(tmp_path):
    array = noise((3, 4), np.uint16)
    np.save(tmp_path / "a.npy", np.asfortranarray(array.astype(">u2")))
    same(read_image(tmp_path / "a.npy"), array)


def test_jpeg_is_planar_and_upright_whatever_its_name(tmp_path):
    pixels = np.zeros((16, 32, 3), np.uint8)
    pixels[:, :16, 0] = 255
    turn_clockwise = Image.Exif()
    turn_clockwise[0x0112] = 6
    Image.fromarray(pixels).save(tmp_path / "a.png", "JPEG", exif=turn_clockwise, subsampling=0)
    np.testing.assert_allclose(read_image(tmp_path / "a.png"), np.rot90(pixels, -1).transpose(2, 0, 1), atol=3)


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


def resized(data, side):
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "directory"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("P2 1 1 255 0"), "not a PNG, JPEG or .npy"),
        (lambda path: path.write_bytes(PHOTOGRAPH.read_bytes()[:5000]), "cut short"),
        (lambda path: path.write_bytes(flipped(PHOTOGRAPH.read_bytes(), 9000)), "damaged"),
        (lambda path: path.write_bytes(resized(PHOTOGRAPH.read_bytes(), 10_001)), "limit of 100,000,000"),
        (lambda path: path.write_bytes(resized(PHOTOGRAPH.read_bytes(), 10**6)), "limit of 100,000,000"),
        (lambda path: Image.new("CMYK", (2, 2)).save(path, "JPEG"), "CMYK"),
        (lambda path: Image.new("L", (2, 2)).save(path, "PNG", append_images=[Image.new("L", (2, 2), 9)]), "animation"),
        (lambda path: np.save(path, np.array([{}])), "Python objects"),
        (lambda path: np.save(path, np.zeros((0, 3))), "no pixels"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, make, message):
    make(tmp_path / "bad.npy")
    with pytest.raises(UsageError, match=f"bad.npy: .*{message}"):
        read_image(tmp_path / "bad.npy")


def test_the_pixel_limit_holds_for_npy(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_PIXELS", 11)
    np.save(tmp_path / "a.npy", np.zeros((3, 4)))
    with pytest.raises(UsageError, match="4x3 it is past the limit"):
        read_image(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    [
        ("a.png", (2, 2), "float32"),
        ("a.png", (2, 2), "int16"),
        ("a.png", (5, 2, 2), "uint8"),
        ("a.png", (2,), "uint8"),
        ("a.jpg", (2, 2), "uint16"),
        ("a.jpg", (4, 2, 2), "uint8"),
        ("a.gif", (2, 2), "uint8"),
        ("absent/a.png", (2, 2), "uint8"),
    ],
)
def test_writing_never_narrows(tmp_path, name, shape, dtype):
    with pytest.raises(UsageError, match="Cannot write"):
        write_image(tmp_path / name, np.zeros(shape, dtype))
    assert not list(tmp_path.iterdir())


def test_an_interrupted_write_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupted(file, *_, **__):
        file.write(b"half")
        raise KeyboardInterrupt

    (tmp_path / "a.npy").write_bytes(b"old")
    monkeypatch.setattr(np, "save", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_image(tmp_path / "a.npy", np.zeros(3))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
