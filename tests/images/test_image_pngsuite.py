"""Willem van Schaik's PngSuite, against a decoder that shares no PNG code with the product."""

import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

from conformance.images.reading import read_image

SUITE = os.environ.get("REFHALIDE_PNGSUITE")
FILES = sorted(Path(SUITE).glob("*.png")) if SUITE else []
SIGNATURE = b"\x89PNG\r\n\x1a\n"
# The left, top, x step and y step of each pass.
ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]

pytestmark = pytest.mark.skipif(not SUITE, reason="set REFHALIDE_PNGSUITE to a folder that holds PngSuite")


def chunks_of(contents):
    chunks, position = {}, len(SIGNATURE)
    while position < len(contents):
        size, name = struct.unpack_from(">I4s", contents, position)
        chunks[name] = chunks.get(name, b"") + contents[position + 8 : position + 8 + size]
        position += size + 12
    return chunks


def unfiltered(stream, above, step):
    kind, line = next(stream), []
    for index, up in enumerate(above):
        left, corner = (line[index - step], above[index - step]) if index >= step else (0, 0)
        _, _, paeth = min((abs(left + up - corner - near), rank, near) for rank, near in enumerate((left, up, corner)))
        line.append((next(stream) + (0, left, up, (left + up) // 2, paeth)[kind]) % 256)
    return line


def decoded(path):
    """[y, x, c], by the rules of docs/images.md."""
    chunks = chunks_of(path.read_bytes())
    width, height, depth, colour, interlaced = struct.unpack(">IIBB2xB", chunks[b"IHDR"])
    channels = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[colour]
    samples = np.zeros((height, width, channels), int)
    stream = iter(zlib.decompress(chunks[b"IDAT"]))
    for left, top, x_step, y_step in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        part = samples[top::y_step, left::x_step]
        length = part.shape[1] * channels * depth
        line = [0] * -(-length // 8)
        for row in part if part.size else ():
            line = unfiltered(stream, line, max(1, channels * depth // 8))
            bits = "".join(f"{byte:08b}" for byte in line)
            row.flat = [int(bits[start : start + depth], 2) for start in range(0, length, depth)]
    assert next(stream, None) is None
    clear, full = chunks.get(b"tRNS"), 2**depth - 1
    if colour == 3:
        palette = [list(entry) for entry in struct.iter_unpack("3B", chunks[b"PLTE"])]
        if clear:
            palette = [[*entry, clear[index] if index < len(clear) else 255] for index, entry in enumerate(palette)]
        return np.array([[palette[index] for (index,) in row] for row in samples], np.uint8)
    if clear:
        key = list(struct.unpack(f">{channels}H", clear))
        samples = np.array([[[*pixel, 0 if pixel == key else full] for pixel in row] for row in samples.tolist()])
    return samples.astype(np.uint16) if depth == 16 else (samples * 255 // full).astype(np.uint8)


def plainly_encoded(pixels):
    height, width, channels = pixels.shape
    header = struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, (0, 4, 2, 6)[channels - 1])
    rows = b"".join(b"\0" + row.astype(row.dtype.newbyteorder(">")).tobytes() for row in pixels)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    return SIGNATURE + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def test_the_suite_is_whole():
    assert len(FILES) == 161


@pytest.mark.parametrize("name", [path.name for path in FILES])
def test_pixels(name, caplog):
    planes = decoded(Path(SUITE, name)).transpose(2, 0, 1)
    np.testing.assert_array_equal(read_image(Path(SUITE, name)), planes[0] if len(planes) == 1 else planes, strict=True)
    assert not caplog.records


@pytest.mark.parametrize("name", [path.name for path in FILES])
def test_compare_sees_one_lowest_bit(cli, name):
    pixels = decoded(Path(SUITE, name))
    Path("plain.png").write_bytes(plainly_encoded(pixels))
    assert cli("compare", Path(SUITE, name), "plain.png").exit_code == 0
    pixels.flat[zlib.crc32(name.encode()) % pixels.size] ^= 1
    Path("flipped.png").write_bytes(plainly_encoded(pixels))
    assert cli("compare", Path(SUITE, name), "flipped.png").exit_code == 1
