"""A picture of where two arrays differ, and by how much."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.support.differences import differing, distance
from refhalide.ir.types import F64, I64

# The faintest difference is twice as light as the lightest background, so nothing depends on telling hues apart.
BACKGROUND_GREYS = (16, 72)
SMALLEST_COLOUR = (240, 120, 0)
LARGEST_COLOUR = (255, 255, 170)


def difference_picture(expected: NDArray[Any], actual: NDArray[Any]) -> NDArray[np.uint8]:
    """RGB as [3, y, x]: `expected` in dim grey, with each differing pixel from orange (slight) to pale yellow (gross).

    A vector is one row. Axes beyond [c, y, x] are laid out as `tiled` does.
    """
    levels = tiled(difference_levels(expected, actual))
    picture = np.stack([tiled(_dimmed(expected))] * 3)
    changed = levels > 0
    ramp = np.linspace(SMALLEST_COLOUR, LARGEST_COLOUR, 256).round().astype(np.uint8)
    picture[:, changed] = ramp[levels[changed]].T
    return picture


def common_parts(expected: NDArray[Any], actual: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """What both have, counted from the first pixel. It is None if their types or their ranks differ."""
    if (expected.dtype.name, expected.ndim, expected.shape[:-3]) != (actual.dtype.name, actual.ndim, actual.shape[:-3]):
        return None
    window: Any = (*(slice(min(extents)) for extents in zip(expected.shape, actual.shape, strict=True)), ...)
    return expected[window], actual[window]


def differing_values(expected: NDArray[Any], actual: NDArray[Any]) -> NDArray[np.bool_]:
    if (expected.shape, expected.dtype.name) != (actual.shape, actual.dtype.name):
        raise ValueError(f"Cannot compare {expected.dtype}{expected.shape} with {actual.dtype}{actual.shape}.")
    # With no tolerance, all that matters of the type is whether it is a float.
    return differing(expected, actual, F64 if expected.dtype.kind == "f" else I64)


def difference_levels(expected: NDArray[Any], actual: NDArray[Any]) -> NDArray[np.uint8]:
    """As [slice, y, x]: 0 where every channel agrees, and otherwise from 1 to 255 as the difference grows."""
    wrong = as_slices(differing_values(expected, actual))
    gaps = distance(as_slices(expected)[wrong], as_slices(actual)[wrong]).astype(np.float64)
    low, high = value_range(expected)
    scale = max(high - low, value_range(gaps)[1]) or 1
    with np.errstate(all="ignore"):
        # The root spreads out small differences, which are the common ones.
        shares = np.where(np.isfinite(gaps), gaps / scale, 1) ** 0.25
    levels = np.zeros(wrong.shape, np.uint8)
    levels[wrong] = 1 + 254 * shares
    return np.asarray(levels.max(axis=1, initial=0))


def value_range(array: NDArray[Any]) -> tuple[float, float]:
    """The least range that holds zero and every finite value."""
    finite = array[np.isfinite(array)] if array.dtype.kind == "f" else array
    return float(finite.min(initial=0)), float(finite.max(initial=0))


def as_slices(array: NDArray[Any]) -> NDArray[Any]:
    """Any rank as [slice, c, y, x]."""
    *outer, channels, height, width = (1, 1, 1, *array.shape)
    return array.reshape(math.prod(outer), channels, height, width)


def tile_grid(slices: int) -> tuple[int, int]:
    """The rows and columns of a grid that is nearly square."""
    columns = math.isqrt(max(slices - 1, 0)) + 1
    return max(1, -(-slices // columns)), columns


def tiled(planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """[slice, y, x] as [y, x]: the slices in reading order, with a line of zeros between neighbours."""
    slices, height, width = planes.shape
    rows, columns = tile_grid(slices)
    tiles = np.zeros((rows * columns, height + 1, width + 1), np.uint8)
    tiles[:slices, :height, :width] = planes
    return tiles.reshape(rows, columns, height + 1, width + 1).swapaxes(1, 2).reshape(rows * (height + 1), -1)[:-1, :-1]


def _dimmed(array: NDArray[Any]) -> NDArray[np.uint8]:
    slices = as_slices(array)
    # A fourth channel is most often alpha.
    shown = slices[:, :3] if slices.shape[1] == 4 else slices
    low, high = value_range(shown)
    darkest, lightest = BACKGROUND_GREYS
    with np.errstate(all="ignore"):
        shares = (shown.sum(axis=1, dtype=np.float64) / shown.shape[1] - low) / (high - low)
    return np.asarray(darkest + (lightest - darkest) * np.nan_to_num(shares).clip(0, 1), np.uint8)
