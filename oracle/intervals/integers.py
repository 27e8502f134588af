"""Operators on integers that are in doubt, since a float chose them. Only the lanes in doubt are worked on."""

import itertools
import operator
from collections.abc import Callable, Sequence

import numpy as np

from oracle.arrays.operations import apply
from oracle.arrays.values import Data, Mask, Value
from oracle.intervals.subsets import Combinations, Ends, Subset, anything
from oracle.intervals.values import in_doubt
from refhalide.ir.expr import Op

# What each gives before it wraps.
_UNWRAPPED: dict[str, Callable[..., Data]] = {
    **{
        prefix + name: getattr(operator, name)
        for prefix in ("", "widening_", "widen_right_")
        for name in ("add", "sub", "mul")
    },
    "cast": lambda a: a,
    "halving_sub": lambda a, b: (a - b) // 2,
    **dict.fromkeys(["shift_left", "widening_shift_left"], lambda a, b: np.floor(a * 2**b)),
    **dict.fromkeys(["shift_right", "widening_shift_right"], lambda a, b: np.floor(a / 2**b)),
    "rounding_shift_left": lambda a, b: np.floor(a * 2**b + 0.5),
    "rounding_shift_right": lambda a, b: np.floor(a / 2**b + 0.5),
}
_MONOTONIC = frozenset(
    {
        *_UNWRAPPED,
        *("min", "max", "lt", "le", "gt", "ge", "not", "lerp", "saturating_cast", "saturating_add", "saturating_sub"),
        *("halving_add", "rounding_halving_add", "mul_shift_right", "rounding_mul_shift_right"),
    }
)


def bounded(node: Op, result: Value, operands: Sequence[Value]) -> Value:
    """Also for a float that is made from integers, and for the bits of a float."""
    mask = in_doubt(operands)
    if mask is None:
        return result
    lanes = Subset.where(mask, result, *operands)
    ends = [lanes.ends(each) for each in operands]
    if node.name in ("eq", "ne"):
        (low, high), (other_low, other_high) = ends
        overlap, data = (low <= other_high) & (other_low <= high), lanes.take(result.data)
        return lanes.widened(result, (data & ~overlap, data | overlap))
    if node.name == "lerp" and node.args[2].type.is_float:
        weight = node.args[2].type.dtype
        ends[2] = np.fmax(ends[2][0], 0).astype(weight), np.fmin(ends[2][1], 1).astype(weight)
    elif any(arg.type.is_float for arg in node.args):
        return lanes.widened(result, _of_bits(node, ends))
    is_division = node.name in ("div", "div_round_to_zero") and ((ends[1][0] > 0) | (ends[1][1] < 0)).all()
    return lanes.widened(result, (_at_corners if node.name in _MONOTONIC or is_division else _by_trying)(node, ends))


def _or_anything(node: Op, is_any: Mask, ends: Ends) -> Ends:
    least, greatest = anything(node.type.dtype, 1)
    return np.where(is_any, least, ends[0]), np.where(is_any, greatest, ends[1])


def _at_corners(node: Op, ends: Sequence[Ends]) -> Ends:
    """For an operator that only rises or only falls with each operand, unless it wraps on the way."""
    corners = [np.stack(each) for each in zip(*itertools.product(*ends), strict=True)]
    data, invalid, _ = apply(node, list(map(Value, corners)))
    is_any = np.asarray(np.broadcast_to(False if invalid is None else invalid, data.shape).any(axis=0))
    if node.name in _UNWRAPPED and not node.type.is_float:
        lost = _UNWRAPPED[node.name](*[each.astype(np.float64) for each in corners]) - data
        is_any |= ~(np.ptp(lost, axis=0) == 0)
    return _or_anything(node, is_any, (data.min(axis=0), data.max(axis=0)))


def _by_trying(node: Op, ends: Sequence[Ends]) -> Ends:
    tried = Combinations.within(ends)
    if not tried.owners.size:
        return anything(node.type.dtype, tried.is_listed.size)
    data, invalid, _ = apply(node, tried.choices)
    found = tried.ends(Value(data))
    return tried.hull(found if invalid is None else _or_anything(node, invalid, found), node.type.dtype)


def _of_bits(node: Op, ends: Sequence[Ends]) -> Ends:
    """The bits of floats that have one sign are in order."""
    [(low, high), *_] = ends
    if node.name != "reinterpret" or node.type.is_float:
        return anything(node.type.dtype, low.size)
    bits = [apply(node, [Value(each.astype(node.args[0].type.dtype))]).data for each in (low, high)]
    return _or_anything(node, ~((low > 0) | (high < 0)), (np.minimum(*bits), np.maximum(*bits)))
