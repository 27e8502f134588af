"""BMP, WebP, PFM, EXR, .tmp and .mat, against the programs that really write and read them."""

import importlib.util
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io

from conformance.images.reading import read_image
from conformance.images.writing import write_image
from refhalide.support.errors import UsageError

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 5, 7), np.uint8)
REALS = np.random.default_rng(1).normal(0, 9, (4, 5, 7)).astype(np.float32)
HALIDES = """
#define HALIDE_NO_PNG
#define HALIDE_NO_JPEG
#include "HalideBuffer.h"
#include "halide_image_io.h"
using namespace Halide::Runtime;
int main(int count, char **paths) {
    Buffer<> image;
    if (count == 3) image = Halide::Tools::load_image(paths[2]);
    else {
        Buffer<int16_t> made(7, 5, 3, 1);
        made.for_each_element([&](int x, int y, int c, int) { made(x, y, c, 0) = x - 10 * y + 100 * c; });
        image = made;
    }
    Halide::Tools::save_image(image, paths[1]);
}
"""


@pytest.mark.parametrize(
    ("name", "options", "source", "planes"),
    [
        ("a.bmp", "-pix_fmt bgr24", "gbrp", PIXELS[:3]),
        ("a.bmp", "-pix_fmt gray", "gray", PIXELS[0]),
        ("a.webp", "-lossless 1 -pix_fmt bgra", "gbrp", PIXELS[:3]),
        ("a.exr", "-compression zip16", "gbrpf32le", REALS[:3]),
        ("a.exr", "-compression rle", "gbrapf32le", REALS),
        ("a.exr", "", "grayf32le", REALS[0]),
    ],
)
def test_files_that_ffmpeg_writes(ffmpeg, tmp_path, name, options, source, planes):
    as_ffmpeg_has_them = planes[[1, 2, 0, 3][: len(planes)]] if planes.ndim == 3 else planes
    as_ffmpeg_has_them.tofile(tmp_path / "planes")
    ffmpeg(f"-f rawvideo -pix_fmt {source} -s 7x5 -i planes {options} {name}")
    np.testing.assert_array_equal(read_image(tmp_path / name), planes, strict=True)


def test_pfm_has_its_bottom_row_first(tmp_path):
    from PIL import Image

    Image.fromarray(REALS[0]).save(tmp_path / "grey.pfm")
    np.testing.assert_array_equal(read_image(tmp_path / "grey.pfm"), REALS[0], strict=True)
    (tmp_path / "colour.pfm").write_bytes(b"PF\n1 2\n1.0\n" + np.arange(6, dtype=">f4").tobytes())
    assert read_image(tmp_path / "colour.pfm")[:, :, 0].tolist() == [[3, 0], [4, 1], [5, 2]]


def test_files_that_halide_writes_and_reads(tmp_path, monkeypatch, halide, cpp_compiler):
    monkeypatch.chdir(tmp_path)
    home = Path(importlib.util.find_spec("halide").origin).parent
    Path("io.cpp").write_text(HALIDES)
    subprocess.run([cpp_compiler, "-std=c++17", f"-I{home}/include", f"-I{home}/share/tools", "io.cpp"], check=True)
    c, y, x = np.mgrid[:3, :5, :7]
    for suffix in ("tmp", "mat"):
        subprocess.run(["./a.out", f"theirs.{suffix}"], check=True)
        got = read_image(Path(f"theirs.{suffix}"))
        np.testing.assert_array_equal(got.reshape(3, 5, 7), np.int16(x - 10 * y + 100 * c), strict=True)
        write_image(Path(f"ours.{suffix}"), REALS)
        subprocess.run(["./a.out", f"again.{suffix}", f"ours.{suffix}"], check=True)
        np.testing.assert_array_equal(read_image(Path(f"again.{suffix}")), REALS, strict=True)


@pytest.mark.parametrize("is_compressed", [False, True])
@pytest.mark.parametrize("values", [REALS, PIXELS[0], PIXELS[0, :1, :2], PIXELS > 99])
def test_matrices_that_scipy_writes(tmp_path, is_compressed, values):
    scipy.io.savemat(path := tmp_path / "a.mat", {"a": values.T}, do_compression=is_compressed)
    np.testing.assert_array_equal(read_image(path), values, strict=True)
    scipy.io.savemat(path, {"a": values.T, "b": values}, do_compression=is_compressed)
    with pytest.raises(UsageError, match="several variables"):
        read_image(path)


@pytest.mark.parametrize(
    ("suffix", "planes"),
    [("bmp", PIXELS[:3]), ("webp", PIXELS * (PIXELS > 99)), ("pfm", REALS[:3]), ("exr", REALS.astype(np.float16))]
    + [(suffix, REALS) for suffix in ("tmp", "mat")],
)
def test_what_is_written_reads_back_and_a_cut_is_noticed(tmp_path, suffix, planes):
    write_image(path := tmp_path / f"a.{suffix}", planes)
    np.testing.assert_array_equal(read_image(path), planes, strict=True)
    path.write_bytes(path.read_bytes()[:-24])
    with pytest.raises(UsageError, match="damaged"):
        read_image(path)
