import importlib
import runpy
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from gallery_in_numpy import PLAIN

import oracle
import refhalide
from conformance.images.reading import read_image
from conformance.spec.loading import gallery_module
from refhalide import gallery

# The first is a little more than one tile each way, and the last is smaller than any vector.
CROPS = {"wide": np.s_[..., 120:155, :259], "narrow": np.s_[..., 120:155, 163:182], "tiny": None}
PAIRS = [(entry, name) for entry, names in gallery.SCHEDULES.items() for name in names]
every_schedule = pytest.mark.parametrize(("entry", "schedule"), PAIRS)


@cache
def sample(entry, crop):
    photograph = read_image(gallery.photograph(entry))
    if crop == "tiny":
        extremes = np.array([[255, 255, 254], [255, 0, 255]], np.uint8)
        return extremes if photograph.ndim == 2 else np.stack([extremes, ~extremes, extremes[::-1]])
    return (photograph[:, 100:] if photograph.ndim == 2 else photograph)[CROPS[crop]].copy()


@cache
def expected(entry, crop, **params):
    return PLAIN[entry](sample(entry, crop).astype(np.int64), **params)


def built(hl, entry, schedule, image, monkeypatch):
    """The entry's output Func on the implementation `hl`, reading `image`."""
    path, declare = gallery_module(entry).__file__, hl.ImageParam

    def bound(*arguments):
        src = declare(*arguments)
        src.set(hl.Buffer(image))
        return src

    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "refhalide", hl)
        patch.setattr(hl, "ImageParam", bound)
        return runpy.run_path(path)[schedule]()


def same(buffer, right):
    got = np.asarray(buffer)
    assert (got.dtype, got.shape) == (np.uint8, right.shape)
    # Half a level is the final rounding, and the rest lets float32 fall on the other side of a near tie.
    np.testing.assert_allclose(got, np.clip(right, 0, 255), rtol=0, atol=0.51 if right.dtype.kind == "f" else 0)


@pytest.mark.parametrize("crop", ["narrow", "tiny"])
@pytest.mark.parametrize("entry", gallery.SCHEDULES)
def test_the_oracle_equals_numpy(entry, crop, monkeypatch):
    image = sample(entry, crop)
    f = built(refhalide, entry, gallery.SCHEDULES[entry][0], image, monkeypatch)
    same(oracle.realize(f, image.shape[::-1]), expected(entry, crop))


@pytest.mark.parametrize("crop", ["wide", "tiny"])
@every_schedule
def test_the_replay_equals_numpy(entry, schedule, crop, monkeypatch):
    image = sample(entry, crop)
    same(built(refhalide, entry, schedule, image, monkeypatch).realize(image.shape[::-1]), expected(entry, crop))


# Compiling is slow, and a plain schedule adds nothing that the tuned one does not show. Halide has no DMA.
@pytest.mark.parametrize(("entry", "schedule"), [pair for pair in PAIRS if pair[1] not in ("inline", "root", "dma")])
@pytest.mark.usefixtures("halide")
def test_real_halide_equals_numpy(entry, schedule, monkeypatch):
    halide, image = importlib.import_module("halide"), sample(entry, "wide")
    f = built(halide, entry, schedule, image, monkeypatch)
    assert isinstance(f, halide.Func)
    same(f.realize(image.shape[::-1]), expected(entry, "wide"))


@every_schedule
def test_the_sanitizer_finds_nothing(cli, entry, schedule):
    image = sample(entry, "narrow")
    np.save("crop.npy", image)
    result = cli("check", f"{entry}:{schedule}", "--input", "src=crop.npy")
    assert result.exit_code == 0, result.output
    assert f"all {image.size:,} points" in result.stdout


@pytest.mark.parametrize("crop", ["wide", "narrow"])
def test_the_crops_have_corners_for_harris_to_find(crop):
    assert (expected("harris", crop) == 255).any()


@pytest.mark.parametrize(("entry", "name"), [("unsharp", "amount"), ("iir_blur", "alpha")])
def test_a_param_changes_the_picture(cli, entry, name):
    np.save("crop.npy", sample(entry, "narrow"))
    result = cli("run", entry, "--input", "src=crop.npy", "--param", f"{name}=0.6", "-o", "out.png")
    assert result.exit_code == 0, result.output
    same(read_image(Path("out.png")), expected(entry, "narrow", **{name: 0.6}))
