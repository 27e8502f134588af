"""Each operator against scipy, Pillow or a standard's own figures. 16-bit frames make a small error show."""

import numpy as np
import pytest
from frame_samples import computed, random_frame
from PIL import Image

from refhalide.operators import ingest

ndimage = pytest.importorskip("scipy.ndimage")

WIDTH, HEIGHT = 24, 18
FRAME = random_frame("rgb16", WIDTH, HEIGHT)
EXACT = FRAME.astype(np.float64)


def assert_rounds(got, exact, peak=65535, slack=0.05):
    """`slack` is for float32, whose steps near 65535 are 1/256."""
    assert got.shape == np.shape(exact)
    assert np.abs(got - np.clip(exact, 0, peak)).max() <= 0.5 + slack


def through(operator, size=None, samples=FRAME):
    return computed(operator(ingest("rgb16", samples.shape[:0:-1])), "rgb16", samples, size)


@pytest.mark.parametrize(("width", "height"), [(3, 3), (5, 5), (7, 1), (3, 9)])
def test_box_blur(width, height):
    expected = ndimage.uniform_filter(EXACT, (1, height, width), mode="nearest")
    assert_rounds(through(lambda chain: chain.box_blur(width, height)), expected)


@pytest.mark.parametrize(("sigma", "taps"), [(0.1, 3), (0.9, 3), (1, 5), (2, 5), (2.1, 7), (3, 7), (3.1, 9), (10, 21)])
def test_gaussian(sigma, taps):
    expected = ndimage.gaussian_filter(EXACT, sigma, radius=taps // 2, axes=(1, 2), mode="nearest")
    assert_rounds(through(lambda chain: chain.gaussian(sigma)), expected)


@pytest.mark.parametrize(
    ("window", "rows"),
    [
        ("plus", "010 111 010"),
        ("3x3", "111 111 111"),
        ("round", "01110 11111 11111 11111 01110"),
        ("5x5", "11111 11111 11111 11111 11111"),
    ],
)
def test_median(window, rows):
    footprint = [[[each == "1" for each in row] for row in rows.split()]]
    samples = random_frame("rgb16", 120, 90)
    expected = ndimage.median_filter(samples, footprint=footprint, mode="nearest")
    np.testing.assert_array_equal(through(lambda chain: chain.median(window), samples=samples), expected)


@pytest.mark.parametrize(("arguments", "w"), [((), 0.5), ((2,), 2)])
def test_sharpen(arguments, w):
    kernel = np.array([[[-1, -2, -1], [-2, 12 + 12 / w, -2], [-1, -2, -1]]]) * w / 12
    assert_rounds(through(lambda chain: chain.sharpen(*arguments)), ndimage.correlate(EXACT, kernel, mode="nearest"))


@pytest.mark.parametrize(
    ("filter", "in_pillow"),
    [("bilinear", "BILINEAR"), ("catmull_rom", "BICUBIC"), ("lanczos3", "LANCZOS")],
)
@pytest.mark.parametrize("size", [(40, 27), (24, 18), (29, 54)])
def test_enlarging_is_pillows(filter, in_pillow, size):
    # Pillow drops the taps that fall outside, so it is given the repeated edge and a box.
    padded = np.pad(FRAME.astype(np.float32), [(0, 0), (4, 4), (4, 4)], "edge")
    box = (4, 4, 4 + WIDTH, 4 + HEIGHT)
    expected = np.array([Image.fromarray(plane).resize(size, Image.Resampling[in_pillow], box) for plane in padded])
    assert_rounds(through(lambda chain: chain.resize(size, filter), size), expected)


@pytest.mark.parametrize(("filter", "order"), [("nearest", 0), ("bilinear", 1)])
@pytest.mark.parametrize("size", [(12, 9), (7, 11), (31, 1), (40, 27)])
def test_resizing_is_scipys(filter, order, size):
    scales = np.array([1, HEIGHT / size[1], WIDTH / size[0]])
    # Nudged, so that floating point cannot break a tie downwards.
    offsets = scales / 2 - 0.5 + 1e-9
    expected = ndimage.affine_transform(EXACT, scales, offsets, (3, *size[::-1]), order=order, mode="nearest")
    assert_rounds(through(lambda chain: chain.resize(size, filter), size), expected)


def test_halving_with_catmull_rom_does_not_widen_the_filter():
    taps = np.array([-1, 9, 9, -1]) / 16
    expected = ndimage.correlate(EXACT, np.outer(taps, taps)[None], mode="nearest")[:, 1::2, 1::2]
    assert_rounds(through(lambda chain: chain.resize((12, 9), "catmull_rom"), (12, 9)), expected)


# Y's shares of R, G and B, and the divisors of B - Y and R - Y, as the standards print them.
STANDARDS = {
    "bt601": ((0.299, 0.587, 0.114), 1.772, 1.402),
    "bt709": ((0.2126, 0.7152, 0.0722), 1.8556, 1.5748),
    "bt2020": ((0.2627, 0.6780, 0.0593), 1.8814, 1.4746),
}


def to_yuv(rgb, space, middle):
    shares, blue, red = STANDARDS[space]
    luma = np.tensordot(shares, rgb, 1)
    return np.array([luma, (rgb[2] - luma) / blue + middle, (rgb[0] - luma) / red + middle])


def to_rgb(yuv, space, middle):
    shares, blue, red = STANDARDS[space]
    r, b = yuv[0] + red * (yuv[2] - middle), yuv[0] + blue * (yuv[1] - middle)
    return np.array([r, (yuv[0] - shares[0] * r - shares[2] * b) / shares[1], b])


@pytest.mark.parametrize("space", STANDARDS)
def test_colour_conversion(space):
    rgb, yuv = random_frame("rgb24", 9, 7), random_frame("yuv444p10", 9, 7)
    got = computed(ingest("rgb24").convert_colour("rgb", space, bits=10), "yuv444p10", rgb)
    assert_rounds(got, to_yuv(rgb * 4.0, space, 512), 1023, 0.001)
    got = computed(ingest("yuv444p10").convert_colour(space, "rgb", bits=16), "rgb16", yuv)
    assert_rounds(got, to_rgb(yuv * 64.0, space, 32768))
    got = computed(ingest("yuv444p10").convert_colour(space, "bt709", bits=8), "yuv444p", yuv)
    assert_rounds(got, to_yuv(to_rgb(yuv / 4, space, 128), "bt709", 128), 255, 0.001)


def test_bt601_is_pillows_ycbcr():
    rgb = random_frame("rgb24", WIDTH, HEIGHT)
    expected = np.array(Image.fromarray(rgb.transpose(1, 2, 0)).convert("YCbCr"), int).transpose(2, 0, 1)
    # Pillow truncates.
    assert set(np.unique(computed(ingest("rgb24").convert_colour("rgb", "bt601"), "yuv444p", rgb) - expected)) == {0, 1}


def encoded(light, curve):
    if curve == "sdr":
        return np.where(light < 0.0180540, 4.5 * light, 1.0992968 * light**0.45 - 0.0992968)
    if curve == "hlg":
        bright = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-9)) + 0.55991073
        return np.where(light <= 1 / 12, np.sqrt(3 * light), bright)
    power = light**0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


