import io
import logging
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
import png
import pytest
from PIL import Image, ImageOps

from conformance.images import reading
from conformance.images.reading import read_image
from conformance.images.writing import write_image
from refhalide.gallery import PHOTOGRAPH
from refhalide.support.errors import UsageError

ROW = zlib.compress(b"\0\0\1")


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


def png_of(colour_type, *chunks, size=(2, 1)):
    header = (b"IHDR", struct.pack(">IIBB3x", *size, 8, colour_type))
    png.write_chunks(file := io.BytesIO(), [header, *chunks, (b"IEND",)])
    return file.getvalue()


def grey_png(width, height, rows):
    return png_of(0, (b"IDAT", zlib.compress(rows)), size=(width, height))


def jpeg_claiming(depth, side):
    Image.new("L", (8, 8)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue().replace(struct.pack(">BHHB", 8, 8, 8, 1), struct.pack(">BHHB", depth, side, side, 1))


def two_frames(path):
    Image.new("L", (2, 2)).save(path, "PNG", save_all=True, append_images=[Image.new("L", (2, 2), 9)])


def two_arrays(path):
    with path.open("wb") as file:
        np.save(file, np.zeros(2))
        np.save(file, np.ones(2))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "directory"),
        (lambda path: path.touch(), "empty"),
        (lambda path: Image.new("L", (2, 2)).save(path, "GIF"), "not a PNG, JPEG, TIFF, BMP"),
        (lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer"),
        (lambda path: zipfile.ZipFile(path, "w").writestr("a.npy", ""), "zip archive"),
        (lambda path: path.write_bytes(PHOTOGRAPH.read_bytes().replace(b"\r\n", b"\n")), "copied as text"),
        (lambda path: path.write_bytes(grey_png(2, 3, b"\0ab\0cd")), "cut short"),
        (lambda path: path.write_bytes(grey_png(2, 1, b"\0ab\0cd")), "damaged"),
        (lambda path: path.write_bytes(png_of(3, (b"PLTE", b"abc"), (b"IDAT", ROW))), "index 1.*has 1 colours"),
        (lambda path: path.write_bytes(grey_png(1_000_001, 1, b"")), "1,000,000 pixels a side"),
        (lambda path: path.write_bytes(jpeg_claiming(12, 8)), "not 8 bits"),
        (lambda path: path.write_bytes(jpeg_claiming(8, 60_000)), "60000x60000 it is past the limit"),
        (lambda path: np.save(path, np.zeros(2, complex)), "complex128"),
        (lambda path: np.save(path, np.array(["a"])), "no type of Halide's"),
        (two_arrays, "more bytes follow"),
        (lambda path: path.write_bytes(PHOTOGRAPH.read_bytes()[:5000]), "cut short"),
        (lambda path: path.write_bytes(flipped(PHOTOGRAPH.read_bytes(), 9000)), "damaged"),
        (lambda path: path.write_bytes(resized(PHOTOGRAPH.read_bytes(), 10_001)), "limit of 100,000,000"),
        (lambda path: path.write_bytes(resized(PHOTOGRAPH.read_bytes(), 10**6)), "limit of 100,000,000"),
        (lambda path: Image.new("CMYK", (2, 2)).save(path, "JPEG"), "CMYK"),
        (two_frames, "animation"),
        (lambda path: np.save(path, np.array([{}])), "Python objects"),
        (lambda path: np.save(path, np.zeros((0, 3))), "no pixels"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, make, message):
    make(tmp_path / "bad.npy")
    with pytest.raises(UsageError, match=f"bad.npy: .*{message}"):
        read_image(tmp_path / "bad.npy")


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (png_of(0, (b"IDAT", ROW)) + b"trailing bytes", [[0, 1]]),
        (png_of(0, (b"iCCP", b"broken"), (b"gAMA", b"\0"), (b"ABCD", b""), (b"IDAT", ROW)), [[0, 1]]),
        (png_of(0, (b"IDAT", ROW[:4]), (b"tEXt", b"a\0b"), (b"IDAT", ROW[4:])), [[0, 1]]),
        (png_of(0, (b"IDAT", ROW), (b"tRNS", b"\0\1")), [[[0, 1]], [[255, 0]]]),
        (
            png_of(3, (b"tRNS", b"\7"), (b"IDAT", ROW), (b"PLTE", b"\1\2\3\4\5\6")),
            [[[1, 4]], [[2, 5]], [[3, 6]], [[7, 255]]],
        ),
    ],
    ids=["trailing bytes", "bad metadata", "interrupted samples", "late transparency", "late palette"],
)
def test_an_untidy_png_is_read_quietly(tmp_path, caplog, contents, expected):
    (tmp_path / "a.png").write_bytes(contents)
    same(read_image(tmp_path / "a.png"), np.array(expected, np.uint8))
    assert not caplog.records


