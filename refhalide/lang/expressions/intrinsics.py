"""Bit operations, and the widening, saturating, halving and rounding intrinsics of fixed-point code."""

from collections.abc import Callable, Sequence
from typing import Any

from refhalide.ir.types import Kind
from refhalide.lang.context import misuse
from refhalide.lang.documenting import documented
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


def _bit_count(name: str, doc: str) -> Callable[[Any], Expr]:
    return documented(lambda value: Expr(op(name, as_node(value))), name, doc)


def _matched(name: str, doc: str) -> Binary:
    return documented(lambda a, b: Expr(op(name, *matched(as_node(a), as_node(b)))), name, doc)


def widening_mul(a: Any, b: Any) -> Expr:
    """`a * b`, in a type twice as wide."""
    left, right = as_node(a), as_node(b)
    if left.type.is_float or right.type.is_float:
        return Expr(op("widening_mul", *matched(left, right)))
    # Integers keep their signs, so that an unsigned value can be multiplied by a signed one.
    return Expr(op("widening_mul", *same_width(left, right)))


def _widen_right(name: str, doc: str) -> Binary:
    def intrinsic(a: Any, b: Any) -> Expr:
        left, right = integer(name, as_node(a)), integer(name, as_node(b))
        if right.type.bits == 64 or left.type is not right.type.widened():
            raise misuse(
                f"{name} needs a left operand twice as wide as the right, and got {left.type} and {right.type}."
            )
        return Expr(op(name, left, right))

    return documented(intrinsic, name, doc)


def _shift(name: str, doc: str) -> Binary:
    return documented(lambda a, b: Expr(shift(name, a, b)), name, doc)


def _multiply_shift(name: str, doc: str) -> Callable[[Any, Any, Any], Expr]:
    def intrinsic(a: Any, b: Any, q: Any) -> Expr:
        left, right = (integer(name, node) for node in matched(as_node(a), as_node(b)))
        count = literal_as(left.type.with_kind(Kind.UINT), int(q)) if is_small_literal(q) else as_node(q)
        if not count.type.is_uint:
            raise misuse(f"The shift of {name} must be unsigned, and it is {count.type}.")
        left, count = same_width(left, count)
        return Expr(op(name, left, cast_node(left.type, right), count))

    return documented(intrinsic, name, doc)


popcount = _bit_count("popcount", "The number of bits that are 1.")
count_leading_zeros = _bit_count("count_leading_zeros", "The number of 0 bits above the highest 1.")
count_trailing_zeros = _bit_count("count_trailing_zeros", "The number of 0 bits below the lowest 1.")
saturating_add = _matched("saturating_add", "`a + b`, clamped to the range of the type.")
saturating_sub = _matched("saturating_sub", "`a - b`, clamped to the range of the type.")
halving_add = _matched("halving_add", "`(a + b) / 2`, rounded down. The sum does not overflow.")
halving_sub = _matched("halving_sub", "`(a - b) / 2`, rounded down. The difference does not overflow.")
rounding_halving_add = _matched("rounding_halving_add", "`(a + b + 1) / 2`. The sum does not overflow.")
widening_add = _matched("widening_add", "`a + b`, in a type twice as wide.")
widening_sub = _matched("widening_sub", "`a - b`, in a signed type twice as wide.")
widen_right_add = _widen_right("widen_right_add", "`a + b`, where `b` is half as wide as `a`.")
widen_right_sub = _widen_right("widen_right_sub", "`a - b`, where `b` is half as wide as `a`.")
widen_right_mul = _widen_right("widen_right_mul", "`a * b`, where `b` is half as wide as `a`.")
widening_shift_left = _shift("widening_shift_left", "`a << b`, in a type twice as wide.")
widening_shift_right = _shift("widening_shift_right", "`a >> b`, in a type twice as wide.")
rounding_shift_left = _shift("rounding_shift_left", "`a << b`. A negative `b` shifts right, and rounds halves up.")
rounding_shift_right = _shift("rounding_shift_right", "`a >> b`, to the nearest, with halves rounded up.")
mul_shift_right = _multiply_shift("mul_shift_right", "The exact `a * b >> q`, saturated to the type.")
rounding_mul_shift_right = _multiply_shift("rounding_mul_shift_right", "As `mul_shift_right`, to the nearest.")


def extract_bits(type: Type, value: Any, lsb: Any) -> Expr:
    """The bits of `value` from position `lsb` up, as `type`. Bits beyond either end are zero."""
    return Expr(op("extract_bits", as_node(value), integer("extract_bits", as_node(lsb)), to=scalar_of(type)))


def concat_bits(values: Sequence[Any]) -> Expr:
    """The values side by side in one wider one, the first lowest."""
    parts = [as_node(value) for value in values]
    if not parts or len(parts) & (len(parts) - 1) or any(part.type is not parts[0].type for part in parts):
        raise misuse("concat_bits takes 1, 2, 4 or 8 values of one type.")
    return Expr(op("concat_bits", *parts))
