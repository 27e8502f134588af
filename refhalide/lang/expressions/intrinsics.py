"""Bit operations, and the widening, saturating, halving and rounding intrinsics of fixed-point code."""

from collections.abc import Callable, Sequence
from typing import Any

from refhalide.ir.types import Kind
from refhalide.lang.context import misuse
from refhalide.lang.expressions.coercion import (
    as_node,
    cast_node,
    integer,
    is_small_literal,
    literal_as,
    matched,
    op,
    same_width,
)
from refhalide.lang.expressions.expr import Expr, shift
from refhalide.lang.expressions.types import Type, scalar_of

Binary = Callable[[Any, Any], Expr]


def _bit_count(name: str) -> Callable[[Any], Expr]:
    return lambda value: Expr(op(name, as_node(value)))


def _matched(name: str) -> Binary:
    return lambda a, b: Expr(op(name, *matched(as_node(a), as_node(b))))


def widening_mul(a: Any, b: Any) -> Expr:
    left, right = as_node(a), as_node(b)
    if left.type.is_float or right.type.is_float:
        return Expr(op("widening_mul", *matched(left, right)))
    # Integers keep their signs, so that an unsigned value can be multiplied by a signed one.
    return Expr(op("widening_mul", *same_width(left, right)))


def _widen_right(name: str) -> Binary:
    def intrinsic(a: Any, b: Any) -> Expr:
        left, right = integer(name, as_node(a)), integer(name, as_node(b))
        if right.type.bits == 64 or left.type is not right.type.widened():
            raise misuse(
                f"{name} needs a left operand twice as wide as the right, and got {left.type} and {right.type}."
            )
        return Expr(op(name, left, right))

    return intrinsic


def _shift(name: str) -> Binary:
    return lambda a, b: Expr(shift(name, a, b))


def _multiply_shift(name: str) -> Callable[[Any, Any, Any], Expr]:
    def intrinsic(a: Any, b: Any, q: Any) -> Expr:
        left, right = (integer(name, node) for node in matched(as_node(a), as_node(b)))
        count = literal_as(left.type.with_kind(Kind.UINT), int(q)) if is_small_literal(q) else as_node(q)
        if not count.type.is_uint:
            raise misuse(f"The shift of {name} must be unsigned, and it is {count.type}.")
        left, count = same_width(left, count)
        return Expr(op(name, left, cast_node(left.type, right), count))

    return intrinsic


popcount = _bit_count("popcount")
count_leading_zeros = _bit_count("count_leading_zeros")
count_trailing_zeros = _bit_count("count_trailing_zeros")
saturating_add, saturating_sub = map(_matched, ("saturating_add", "saturating_sub"))
halving_add, halving_sub, rounding_halving_add = map(_matched, ("halving_add", "halving_sub", "rounding_halving_add"))
widening_add, widening_sub = map(_matched, ("widening_add", "widening_sub"))
widen_right_add, widen_right_sub, widen_right_mul = (_widen_right(f"widen_right_{n}") for n in ("add", "sub", "mul"))
widening_shift_left, widening_shift_right = map(_shift, ("widening_shift_left", "widening_shift_right"))
rounding_shift_left, rounding_shift_right = map(_shift, ("rounding_shift_left", "rounding_shift_right"))
mul_shift_right, rounding_mul_shift_right = map(_multiply_shift, ("mul_shift_right", "rounding_mul_shift_right"))


def extract_bits(type: Type, value: Any, lsb: Any) -> Expr:
    """The bits of `value` from position `lsb` up, as `type`. Bits beyond either end are zero."""
    return Expr(op("extract_bits", as_node(value), integer("extract_bits", as_node(lsb)), to=scalar_of(type)))


def concat_bits(values: Sequence[Any]) -> Expr:
    """The values side by side in one wider one, the first lowest."""
    parts = [as_node(value) for value in values]
    if not parts or len(parts) & (len(parts) - 1) or any(part.type is not parts[0].type for part in parts):
        raise misuse("concat_bits takes 1, 2, 4 or 8 values of one type.")
    return Expr(op("concat_bits", *parts))