@pytest.mark.parametrize("how", ["level", "disabled", "everywhere"])
def test_damage_is_found_though_logging_is_silenced(tmp_path, monkeypatch, request, caplog, how):
    logger = logging.getLogger("imagecodecs")
    if how == "level":
        caplog.set_level(logging.CRITICAL)
    elif how == "disabled":
        monkeypatch.setattr(logger, "disabled", True)
    else:
        logging.disable()
        request.addfinalizer(lambda: logging.disable(logging.NOTSET))
    (tmp_path / "long.png").write_bytes(grey_png(2, 1, b"\0ab\0cd"))
    with pytest.raises(UsageError, match="damaged"):
        read_image(tmp_path / "long.png")
    assert not logger.isEnabledFor(logging.WARNING)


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
        ("a.jpg", (1, 65_501), "uint8"),
        ("a.png", (1, 1_000_001), "uint8"),
        ("a.png", (0, 2), "uint8"),
        ("a.png", (), "uint8"),
        ("a.tif", (2, 2), "bool"),
        ("a.tif", (5, 2, 2), "uint8"),
        ("a.tif", (2, 2, 2, 2), "uint8"),
        ("a.pgm", (3, 2, 2), "uint8"),
        ("a.pgm", (2, 2), "uint32"),
        ("a.ppm", (2, 2), "uint8"),
        ("a.ppm", (4, 2, 2), "uint8"),
        ("a.npy", (2,), "object"),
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


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF"])
def test_orientation_has_one_rule(tmp_path, kind, mode, orientation):
    picture = Image.fromarray(noise((5, 7, 3), np.uint8)).convert(mode)
    picture.save(tmp_path / "plain", kind)
    with Image.open(tmp_path / "plain") as plain:
        stored = Image.fromarray(np.asarray(plain))
    stored.getexif()[0x0112] = orientation
    picture.save(tmp_path / "turned", kind, exif=stored.getexif())
    expected = np.atleast_3d(ImageOps.exif_transpose(stored)).transpose(2, 0, 1).squeeze()
    same(read_image(tmp_path / "turned"), expected)


def test_an_unreadable_exif_block_turns_nothing(tmp_path):
    pixels = noise((5, 7), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=b"nonsense")
    same(read_image(tmp_path / "a.png"), pixels)


@pytest.mark.parametrize("name", ["PNG", "JPEG", "TIF", "TIFF", "PPM", "NPY"])
def test_a_file_cut_anywhere_is_an_error(tmp_path, name, capfd):
    path = tmp_path / f"été à Köln.{name}"
    write_image(path, noise((3, 2, 3), np.uint8))
    whole = path.read_bytes()
    assert read_image(path).shape == (3, 2, 3)
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(UsageError, match=r"Cannot read .*Köln"):
            read_image(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.ppm", "a.npy"])
@pytest.mark.parametrize("shape", [(3, 1, 1), (3, 1, 4), (3, 4, 3)])
def test_any_layout_in_memory_is_written(tmp_path, name, shape):
    planes = noise(shape, np.uint16)
    write_image(tmp_path / name, np.asfortranarray(planes.astype(">u2"))[:, ::-1])
    same(read_image(tmp_path / name), planes[:, ::-1])


def test_no_decoder_is_loaded_before_a_file_needs_it():
    code = (
        "import sys, conformance.scripts.halide_io; print({'PIL', 'png', 'tifffile', 'imagecodecs'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


class TestBinding:
    @pytest.fixture
    def copy(self, cli, spec):
        def run(type_, array, name):
            write_image(Path(name), array)
            source = spec(f'src = hl.ImageParam(hl.{type_}, 2, "src")\nf[x, y] = src[x, y]')
            return cli("run", source, "--input", f"src={name}", "-o", "out.npy")

        return run

    @pytest.mark.parametrize(
        ("type_", "array", "name"),
        [
            ("Float(32)", np.array([[0.1, -np.inf]], np.float32), "é b.TIF"),
            ("BFloat(16)", np.array([[1.5, -256]], np.float32), "a.npy"),
            ("UInt(16)", np.array([[1, 65534]], np.uint16), "a.pgm"),
        ],
    )
    def test_values_arrive_unchanged(self, copy, type_, array, name):
        assert copy(type_, array, name).exit_code == 0
        same(np.load("out.npy"), array)

    @pytest.mark.parametrize(
        ("type_", "array", "name", "message"),
        [
            ("Float(32)", np.ones((2, 2), np.uint8), "a.png", "is float32, and a.png holds uint8"),
            ("BFloat(16)", np.full((2, 2), 257, np.float32), "a.npy", "low 16 bits"),
            ("BFloat(16)", np.ones((2, 2), np.uint8), "a.npy", "float32"),
            ("UInt(8)", np.ones((3, 2, 2), np.uint8), "a.ppm", "Give a grey image,"),
            ("UInt(8)", np.ones((2, 2, 2), np.uint8), "a.png", "without alpha"),
        ],
    )
    def test_nothing_is_converted(self, copy, type_, array, name, message):
        result = copy(type_, array, name)
        assert result.exit_code == 2
        assert message in result.output
