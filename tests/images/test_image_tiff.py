"""Most files here are laid out by `tiff`, or by Pillow's libtiff, so that tifffile is not checked against itself."""

import contextlib
import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from conformance.images.reading import read_image
from conformance.images.writing import write_image
from refhalide.support.errors import UsageError

WIDTH, HEIGHT, DEPTH, COMPRESSION, COLOUR, OFFSETS, CHANNELS, ROWS, SIZES = 256, 257, 258, 259, 262, 273, 277, 278, 279
PLANAR, PREDICTOR, PALETTE, EXTRA, FORMAT = 284, 317, 320, 338, 339
TYPES = ["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]


def noise(shape, dtype):
    """Every bit is random, so floats include NaNs."""
    return np.frombuffer(np.random.default_rng(1).bytes(np.prod(shape) * np.dtype(dtype).itemsize), dtype).reshape(
        shape
    )


def same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def tiff(strips, tags, order="<"):
    """The header, the strips, the tags' long values and the directory, in that order. A tag of None is left out."""
    sizes = [len(strip) for strip in strips]
    tags = {OFFSETS: [8 + sum(sizes[:index]) for index in range(len(sizes))], SIZES: sizes, COLOUR: [1]} | tags
    body, entries = b"".join(strips), []
    for tag, values in sorted(tags.items()):
        if values is not None:
            kind, code = (4, "I") if tag in (WIDTH, HEIGHT, OFFSETS, SIZES) else (3, "H")
            packed = struct.pack(f"{order}{len(values)}{code}", *values)
            if len(packed) > 4:
                body, packed = body + packed, struct.pack(f"{order}I", 8 + len(body))
            entries.append(struct.pack(f"{order}HHI4s", tag, kind, len(values), packed))
    header = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(body))
    return header + body + struct.pack(f"{order}H", len(entries)) + b"".join(entries) + bytes(4)


def row(data, width=2, depth=8, tags=None):
    return tiff([data], {WIDTH: [width], HEIGHT: [1], DEPTH: [depth]} | (tags or {}))


def describing(planes):
    channels, height, width = planes.shape
    return {
        WIDTH: [width],
        HEIGHT: [height],
        CHANNELS: [channels],
        DEPTH: [8 * planes.itemsize] * channels,
        FORMAT: ["uif".index(planes.dtype.kind) + 1] * channels,
        COLOUR: [2 if channels > 2 else 1],
        EXTRA: {2: [2], 4: [2], 5: [2, 0]}.get(channels),
    }


def by_pillow(picture, **options):
    picture.save(file := io.BytesIO(), "TIFF", **options)
    return file.getvalue()


def by_tifffile(array, **options):
    tifffile.imwrite(file := io.BytesIO(), array, **options)
    return file.getvalue()


def squeezed_by_libtiff(data, compression):
    contents = by_pillow(Image.frombytes("L", (len(data), 1), data), compression=compression)
    tags = Image.open(io.BytesIO(contents)).tag_v2
    return contents[tags[OFFSETS][0] :][: tags[SIZES][0]]


@pytest.fixture
def read(tmp_path):
    def read(contents):
        (tmp_path / "a").write_bytes(contents)
        return read_image(tmp_path / "a")

    return read


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("planar", [False, True])
def test_every_type_and_layout(read, dtype, order, planar):
    for channels in range(1, 6):
        planes = noise((channels, 3, 4), dtype)
        stored = planes.astype(planes.dtype.newbyteorder(order))
        rows = stored.reshape(-1, 4) if planar else stored.transpose(1, 2, 0)
        tags = describing(planes) | {PLANAR: [1 + planar], ROWS: [1]}
        same_bits(read(tiff([each.tobytes() for each in rows], tags, order)), planes.squeeze())


@pytest.mark.parametrize(("code", "name"), [(5, "tiff_lzw"), (8, "tiff_adobe_deflate"), (32773, "packbits")])
@pytest.mark.parametrize(("dtype", "predictor"), [("uint8", 2), ("uint16", 1), ("uint16", 2), ("float32", 1)])
@pytest.mark.parametrize("order", "<>")
def test_compressed_colour(read, code, name, dtype, predictor, order):
    planes = noise((3, 20, 30), dtype)
    pixels = planes.transpose(1, 2, 0)
    if predictor == 2:
        pixels = np.diff(pixels, axis=1, prepend=np.zeros_like(pixels[:, :1]))
    strip = squeezed_by_libtiff(pixels.astype(pixels.dtype.newbyteorder(order)).tobytes(), name)
    same_bits(read(tiff([strip], describing(planes) | {COMPRESSION: [code], PREDICTOR: [predictor]}, order)), planes)


