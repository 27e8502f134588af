"""Shifts, bit operations and the fixed-point intrinsics, for numpy scalars and arrays alike.

Most are written so that no intermediate overflows, and so serve 64-bit operands too.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from refhalide.ir.types import I32, U64, ScalarType
from refhalide.kernels.arithmetic import arithmetic
from refhalide.kernels.casts import Kernel, cast, choose, from_raw_bits, raw_bits, saturating_cast, widest

# Given the result type and the operand types.
Builder = Callable[..., Kernel]


def _rounding_right(a: Any, count: Any) -> Any:
    return (a >> count) + ((a >> count - 1) & (count != 0))


def _shift(forwards: Kernel, backwards: Kernel) -> Builder:
    """A negative count shifts the other way. numpy shifts everything out when a count is too wide."""

    def build(result: ScalarType, value_type: ScalarType, count_type: ScalarType) -> Kernel:
        widen, retype = cast(result, value_type), cast(result, count_type)
        if count_type.is_uint:
            if result is value_type is count_type:
                return forwards
            return lambda a, count: forwards(widen(a), retype(count))

        def shift(a: Any, count: Any) -> Any:
            value, amount = widen(a), retype(count)
            if type(count) is not np.ndarray:
                return forwards(value, amount) if count >= 0 else backwards(value, -amount)
            return choose(count >= 0, forwards(value, amount), backwards(value, -amount))

        return shift

    return build


def _widening(name: str) -> Builder:
    def build(result: ScalarType, left: ScalarType, right: ScalarType) -> Kernel:
        apply, first, second = arithmetic(name, result), cast(result, left), cast(result, right)
        return lambda a, b: apply(first(a), second(b))

    return build


def _saturating_add(result: ScalarType, *_: ScalarType) -> Kernel:
    low, high, zero = map(result.dtype.type, (result.min, result.max, 0))
    least, greatest = arithmetic("min", result), arithmetic("max", result)
    if result.is_uint:
        return lambda a, b: least(a, high - b) + b
    return lambda a, b: greatest(least(a, high - greatest(b, zero)), low - least(b, zero)) + b


def _saturating_sub(result: ScalarType, *_: ScalarType) -> Kernel:
    low, high, zero = map(result.dtype.type, (result.min, result.max, 0))
    least, greatest = arithmetic("min", result), arithmetic("max", result)
    if result.is_uint:
        return lambda a, b: greatest(a, b) - b
    return lambda a, b: greatest(least(a, high + least(b, zero)), low + greatest(b, zero)) - b


def _multiply_shift(shift: Kernel) -> Builder:
    def build(result: ScalarType, _left: ScalarType, _right: ScalarType, count_type: ScalarType) -> Kernel:
        if result.bits == 64:
            # The product needs 128 bits, which only Python's integers have.
            def exact(a: int, b: int, count: int) -> Any:
                scaled = shift(a * b, min(count, 129)) if count else a * b
                return min(max(scaled, result.min), result.max)

            each = np.frompyfunc(lambda *values: exact(*map(int, values)), 3, 1)
            return lambda a, b, count: np.asarray(each(a, b, count), result.dtype)[()]
        wide = widest(result)
        widen, retype, narrow = cast(wide, result), cast(wide, count_type), saturating_cast(result, wide)
        return lambda a, b, count: narrow(shift(widen(a) * widen(b), retype(count)))

    return build


def _bit_count(ones: Callable[[Any, int], Any]) -> Builder:
    """`ones` turns a bit pattern into one with as many set bits as there are to count."""

    def build(result: ScalarType, source: ScalarType) -> Kernel:
        bits, mask = raw_bits(source), (1 << source.bits) - 1
        return lambda a: np.bitwise_count(ones(bits(a), mask)).astype(result.dtype)

    return build


def _above_highest(bits: Any, mask: int) -> Any:
    for distance in (1, 2, 4, 8, 16, 32):
        bits = bits | bits >> distance
    return bits ^ mask


def _extract_bits(result: ScalarType, source: ScalarType, position: ScalarType) -> Kernel:
    bits, retype = raw_bits(source), from_raw_bits(result)
    shift, bounded = _shift(operator.rshift, operator.lshift)(U64, U64, I32), saturating_cast(I32, position)
    return lambda a, lsb: retype(shift(bits(a), bounded(lsb)))


def _concat_bits(result: ScalarType, part: ScalarType, *_: ScalarType) -> Kernel:
    bits, retype = raw_bits(part), from_raw_bits(result)
    return lambda *parts: retype(sum(bits(value) << place * part.bits for place, value in enumerate(parts)))


BUILDERS: dict[str, Builder] = {
    "shift_left": _shift(operator.lshift, operator.rshift),
    "shift_right": _shift(operator.rshift, operator.lshift),
    "widening_shift_left": _shift(operator.lshift, operator.rshift),
    "widening_shift_right": _shift(operator.rshift, operator.lshift),
    "rounding_shift_left": _shift(operator.lshift, _rounding_right),
    "rounding_shift_right": _shift(_rounding_right, operator.lshift),
    **{f"{form}_{name}": _widening(name) for form in ("widening", "widen_right") for name in ("add", "sub", "mul")},
    "saturating_add": _saturating_add,
    "saturating_sub": _saturating_sub,
    "halving_add": lambda *_: lambda a, b: (a & b) + ((a ^ b) >> 1),
    "rounding_halving_add": lambda *_: lambda a, b: (a | b) - ((a ^ b) >> 1),
    "halving_sub": lambda *_: lambda a, b: (a >> 1) - (b >> 1) - (~a & b & 1),
    "mul_shift_right": _multiply_shift(operator.rshift),
    "rounding_mul_shift_right": _multiply_shift(_rounding_right),
    "popcount": _bit_count(lambda bits, mask: bits),
    "count_leading_zeros": _bit_count(_above_highest),
    "count_trailing_zeros": _bit_count(lambda bits, mask: ~bits & bits - 1 & mask),
    "extract_bits": _extract_bits,
    "concat_bits": _concat_bits,
}
