"""Willem van Schaik's PngSuite, against pypng, which shares no PNG code with the product."""

import os
import zlib
from pathlib import Path

import numpy as np
import png
import pytest

from conformance.images.reading import read_image

SUITE = os.environ.get("REFHALIDE_PNGSUITE")
FILES = sorted(Path(SUITE).glob("*.png")) if SUITE else []

pytestmark = pytest.mark.skipif(not SUITE, reason="set REFHALIDE_PNGSUITE to a folder that holds PngSuite")


def decoded(path):
    """[y, x, c], by the rules of docs/reference/images.md."""
    width, height, rows, info = png.Reader(bytes=path.read_bytes()).read()
    samples = np.array(list(rows), int).reshape(height, width, info["planes"])
    if info["planes"] == 1 and not info["greyscale"]:
        return np.array(info["palette"], np.uint8)[samples[..., 0]]
    full = 2 ** info["bitdepth"] - 1
    if "transparent" in info:
        is_clear = (samples == info["transparent"]).all(axis=2)
        samples = np.dstack([samples, np.where(is_clear, 0, full)])
    return samples.astype(np.uint16) if info["bitdepth"] == 16 else (samples * 255 // full).astype(np.uint8)


def save_plainly(path, pixels):
    mode = ("L", "LA", "RGB", "RGBA")[pixels.shape[2] - 1]
    png.from_array(pixels.reshape(len(pixels), -1), f"{mode};{8 * pixels.itemsize}").save(path)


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
    save_plainly("plain.png", pixels)
    assert cli("compare", Path(SUITE, name), "plain.png").exit_code == 0
    pixels.flat[zlib.crc32(name.encode()) % pixels.size] ^= 1
    save_plainly("flipped.png", pixels)
    assert cli("compare", Path(SUITE, name), "flipped.png").exit_code == 1
