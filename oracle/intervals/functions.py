"""The functions that IEEE 754 does not fix: how far each may be from the true value, and how it passes errors on."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from oracle.arrays.floats import IN_DOUBLE
from oracle.arrays.values import Data, Value
from oracle.intervals.grids import GREATEST, LEAST_NORMAL
from oracle.intervals.subsets import Ends, float_ends
from oracle.intervals.values import FloatValue, only_where, summed
from refhalide.ir.expr import Op
from refhalide.ir.types import F32, F64, SIGNIFICAND_BITS


class Bound(NamedTuple):
    """The error is at most `(steps + growth * t) * epsilon` of the result, where a step is the type's epsilon.

    `t` is the size of the logarithm of the result, for the functions that are computed from that. Those with an
    `absolute` error have it instead, and lose an epsilon of the angle as well.
    """

    steps: float
    growth: float = 0
    absolute: float = 0


# docs/guides/floats.md gives the source of each.
BOUNDS = {
    **dict.fromkeys(["sin", "cos", "tan", "asin", "acos", "atan", "atan2"], Bound(4)),
    **dict.fromkeys(["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"], Bound(4)),
    "exp": Bound(4, growth=0.125),
    "log": Bound(4),
    "pow": Bound(4, growth=3),
    "erf": Bound(8),
    "fast_exp": Bound(32, growth=0.5),
    "fast_log": Bound(32),
    "fast_pow": Bound(32, growth=32),
    **dict.fromkeys(["fast_sin", "fast_cos"], Bound(0, absolute=1e-5)),
    **dict.fromkeys(["fast_inverse", "fast_inverse_sqrt"], Bound(4096)),
    # Only under fast math, where it may be an estimate that was refined once.
    "sqrt": Bound(4),
}
_STEEPEST_SLOPES = {"sin": 1.0, "cos": 1.0, "fast_sin": 1.0, "fast_cos": 1.0, "erf": 2 / math.sqrt(math.pi)}
_FUNCTIONS: dict[str, Callable[..., Data]] = {**IN_DOUBLE, "sqrt": np.sqrt}


def bounded(
    node: Op, result: Value, operands: Sequence[FloatValue], is_approximate: bool, is_loose: bool
) -> FloatValue:
    plain = FloatValue(result.data, result.flaw)
    doubt = summed(each.spread for each in operands)
    if doubt is None and not is_approximate:
        return plain
    drift = None if doubt is None else _drift(node.name, plain, operands).astype(plain.wide.dtype, copy=False)
    size = plain.magnitude if drift is None else plain.magnitude + drift
    own = _own_error(node, size, operands[0], is_approximate)
    if not is_loose and not np.isfinite(plain.wide).all():
        # Infinity and NaN are exact answers. Fast math assumes that there are none.
        own = np.where(np.isfinite(plain.wide), own, 0)
    if drift is not None and doubt is not None:
        own = only_where(doubt, drift) + (own if is_approximate else only_where(doubt, own))
    if is_loose and node.name == "atan2":
        # Fast math may lose the sign of a zero, which chooses the side of the cut.
        own = np.where((operands[0].wide == 0) & (operands[1].wide <= 0), np.nan, own)
    return FloatValue(result.data, result.flaw, own)


def _own_error(node: Op, size: Data, argument: FloatValue, is_approximate: bool) -> Data:
    """The 16-bit floats compute in float32, and then round."""
    working = F64 if node.type is F64 else F32
    epsilon = 2.0 ** (1 - SIGNIFICAND_BITS[working])
    bound = BOUNDS[node.name] if is_approximate else Bound(1)
    rounding = 0 if node.type is working else 2.0 ** (1 - SIGNIFICAND_BITS[node.type])
    relative: Data | float = bound.steps * epsilon + rounding
    least = LEAST_NORMAL[node.type]
    if bound.growth:
        relative = relative + bound.growth * epsilon * np.abs(np.log(np.clip(size, least, GREATEST[node.type])))
    error = size * relative
    if bound.absolute:
        error += bound.absolute + epsilon * argument.magnitude
    if size.min() > least / epsilon:
        return np.asarray(error)
    # A denormal result may be flushed. Halide's exponentials give zero a little sooner, and for a zero as well.
    return np.asarray(
        error + (2 * least * (argument.wide != 0) if bound.growth else np.minimum(size, least)), size.dtype
    )


def _drift(name: str, result: FloatValue, operands: Sequence[FloatValue]) -> Data:
    """How far the true function moves as its operands move within their intervals."""
    if name in _STEEPEST_SLOPES:
        assert operands[0].spread is not None
        return operands[0].spread * _STEEPEST_SLOPES[name]
    if name in ("exp", "fast_exp") and result.magnitude.min() > 0:
        assert operands[0].spread is not None
        return np.asarray(result.magnitude * np.expm1(operands[0].spread))
    ends = [_ends(each, is_even=name == "cosh") for each in operands]
    corners = [_FUNCTIONS[name](*corner) for corner in itertools.product(*ends)]
    drift = np.abs(corners[0] - result.wide)
    for corner in corners[1:]:
        drift = np.maximum(drift, np.abs(corner - result.wide))
    if not np.isfinite(result.wide).all():
        is_same = [(corner == result.wide) | (np.isnan(corner) & np.isnan(result.wide)) for corner in corners]
        is_beyond = [np.abs(corner) > np.finfo(result.data.dtype).max for corner in corners]
        drift = np.where(np.all(is_same, axis=0) | (np.all(is_beyond, axis=0) & np.isinf(result.wide)), 0, drift)
    return np.where(_is_broken(name, ends, corners), np.nan, drift)


def _ends(value: FloatValue, is_even: bool) -> Ends | tuple[Data]:
    if value.spread is None:
        return (value.data.astype(np.float64),)
    return float_ends(value.magnitude if is_even else value.data, value.spread, value.is_nonnegative or is_even)


def _is_broken(name: str, ends: Sequence[Sequence[Data]], corners: Sequence[Data]) -> Data | bool:
    """Whether a pole, a cut or a turn lies within the operands' intervals, so that the corners do not bound it."""
    low, high = ends[0][0], ends[0][-1]
    match name:
        case "tan":
            return np.asarray((corners[0] > corners[-1]) | (high - low > 1))
        case "atan2":
            return np.asarray((low <= 0) & (high >= 0) & (low < high) & (ends[1][0] <= 0))
        case "pow" | "fast_pow":
            # A base that may change sign is covered, but for the pole that a negative power has there.
            return np.asarray((low < 0) & (high > 0) & (ends[1][0] < 0))
        case "fast_inverse":
            return np.asarray((low < 0) & (high > 0))
    return False
