"""`lerp`: the point that lies a given share of the way from one value to another."""

from fractions import Fraction
from typing import Any

import numpy as np

from refhalide.ir.types import BOOL, F32, F64, I64, ScalarType
from refhalide.kernels.arithmetic import arithmetic
from refhalide.kernels.casts import Kernel, cast, choose


def lerp(ends: ScalarType, weight: ScalarType) -> Kernel:
    if ends is BOOL:
        half = 0.5 if weight.is_float else weight.max // 2
        return lambda start, end, w: choose(w > half, end, start)
    return _weighted_mean(ends, weight) if ends.is_float else _walk(ends, weight)


def _weighted_mean(ends: ScalarType, weight: ScalarType) -> Kernel:
    """Each operation rounds in the type of the ends, so that a share of 0 or 1 gives an end exactly."""
    add, sub, mul = (arithmetic(name, ends) for name in ("add", "sub", "mul"))
    if weight.is_float:
        share_of = cast(ends, weight)
    else:
        exact = F64 if weight.bits >= 32 or ends is F64 else F32
        widen, narrow = cast(exact, weight), cast(ends, exact)

        def share_of(w: Any) -> Any:
            return narrow(widen(w) / exact.dtype.type(weight.max))

    def mean(start: Any, end: Any, w: Any) -> Any:
        share = share_of(w)
        rest = sub(ends.dtype.type(1), share)
        return add(mul(start, rest), mul(end, share))

    return mean


def _walk(ends: ScalarType, weight: ScalarType) -> Kernel:
    """The way is divided into as many steps as the type has, and the distance walked is rounded to the nearest.

    The number of steps is odd, so there are no ties, and rounding is the same in either direction.
    """
    steps = (1 << ends.bits) - 1
    steps_taken = _steps_taken(steps, weight)
    widen, narrow = cast(I64, ends), cast(ends, I64)

    def walk(start: Any, end: Any, w: Any) -> Any:
        way = widen(end) - widen(start)
        distance = (np.abs(way).astype(np.uint64) * steps_taken(w) + steps // 2) // steps
        return narrow(widen(start) + np.sign(way) * distance.astype(np.int64))

    return walk


def _steps_taken(steps: int, weight: ScalarType) -> Kernel:
    """The whole steps in a weight. An unsigned one counts up to its own type's largest value."""
    if weight.is_float:
        exact = cast(F64 if steps > 1 << 24 or weight is F64 else F32, weight)
        return lambda w: (exact(w) * steps).astype(np.uint64)
    # In lowest terms one part of this is 1, so the product cannot overflow.
    scale = Fraction(steps, weight.max)
    return lambda w: w.astype(np.uint64) * scale.numerator // scale.denominator
