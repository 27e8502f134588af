"""Expressions that carry a bound on their size, so that no operation on them is undefined."""

from dataclasses import dataclass
from typing import Any

import refhalide as hl
from refhalide.ir.types import BF16, F16, I16, ScalarType
from refhalide.lang.expressions.types import public_type, scalar_of

# Wide data is kept this small, and the rest of the type's range is left for arithmetic on it.
WIDE_DATA, FLOAT_DATA, FLOAT_DATA_GRAIN = 1 << 15, 64, 2
_MODULUS = 251
# A 16-bit float starts this small, which keeps it clear of infinity.
_HALVES, _HALF_DATA = (F16, BF16), 15


@dataclass(frozen=True)
class Value:
    """`size` bounds the sum of the magnitudes of its terms, however they are regrouped. An exact float is a whole
    multiple of 2 ** -grain. A type that wraps needs neither."""

    expr: hl.Expr
    size: float = 0
    grain: int = 0

    @property
    def type(self) -> ScalarType:
        return scalar_of(self.expr.type())

    @property
    def most(self) -> float:
        return float(max(self.type.max, -self.type.min)) if self.type.wraps else self.size

    @property
    def is_safe(self) -> bool:
        """It cannot overflow, and as a float of 32 bits or more, made by + - and *, it is not rounded."""
        if self.type in _HALVES:
            return self.size < 2**15
        return self.type.wraps or self.size * 2**self.grain < (2**23 if self.type.is_float else 2**30)

    def like(self, expr: Any) -> "Value":
        """Another expression with the same bounds."""
        return Value(hl.Expr(expr), self.size, self.grain)


def of_data(expr: Any) -> Value:
    """A read of an input that `data.values` filled."""
    if expr.type().is_float():
        return Value(hl.Expr(expr), FLOAT_DATA, FLOAT_DATA_GRAIN)
    return Value(hl.Expr(expr), WIDE_DATA)


def constant(type_: ScalarType, number: float) -> Value:
    """A whole number, or a multiple of a quarter."""
    expr = hl.u64(number) if abs(number) >= 2**31 else number
    return Value(hl.cast(public_type(type_), expr), abs(number), 0 if number == int(number) else FLOAT_DATA_GRAIN)


def tamed(value: Value) -> Value:
    """A small value that still depends on all of a large one."""
    if value.type in _HALVES:
        return _as_half(value, value.type)
    if value.type.wraps or (value.size <= _MODULUS and value.grain <= FLOAT_DATA_GRAIN):
        return value
    whole = hl.i32(value.expr * 2**value.grain if value.grain else value.expr) if value.type.is_float else value.expr
    return Value(hl.cast(value.expr.type(), whole % _MODULUS), _MODULUS)


def _as_half(value: Value, type_: ScalarType) -> Value:
    """By way of float32, since Halide rounds twice from the wider types."""
    return Value(hl.cast(public_type(type_), hl.clamp(hl.f32(value.expr), -_HALF_DATA, _HALF_DATA)), _HALF_DATA)


def converted(value: Value, type_: ScalarType) -> Value:
    """A cast, of a smaller value if this one might not fit."""
    if value.type is type_:
        return value
    if type_ in _HALVES:
        return _as_half(value, type_)
    if value.type.is_float and not type_.is_float:
        value = Value(hl.i32(value.expr), value.size)
    result = Value(hl.cast(public_type(type_), value.expr), value.most, value.grain)
    if result.is_safe:
        return result
    return converted(converted(value, I16) if value.type.wraps else tamed(value), type_)


def added(a: Value, b: Value, subtract: bool = False) -> Value:
    """The sum or the difference, of smaller values if these might overflow."""
    result = Value(a.expr - b.expr if subtract else a.expr + b.expr, a.size + b.size, max(a.grain, b.grain))
    return result if result.is_safe else added(tamed(a), tamed(b), subtract)


def multiplied(a: Value, b: Value) -> Value:
    """The product, of smaller values if these might overflow."""
    result = Value(a.expr * b.expr, max(1, a.size) * max(1, b.size), a.grain + b.grain)
    return result if result.is_safe else multiplied(tamed(a), tamed(b))


def either(expr: Any, *values: Value) -> Value:
    """`expr` is one of `values`, which have one type."""
    result = Value(hl.Expr(expr), max(each.size for each in values), max(each.grain for each in values))
    assert result.is_safe
    return result


def comparable(a: Value, b: Value) -> tuple[Value, Value]:
    """Values for which `either` holds."""
    fits = Value(a.expr, max(a.size, b.size), max(a.grain, b.grain)).is_safe
    return (a, b) if fits else (tamed(a), tamed(b))


def with_headroom(value: Value, times: int) -> Value:
    """One of which that many can be added up."""
    return value if Value(value.expr, value.size * times, value.grain).is_safe else tamed(value)
