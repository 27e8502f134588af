"""Integer operators on arrays. A bool comes in as uint8, and only the low bit of a bool result is kept."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from oracle.arrays.values import Data, Mask, Span, Value
from refhalide.ir.types import ScalarType


class Outcome(NamedTuple):
    """`invalid` marks the lanes in which Halide gives the operation no meaning."""

    data: Data
    invalid: Mask | None = None
    span: Span | None = None


Rule = Callable[..., Outcome | Data]


def roomy(data: Data, bits: int) -> Data:
    """In a type that holds signed numbers of that many bits. Past 64, they are Python's."""
    return data.astype(np.int16 if bits <= 16 else np.int32 if bits <= 32 else np.int64 if bits <= 64 else object)


def wrapped(type_: ScalarType, data: Data) -> Data:
    if data.dtype == object:
        data = (data & (2**64 - 1)).astype(np.uint64)
    return (data & 1).astype(bool) if type_.is_bool else data.astype(type_.dtype, copy=False)


def saturated(type_: ScalarType, data: Data) -> Data:
    if data.dtype != object:
        limits = np.iinfo(data.dtype)
        return wrapped(type_, np.clip(data, max(type_.min, limits.min), min(type_.max, limits.max)))
    return wrapped(type_, np.clip(data, type_.min, type_.max))


def _working(type_: ScalarType, value: Value) -> Data:
    return value.data.astype(np.uint8 if type_.is_bool else type_.dtype, copy=False)


def _unsigned(data: Data) -> Data:
    return data.view(f"u{data.itemsize}")


def _arithmetic(function: Callable[[Any, Any], Any], type_: ScalarType, a: Value, b: Value) -> Outcome:
    """Addition, subtraction or multiplication, whose extremes are at those of the operands."""
    if type_.wraps:
        return Outcome(function(_working(type_, a), _working(type_, b)))
    for limits in (operator.attrgetter("span"), operator.attrgetter("measured")):
        corners = [function(left, right) for left in limits(a) for right in limits(b)]
        if type_.min <= min(corners) and max(corners) <= type_.max:
            return Outcome(function(_working(type_, a), _working(type_, b)), span=(min(corners), max(corners)))
    exact = function(roomy(a.data, 2 * type_.bits), roomy(b.data, 2 * type_.bits))
    return Outcome(wrapped(type_, exact), (exact < type_.min) | (exact > type_.max))


def _divide(type_: ScalarType, a: Value, b: Value) -> Outcome:
    """numpy rounds down and gives 0 for a divisor of 0. Halide's remainder is never negative."""
    quotient = a.data // b.data
    if not type_.is_int:
        return Outcome(quotient)
    if b.is_within(0, type_.max):
        return Outcome(quotient, span=None if type_.wraps else (min(0, a.span[0]), max(0, a.span[1])))
    quotient += (b.data < 0) & (quotient * b.data != a.data)
    return Outcome(quotient, None if type_.wraps else (a.data == type_.min) & (b.data == -1))


def _modulo(type_: ScalarType, a: Value, b: Value) -> Outcome:
    remainder = a.data - _divide(type_, a, b).data * b.data
    if not b.is_within(1, type_.max):
        return Outcome(remainder * (b.data != 0))
    return Outcome(remainder, span=(0, b.span[1] - 1))


def _divide_toward_zero(type_: ScalarType, a: Value, b: Value) -> Outcome:
    quotient = a.data // b.data
    quotient += ((a.data < 0) != (b.data < 0)) & (quotient * b.data != a.data)
    return Outcome(quotient, (b.data == 0) | ((a.data == type_.min) & (b.data == -1)))


def _modulo_toward_zero(type_: ScalarType, a: Value, b: Value) -> Outcome:
    quotient, traps, _ = _divide_toward_zero(type_, a, b)
    return Outcome(a.data - quotient * b.data, traps)


def _right(data: Data, count: Data, rounding: bool) -> Data:
    if not rounding:
        return np.asarray(data >> count)
    # The last bit to be shifted out says whether to round up.
    return np.asarray((data >> count) + ((data >> np.maximum(count, 1) - 1) & (count > 0)))


def _shift(type_: ScalarType, a: Value, count: Value, *, left: bool, rounding: bool = False) -> Outcome:
    data, limit = _working(type_, a), type_.bits - 1
    invalid = None
    amount = count.data
    if not count.is_within(-limit, limit):
        invalid = (amount > limit) | (amount < -limit)
        amount = np.where(invalid, 0, amount)
    leftwards = amount.astype(np.int8) if left else -amount.astype(np.int8)
    if leftwards.min() < 0:
        data = _right(data, np.maximum(-leftwards, 0).astype(data.dtype), rounding)
    if leftwards.max() <= 0:
        return Outcome(data, invalid)
    amount = np.maximum(leftwards, 0).astype(data.dtype)
    shifted = data << amount
    if not type_.wraps:
        overflows = shifted >> amount != data
        invalid = overflows if invalid is None else invalid | overflows
    return Outcome(shifted, invalid)


