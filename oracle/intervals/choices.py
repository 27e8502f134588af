"""Operators that decide something from floats: comparisons, roundings to an integer, `min`, `max` and `select`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from oracle.arrays.operations import apply, chosen
from oracle.arrays.values import Data, Mask, Value
from oracle.intervals.grids import GREATEST, Grid, grid_of_either
from oracle.intervals.shapes import Constants
from oracle.intervals.subsets import Ends, Subset, anything
from oracle.intervals.values import FloatValue, IntegerValue, as_float, from_planes, in_doubt, summed
from refhalide.ir.expr import Op
from refhalide.ir.types import F64, SIGNIFICAND_BITS

ROUNDINGS = {"floor": np.floor, "ceil": np.ceil, "trunc": np.trunc, "round": np.rint}
# Two folds of constants, and the two operations that undo them.
_FOLDING_ROUNDINGS = 6


def _either_way(result: Value, is_doubtful: Mask) -> Value:
    if not is_doubtful.any():
        return result
    below, above = is_doubtful & result.data, is_doubtful & ~result.data
    return IntegerValue(result.data, result.flaw, below.astype(np.float32), above.astype(np.float32))


def compare(result: Value, a: FloatValue, b: FloatValue) -> Value:
    radius = summed([a.spread, b.spread])
    if radius is None:
        return result
    return _either_way(result, ~(np.abs(a.wide - b.wide) > radius) & (radius != 0))


def classify(node: Op, result: Value, a: FloatValue) -> Value:
    """`is_nan`, `is_inf` and `is_finite`."""
    if a.spread is None:
        return result
    return _either_way(result, ~(a.magnitude + a.spread < GREATEST[node.args[0].type]) & (a.spread != 0))


def near_boundary(node: Op, a: FloatValue) -> Subset | None:
    """The lanes in which a rounding to an integer may go another way."""
    if a.spread is None:
        return None
    distance = np.abs(a.wide - np.rint(a.wide))
    is_near = ~((0.5 - distance if node.name == "round" else distance) > a.spread)
    if not is_near.any():
        return None
    is_near &= a.spread != 0
    return Subset.where(is_near, a) if is_near.any() else None


def rounded_ends(node: Op, ends: Ends) -> Ends:
    """Of `floor` and its like, or of a cast to an integer type."""
    if node.name in ROUNDINGS:
        return ROUNDINGS[node.name](ends[0]), ROUNDINGS[node.name](ends[1])
    from_double = replace(node, args=(Op(F64, (), "undef"),))
    low, high = (apply(from_double, [Value(each)]) for each in ends)
    is_any = np.zeros(low.data.shape, bool) if low.invalid is None else low.invalid
    if high.invalid is not None:
        is_any = is_any | high.invalid
    if node.type.is_bool:
        is_any = is_any | (np.trunc(ends[0]) != np.trunc(ends[1]))
    least, greatest = anything(node.type.dtype, 1)
    return np.where(is_any, least, low.data), np.where(is_any, greatest, high.data)


def whole_number(node: Op, result: Value, a: FloatValue) -> Value:
    """The result of a rounding, with no bound yet."""
    if not node.type.is_float:
        return result
    return FloatValue(result.data, result.flaw, grid=Grid(1, float(a.magnitude.max()) + 1))


def with_folded_constants(node: Op, arms: Sequence[FloatValue], constants: Constants) -> list[FloatValue]:
    """A constant that is chosen may come back rounded, once the simplifier has moved the other arm's across it."""
    is_exact = reduce(grid_of_either, [arm.grid for arm in arms]) is not None
    if not constants.has_factor and (is_exact or not constants.offset):
        return list(arms)
    found = []
    for arm in arms:
        is_kept = arm.data.size > 1 or not np.isfinite(arm.wide).all() or not (constants.has_factor or arm.data.any())
        error = (arm.magnitude + constants.offset) * (_FOLDING_ROUNDINGS * 2.0 ** -SIGNIFICAND_BITS[node.type])
        found.append(arm if is_kept else replace(arm.settled, radius=summed([arm.settled.radius, error])))
    return found


def extremum(result: Value, arms: Sequence[FloatValue]) -> FloatValue:
    """An operand that loses by more than its radius adds nothing."""
    plain = FloatValue(result.data, result.flaw, grid=grid_of_either(arms[0].grid, arms[1].grid))
    radius: Data | None = None
    for arm in arms:
        if arm.spread is not None:
            reach = arm.spread - np.abs(plain.wide - arm.wide)
            if np.isnan(reach).any():
                reach = np.where(arm.spread == 0, 0, reach)
            radius = np.maximum(reach, 0 if radius is None else radius)
    return replace(plain, radius=radius)


def select(node: Op, result: Value, selector: Value, arms: Sequence[Value]) -> Value:
    """`select` or `mux`, of any type."""
    planes = [arm.planes() for arm in arms]
    dtypes = {name: data.dtype for each in planes for name, data in each.items() if name not in ("data", "flaw")}
    bounds = {
        name: chosen(node.name, selector.data, [each.get(name, np.zeros(1, dtype)) for each in planes])
        for name, dtype in dtypes.items()
    }
    value = from_planes(result.planes() | bounds) or result
    if node.type.is_float:
        value = replace(as_float(value), grid=reduce(grid_of_either, [as_float(arm).grid for arm in arms]))
    if (mask := in_doubt([selector])) is None:
        return value
    lanes = Subset.where(mask, value, *arms)
    first, last = (each.astype(np.float64) for each in lanes.ends(selector))
    low, high = lanes.ends(value)
    for position, arm in enumerate(arms):
        is_possible = (first <= position) & (position <= last)
        if node.name == "mux" and position == len(arms) - 1:
            is_possible = (first < 0) | (last >= position)
        arm_low, arm_high = lanes.ends(arm)
        low = np.where(is_possible, np.minimum(low, arm_low), low)
        high = np.where(is_possible, np.maximum(high, arm_high), high)
    return lanes.widened(value, (low, high))
