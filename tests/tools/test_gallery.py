import runpy
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import oracle
import refhalide
from conformance.images.reading import read_image
from conformance.spec import gallery_module
from refhalide import gallery


def windows(image, radius):
    return sliding_window_view(np.pad(image.astype(np.int64), radius, "edge"), (2 * radius + 1,) * 2)


BINOMIAL = np.array([1, 4, 6, 4, 1])
PLAIN = {
    "blur": lambda image: (windows(image, 1).sum(axis=3) // 3).sum(axis=2) // 3,
    "gaussian5x5": lambda image: windows(image, 2) @ BINOMIAL @ BINOMIAL // 256,
    "dilate3x3": lambda image: windows(image, 1).max(axis=(2, 3)),
    "equalize": lambda image: np.searchsorted(np.sort(image, None), image, "right") * 255 // image.size,
}
# The first is a little more than one tile each way, and the second is smaller than any vector.
IMAGES = {
    "photograph": read_image(gallery.PHOTOGRAPH)[120:155, 100:359].copy(),
    "tiny": np.array([[255, 255, 254], [255, 0, 255]], np.uint8),
}
every_schedule = pytest.mark.parametrize(
    ("entry", "schedule"), [(entry, name) for entry, names in gallery.SCHEDULES.items() for name in names]
)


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


def same(buffer, entry, image):
    np.testing.assert_array_equal(np.asarray(buffer), PLAIN[entry](image).astype(np.uint8), strict=True)


@pytest.mark.parametrize("image", IMAGES.values(), ids=IMAGES)
@pytest.mark.parametrize("entry", gallery.SCHEDULES)
def test_the_oracle_equals_numpy(entry, image, monkeypatch):
    f = built(refhalide, entry, gallery.SCHEDULES[entry][0], image, monkeypatch)
    same(oracle.realize(f, image.shape[::-1]), entry, image)


@pytest.mark.parametrize("image", IMAGES.values(), ids=IMAGES)
@every_schedule
def test_the_replay_equals_numpy(entry, schedule, image, monkeypatch):
    same(built(refhalide, entry, schedule, image, monkeypatch).realize(image.shape[::-1]), entry, image)


@every_schedule
def test_real_halide_equals_numpy(entry, schedule, monkeypatch):
    halide, image = pytest.importorskip("halide"), IMAGES["photograph"]
    f = built(halide, entry, schedule, image, monkeypatch)
    assert isinstance(f, halide.Func)
    same(f.realize(image.shape[::-1]), entry, image)


@every_schedule
def test_the_sanitizer_finds_nothing(cli, entry, schedule):
    np.save("crop.npy", IMAGES["photograph"][:, :19])
    result = cli("check", f"{entry}:{schedule}", "--input", "src=crop.npy")
    assert result.exit_code == 0, result.output
    assert "all 665 points" in result.stdout
