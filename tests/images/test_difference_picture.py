import numpy as np
import pytest

from conformance.images.difference import difference_picture


def lightness(picture):
    return np.tensordot([0.3, 0.59, 0.11], picture, 1)


def marked(expected, actual):
    return np.argwhere(lightness(difference_picture(expected, actual)) > 128).tolist()


@pytest.mark.parametrize("dtype", ["bool", "uint8", "uint16", "int32", "int64", "uint64", "float16", "float64"])
def test_the_lowest_bit_of_one_channel_stands_out(dtype):
    expected = np.random.default_rng(0).integers(0, 2 if dtype == "bool" else 256, (3, 5, 7)).astype(dtype)
    actual = expected.copy()
    actual.view(f"u{actual.itemsize}")[2, 3, 4] ^= 1
    assert marked(expected, actual) == [[3, 4]]
    assert lightness(difference_picture(expected, expected)).max() < 80


def test_larger_differences_are_lighter():
    expected = np.full(5, -(2**63))
    shades = lightness(difference_picture(expected, np.array([-(2**63), 1 - 2**63, -(2**62), 0, 2**63 - 1])))[0]
    assert (np.diff(shades) > 0).all()


@pytest.mark.filterwarnings("error")
def test_floats_differ_as_they_do_in_a_verdict():
    expected = np.array([np.nan, 0.0, np.inf, np.inf, 1, -1.7e308, 1.7e308])
    actual = np.array([-np.nan, -0.0, np.inf, -np.inf, np.nan, 1.7e308, 1.7e308])
    assert marked(expected, actual) == [[0, 1], [0, 3], [0, 4], [0, 5]]


@pytest.mark.parametrize(
    ("shape", "size"), [((), (1, 1)), ((6,), (1, 6)), ((5, 4, 6), (4, 6)), ((4, 2, 4, 6), (9, 13))]
)
def test_every_rank_is_laid_out(shape, size):
    expected, actual = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    actual.flat[-1] = 1
    assert difference_picture(expected, actual).shape == (3, *size)
    assert marked(expected, actual) == [[size[0] - 1, size[1] - 1]]


def test_unlike_arrays_are_refused_and_not_broadcast():
    with pytest.raises(ValueError, match="Cannot compare"):
        difference_picture(np.zeros((1, 4)), np.zeros((3, 4)))