def _multiply_shift(type_: ScalarType, a: Value, b: Value, count: Value, *, rounding: bool = False) -> Outcome:
    wide = object if type_.bits == 64 else type_.widened().dtype
    too_far = count.data >= 2 * type_.bits
    amount = np.where(too_far, 0, count.data).astype(wide)
    return Outcome(saturated(type_, _right(a.data.astype(wide) * b.data.astype(wide), amount, rounding)), too_far)


def _exactly(function: Callable[[Any, Any], Any], fit: Callable[[ScalarType, Data], Data]) -> Rule:
    return lambda type_, a, b: fit(type_, function(roomy(a.data, type_.bits + 2), roomy(b.data, type_.bits + 2)))


def _extremum(function: np.ufunc, limit: Callable[[int, int], int], type_: ScalarType, a: Value, b: Value) -> Outcome:
    if type_.wraps:
        return Outcome(function(a.data, b.data))
    return Outcome(function(a.data, b.data), span=(limit(a.span[0], b.span[0]), limit(a.span[1], b.span[1])))


def _leading_zeros(type_: ScalarType, a: Value) -> Data:
    smeared = _unsigned(a.data)
    for power in range((type_.bits - 1).bit_length()):
        smeared = smeared | smeared >> (1 << power)
    return np.asarray(type_.bits - np.bitwise_count(smeared))


def _trailing_zeros(type_: ScalarType, a: Value) -> Data:
    bits = _unsigned(a.data)
    return np.asarray(np.minimum(np.bitwise_count(~bits & (bits - 1)), type_.bits))


def _lerp(type_: ScalarType, zero: Value, one: Value, weight: Value, weight_type: ScalarType) -> Outcome:
    if type_.is_bool:
        is_nearer_one = weight.data > (0.5 if weight_type.is_float else weight_type.max // 2)
        return Outcome(np.where(is_nearer_one, one.data, zero.data))
    whole, invalid = (1 << type_.bits) - 1, None
    if weight_type.is_float:
        invalid = ~((weight.data >= 0) & (weight.data <= 1))
        scaled = np.where(invalid, 0, weight.data).astype(np.float64) * whole
        share = (scaled if type_.bits == 32 or weight_type.bits == 64 else scaled.astype(np.float32)).astype(np.int64)
    else:
        share = roomy(weight.data, weight_type.bits + type_.bits + 1) * whole // weight_type.max
    start, end, share = (roomy(each, 2 * type_.bits + 2) for each in (zero.data, one.data, share))
    return Outcome(wrapped(type_, start + ((end - start) * share + whole // 2) // whole), invalid)


def random_bits(items: list[Data]) -> Data:
    state = np.zeros(1, np.uint32)
    for item in items:
        state = state + item.astype(np.uint32)
        state = (1040796640 * state + 1121052041) * state + 576942909
    return np.asarray(state ^ state >> 16)


RULES: dict[str, Rule] = {
    **{
        prefix + name: partial(_arithmetic, getattr(operator, name))
        for prefix in ("", "widening_", "widen_right_")
        for name in ("add", "sub", "mul")
    },
    "div": _divide,
    "mod": _modulo,
    "div_round_to_zero": _divide_toward_zero,
    "mod_round_to_zero": _modulo_toward_zero,
    "min": partial(_extremum, np.minimum, min),
    "max": partial(_extremum, np.maximum, max),
    "abs": lambda _, a: np.abs(a.data),
    "absd": lambda _, a, b: np.maximum(a.data, b.data) - np.minimum(a.data, b.data),
    **{
        f"{prefix}shift_{side}": partial(_shift, left=side == "left", rounding=prefix == "rounding_")
        for prefix in ("", "widening_", "rounding_")
        for side in ("left", "right")
    },
    "mul_shift_right": _multiply_shift,
    "rounding_mul_shift_right": partial(_multiply_shift, rounding=True),
    "saturating_add": _exactly(operator.add, saturated),
    "saturating_sub": _exactly(operator.sub, saturated),
    "halving_add": _exactly(lambda a, b: a + b >> 1, wrapped),
    "halving_sub": _exactly(lambda a, b: a - b >> 1, wrapped),
    "rounding_halving_add": _exactly(lambda a, b: a + b + 1 >> 1, wrapped),
    "popcount": lambda _, a: np.bitwise_count(_unsigned(a.data)),
    "count_leading_zeros": _leading_zeros,
    "count_trailing_zeros": _trailing_zeros,
    "lerp": _lerp,
}
