"""Floats that are small multiples of a power of two, as pixels are. Their sums and products are exact in any order."""

import math
from typing import NamedTuple

import numpy as np

from oracle.arrays.values import Data
from refhalide.ir.types import BF16, F16, F32, F64, SIGNIFICAND_BITS, ScalarType

LEAST_NORMAL = {F16: 2.0**-14, BF16: 2.0**-126, F32: 2.0**-126, F64: 2.0**-1022}
GREATEST = {F16: 65504.0, BF16: 2.0**127, F32: float(np.finfo(np.float32).max), F64: float(np.finfo(np.float64).max)}
_SAMPLE = 32


class Grid(NamedTuple):
    """Every value, and every partial result on the way to it, is a multiple of `grain` and no larger than `reach`."""

    grain: float
    reach: float

    def fits(self, type_: ScalarType) -> bool:
        largest = min(self.grain * 2.0 ** SIGNIFICAND_BITS[type_], GREATEST[type_])
        return self.grain >= LEAST_NORMAL[type_] and self.reach <= largest


def grid_of(data: Data) -> Grid | None:
    """A sample is tried first, since most floats are on no grid."""
    if not data.size or (data.size > _SAMPLE and not _measured(data.flat[:: data.size // _SAMPLE])):
        return None
    return _measured(data)


def _measured(data: Data) -> Grid | None:
    reach = max(float(data.max()), -float(data.min()))
    if reach == 0:
        return Grid(2.0**60, 0)
    if not 2.0**-60 < reach < 2.0**60:
        return None
    is_double = data.dtype == np.float64
    unit = 2.0 ** (math.frexp(reach)[1] - (52 if is_double else 23))
    scaled = np.divide(data, unit, dtype=np.float64 if is_double else np.float32)
    whole = scaled.astype(np.int64 if is_double else np.int32)
    if (whole.astype(scaled.dtype) != scaled).any():
        return None
    bits = int(np.bitwise_or.reduce(whole, axis=None))
    return Grid((bits & -bits) * unit, reach)


def grid_of_sum(a: Grid | None, b: Grid | None) -> Grid | None:
    return a and b and Grid(min(a.grain, b.grain), a.reach + b.reach)


def grid_of_product(a: Grid | None, b: Grid | None) -> Grid | None:
    return a and b and Grid(min(a.grain * b.grain, 2.0**60), a.reach * b.reach)


def grid_of_either(a: Grid | None, b: Grid | None) -> Grid | None:
    return a and b and Grid(min(a.grain, b.grain), max(a.reach, b.reach))