def test_the_float_predictor(read):
    pixels = noise((5, 7), "float32")
    same_bits(read(by_pillow(Image.fromarray(pixels), compression="tiff_lzw", tiffinfo={PREDICTOR: 3})), pixels)


@pytest.mark.parametrize("compression", ["raw", "tiff_ccitt", "group3", "group4"])
def test_black_and_white(read, compression):
    white = noise((9, 13), "uint8") > 99
    same_bits(read(by_pillow(Image.fromarray(white), compression=compression)), white * np.uint8(255))


@pytest.mark.parametrize("mode", ["L", "RGB", "YCbCr"])
def test_jpeg_inside(read, mode):
    contents = by_pillow(Image.new("RGB", (16, 16), (200, 90, 30)).convert(mode), compression="jpeg", quality=100)
    expected = np.full((16, 16), 116) if mode == "L" else np.tile([[[200]], [[90]], [[30]]], (1, 16, 16))
    np.testing.assert_allclose(read(contents), expected, atol=3)


@pytest.mark.parametrize(
    "options", [{"tile": (16, 16)}, {"bigtiff": True}, {"compression": "zstd"}, {"compression": "lzma"}]
)
def test_tiles_and_newer_kinds(read, options):
    planes = noise((3, 20, 37), "uint16")
    same_bits(read(by_tifffile(planes, photometric="rgb", planarconfig="separate", **options)), planes)


@pytest.mark.parametrize(
    ("contents", "dtype", "expected"),
    [
        (row(b"\x40", depth=1), "uint8", [[0, 255]]),
        (row(b"\x60", depth=2), "uint8", [[85, 170]]),
        (row(b"\x3f", depth=4), "uint8", [[51, 255]]),
        (row(b"\x00\x1f\xfe", depth=12), "uint16", [[1, 4094]]),
        (row(b"\x40", depth=1, tags={COLOUR: [0]}), "uint8", [[255, 0]]),
        (row(b"\x3f", depth=4, tags={COLOUR: [0]}), "uint8", [[204, 0]]),
        (row(b"\1\xff", tags={COLOUR: [0]}), "uint8", [[254, 0]]),
        (row(b"\1\0\0\1", depth=16, tags={COLOUR: [0]}), "uint16", [[65534, 65279]]),
        (row(b"\1\2", 1, tags={COLOUR: [0], CHANNELS: [2], DEPTH: [8, 8], EXTRA: [2]}), "uint8", [[[254]], [[2]]]),
    ],
)
def test_depths_and_min_is_white(read, contents, dtype, expected):
    same_bits(read(contents), np.array(expected, dtype))


@pytest.mark.parametrize(("scale", "dtype", "kept"), [(257, "uint8", 1), (256, "uint8", 1), (300, "uint16", 300)])
def test_a_palette_keeps_the_bits_that_it_has(read, scale, dtype, kept):
    contents = row(b"\x80", depth=1, tags={COLOUR: [3], PALETTE: [scale * value for value in range(1, 7)]})
    same_bits(read(contents), np.array([[[2, 1]], [[4, 3]], [[6, 5]]], dtype) * kept)


def test_a_palette_from_pillow(read):
    picture = Image.fromarray(noise((5, 7, 3), "uint8")).quantize(20)
    same_bits(read(by_pillow(picture)), np.asarray(picture.convert("RGB")).transpose(2, 0, 1))


def with_second_page(subfiletype=0, **first):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(noise((8, 8), "uint8"), metadata=None, **first)
        writer.write(noise((2, 2), "uint8"), metadata=None, subfiletype=subfiletype)
    return file.getvalue()


@pytest.mark.parametrize("first", [{}, {"subifds": 1}])
def test_a_thumbnail_is_no_page(read, first):
    same_bits(read(with_second_page(subfiletype=1, **first)), noise((8, 8), "uint8"))


