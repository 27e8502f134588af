"""Where two arrays differ, and by how much."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from refhalide.ir.types import ScalarType

POINTS_SHOWN = 5


def differing(expected: NDArray[Any], actual: NDArray[Any], type_: ScalarType, ulps: int = 0) -> NDArray[np.bool_]:
    """A mask of the values that disagree.

    Every NaN agrees with every other, since Halide defines neither its sign nor its payload. An infinity agrees only
    with itself. 0.0 and -0.0 disagree unless there is a tolerance.
    """
    if not type_.is_float:
        return np.asarray(expected != actual)
    agree = (expected == actual) & (np.signbit(expected) == np.signbit(actual))
    agree |= np.isnan(expected) & np.isnan(actual)
    if ulps:
        # bfloat16 is held in the upper half of a float32, so one of its steps is many of the array's.
        limit = ulps << 8 * expected.itemsize - type_.bits
        agree |= np.isfinite(expected) & np.isfinite(actual) & (steps_apart(expected, actual) <= limit)
    return np.asarray(~agree)


def distance(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """The absolute differences, which neither wrap nor lose an integer's low bits. They are NaN beside a NaN."""
    if a.dtype.kind == "f":
        with np.errstate(all="ignore"):
            return np.asarray(np.abs(a.astype(np.float64) - b))
    return np.asarray(np.subtract(np.maximum(a, b), np.minimum(a, b), dtype=np.uint64, casting="unsafe"))


def steps_apart(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """Read as integers, the magnitudes of floats count the floats between them and zero."""
    m, n = (np.abs(each).view(f"u{each.itemsize}") for each in (a, b))
    return np.asarray(np.where(np.signbit(a) == np.signbit(b), np.maximum(m, n) - np.minimum(m, n), m + n))