@pytest.mark.parametrize("curve", ["sdr", "hlg", "pq"])
def test_gamma_at_every_10_bit_value(curve):
    ramp = np.arange(1024, dtype=np.uint16).reshape(1, 32, 32).repeat(3, 0)
    assert_rounds(computed(ingest("rgb10").gamma(curve), "rgb10", ramp), 1023 * encoded(ramp / 1023, curve), 1023)
    # The inverse is read off the forward curve, and so shares no formula with the product.
    light = np.linspace(0, 1, 100_001) ** 3
    expected = 1023 * np.interp(ramp / 1023, encoded(light, curve), light)
    assert_rounds(computed(ingest("rgb10").gamma(curve, inverse=True), "rgb10", ramp), expected, 1023, 0.1)


def test_gamma_passes_what_is_out_of_range():
    for shift in (-70_000, 70_000):
        got = through(lambda chain, shift=shift: chain.affine(post=shift).gamma("pq").affine(post=-shift))
        np.testing.assert_array_equal(got, FRAME)


def test_affine_map():
    got = through(lambda chain: chain.affine(pre=(-100, 0, 7), num=(219, -1, 3), den=(255, 1, 2), post=(16, 65535, 0)))
    assert_rounds(got, [(EXACT[0] - 100) * 219 / 255 + 16, 65535 - EXACT[1], (EXACT[2] + 7) * 1.5])
    rgb = random_frame("rgb24", 9, 7)
    assert_rounds(computed(ingest("rgb24").affine(num=1023, den=255, bits=10), "rgb10", rgb), rgb / 255 * 1023)


@pytest.mark.parametrize(("format", "down"), [("nv12", 2), ("yuv2", 1)])
def test_exgest_averages_chroma_and_rounds_halves_up(format, down):
    samples = random_frame("yuv444p", WIDTH, HEIGHT)
    sums = samples[1:].reshape(2, -1, down, WIDTH // 2, 2).sum(axis=(2, 4))
    chroma = ((sums + down) // (2 * down)).repeat(down, 1).repeat(2, 2)
    np.testing.assert_array_equal(computed(ingest("yuv444p"), format, samples), [samples[0], *chroma])


def test_only_the_ingest_clamps_at_the_edge():
    padded = np.pad(EXACT, [(0, 0), (3, 3), (3, 3)], "edge")
    expected = ndimage.uniform_filter(ndimage.uniform_filter(padded, (1, 3, 3)), (1, 5, 5))[:, 3:-3, 3:-3]
    assert_rounds(computed(ingest("rgb16").box_blur(3).box_blur(5), "rgb16", FRAME, tile=(10, 7)), expected)