GREY, STACK = Image.new("L", (2, 2)), noise((5, 16, 16), "uint8")
REFUSED = {
    "pages": (lambda: by_pillow(GREY, save_all=True, append_images=[GREY]), "several pages"),
    "a page below": (lambda: with_second_page(subifds=1), "several pages"),
    "a stack behind a page": (lambda: by_tifffile(STACK, truncate=True), "several pages"),
    "an ImageJ stack": (lambda: by_tifffile(STACK, imagej=True, truncate=True), "several pages"),
    "a volume": (lambda: by_tifffile(STACK, volumetric=True, tile=(16, 16)), "several pages"),
    "a lost page": (lambda: row(b"ab")[:-4] + struct.pack("<I", 9999), "cut short"),
    "a preview": (lambda: row(b"ab", tags={254: [1]}), "preview"),
    "cmyk": (lambda: by_pillow(GREY.convert("CMYK")), "CMYK"),
    "lab": (lambda: by_pillow(Image.new("LAB", (2, 2))), "CIELAB"),
    "ycbcr": (lambda: by_pillow(GREY.convert("YCbCr")), "YCBCR"),
    "no colour space": (lambda: row(b"ab", tags={COLOUR: None}), "grey or colour"),
    "old jpeg": (lambda: row(b"ab", tags={COMPRESSION: [6]}), "compression, OJPEG"),
    "complex": (lambda: by_tifffile(np.zeros((2, 2), np.complex64)), "no type in Halide"),
    "565": (lambda: row(b"abcd", tags={COLOUR: [2], CHANNELS: [3], DEPTH: [5, 6, 5]}), "no type in Halide"),
    "24 bits": (lambda: row(b"abcdef", depth=24), "have 24 bits"),
    "white floats": (lambda: row(bytes(8), depth=32, tags={COLOUR: [0], FORMAT: [3]}), "min-is-white"),
    "palette and alpha": (lambda: by_pillow(Image.new("PA", (2, 2))), "palette with alpha"),
    "no palette": (lambda: row(b"ab", tags={COLOUR: [3]}), "palette is missing"),
    "huge": (lambda: row(b"ab", 20_000, tags={HEIGHT: [20_000]}), "20000x20000 it is past the limit"),
    "deep": (lambda: row(b"ab", 20_000, tags={CHANNELS: [20_000]}), "20000x1x20000 it is past the limit"),
    "an empty strip": (lambda: tiff([b"a", b""], {WIDTH: [1], HEIGHT: [2], DEPTH: [8], ROWS: [1]}), "1 of its 2"),
    "a lost strip": (lambda: row(b"ab", tags={HEIGHT: [2], ROWS: [1]}), "cut short"),
    "a short strip": (lambda: row(b"a"), "too few samples"),
    "short padded rows": (lambda: row(b"a", 1, 1, {HEIGHT: [2]}), "cut short"),
    "short deflate": (lambda: row(zlib.compress(b"a"), tags={COMPRESSION: [8]}), "cut short"),
    "short lzw": (lambda: row(squeezed_by_libtiff(b"a", "tiff_lzw"), tags={COMPRESSION: [5]}), "cut short"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_would_be_misread_is_refused(read, name, caplog):
    make, message = REFUSED[name]
    with pytest.raises(UsageError, match=message):
        read(make())
    assert not caplog.records


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_cut_never_changes_the_pixels(read, compression):
    pixels = noise((4, 5, 3), "uint8")
    whole = by_pillow(Image.fromarray(pixels), compression=compression, tiffinfo={274: 3, ROWS: 2})
    for length in range(len(whole)):
        with contextlib.suppress(UsageError):
            same_bits(read(whole[:length]), pixels[::-1, ::-1].transpose(2, 0, 1))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(1, 5, 3), (1, 1, 1), (2, 5, 1), (3, 5, 7), (4, 1, 3)])
def test_writing(tmp_path, dtype, shape):
    planes = noise(shape, dtype)
    write_image(tmp_path / "a.tif", planes)
    contents = (tmp_path / "a.tif").read_bytes()
    tags = Image.Exif()
    tags.load(contents)
    defaults = {FORMAT: [1] * len(planes), EXTRA: None}
    for tag, values in describing(planes).items():
        assert (np.ravel(tags[tag]).tolist() if tag in tags else defaults[tag]) == values
    assert contents[tags[OFFSETS] :][: tags[SIZES]] == planes.transpose(1, 2, 0).tobytes()
    same_bits(read_image(tmp_path / "a.tif"), planes[0] if len(planes) == 1 else planes)
