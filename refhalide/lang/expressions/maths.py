"""Casts and mathematical functions."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from refhalide.ir.expr import Const, Node
from refhalide.ir.printing import show
from refhalide.ir.types import F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, ScalarType
from refhalide.lang.context import misuse
from refhalide.lang.expressions.coercion import (
    as_node,
    boolean,
    cast_node,
    constant,
    integer,
    is_integer_literal,
    losslessly,
    matched,
    op,
)
from refhalide.lang.expressions.expr import Expr, power, real_function
from refhalide.lang.expressions.types import Type, public_type, scalar_of

Unary = Callable[[Any], Expr]


def cast(type: Type, value: Any) -> Expr:
    return Expr(cast_node(scalar_of(type), as_node(value)))


def saturating_cast(type: Type, value: Any) -> Expr:
    node = as_node(value)
    return Expr(node if node.type is scalar_of(type) else op("saturating_cast", node, to=scalar_of(type)))


def reinterpret(type: Type, value: Any) -> Expr:
    node = as_node(value)
    if node.type.bits != type.bits():
        raise misuse(f"reinterpret keeps the bits, so it cannot turn {node.type} into {type}.")
    return Expr(op("reinterpret", node, to=scalar_of(type)))


def _cast_to(type_: ScalarType) -> Unary:
    """Unlike `cast`, these take a Python number exactly, without passing it through int32 or float32."""

    def convert(value: Any) -> Expr:
        if is_integer_literal(value) or (type_.is_float and isinstance(value, float | np.floating)):
            return Expr(constant(type_, float(value) if type_.is_float else int(value)))
        return Expr(cast_node(type_, as_node(value)))

    return convert


def _saturating_cast_to(type_: ScalarType) -> Unary:
    return lambda value: saturating_cast(public_type(type_), value)


_INTEGERS = (I8, I16, I32, I64, U8, U16, U32, U64)
i8, i16, i32, i64, u8, u16, u32, u64, f32, f64 = map(_cast_to, (*_INTEGERS, F32, F64))
i8_sat, i16_sat, i32_sat, i64_sat, u8_sat, u16_sat, u32_sat, u64_sat = map(_saturating_cast_to, _INTEGERS)


def _extremum(name: str, values: tuple[Any, ...]) -> Expr:
    if len(values) < 2:
        raise ValueError(f"{name}() takes at least 2 arguments.")

    def pair(right: Node, left: Node) -> Node:
        return op(name, *matched(left, right))

    return Expr(reduce(pair, [as_node(value) for value in reversed(values)]))


def min(*values: Any) -> Expr:
    return _extremum("min", values)


def max(*values: Any) -> Expr:
    return _extremum("max", values)


def limits_for(what: str, value: Node, *limits: Any) -> list[Node]:
    fitted = [losslessly(value.type, as_node(limit)) for limit in limits]
    for limit, node in zip(limits, fitted, strict=True):
        if node is None:
            raise misuse(
                f"The limit {show(as_node(limit))} of {what} may not fit in {value.type}. Cast it, or the value."
            )
    return [node for node in fitted if node]


def clamp(value: Any, low: Any, high: Any) -> Expr:
    node = as_node(value)
    least, greatest = limits_for("clamp", node, low, high)
    expansion = op("max", op("min", node, greatest), least)
    return Expr(op("clamp", expansion, node, least, greatest))


def abs(value: Any) -> Expr:
    node = as_node(value)
    return Expr(node if node.type.is_uint else op("abs", node))


def absd(a: Any, b: Any) -> Expr:
    return Expr(op("absd", *matched(as_node(a), as_node(b))))


def lerp(zero_value: Any, one_value: Any, weight: Any) -> Expr:
    zero, one, mix = as_node(zero_value), as_node(one_value), as_node(weight)
    if isinstance(zero, Const) and zero.type.is_int:
        zero = cast_node(one.type, zero)
    if isinstance(one, Const) and one.type.is_int:
        one = cast_node(zero.type, one)
    if zero.type is not one.type:
        raise misuse(f"The two ends of a lerp must have one type, and they are {zero.type} and {one.type}.")
    if mix.type.is_int:
        raise misuse(f"The weight of a lerp must be unsigned or a float, and {show(mix)} is {mix.type}.")
    if not zero.type.is_float and zero.type.bits == 64:
        raise misuse("lerp does not take 64-bit integers.")
    if not zero.type.is_float and mix.type.is_float and isinstance(mix, Const) and not 0 <= mix.value <= 1:
        raise misuse(f"A float weight between integers must be in [0, 1], and it is {mix.value}.")
    return Expr(op("lerp", zero, one, mix))


def _real(name: str) -> Unary:
    return lambda value: Expr(real_function(name, as_node(value)))


def _only_for(name: str, *types: ScalarType) -> Unary:
    def function(value: Any) -> Expr:
        node = as_node(value)
        if not (node.type in types if types else node.type.is_float):
            wanted = " or ".join(type_.name for type_ in types) or "a float"
            raise misuse(f"{name} takes {wanted}, and {show(node)} is {node.type}.")
        return Expr(op(name, node))

    return function


sin, cos, tan, asin, acos, atan = map(_real, ("sin", "cos", "tan", "asin", "acos", "atan"))
sinh, cosh, tanh, asinh, acosh, atanh = map(_real, ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"))
sqrt, exp, log, floor, ceil, trunc = map(_real, ("sqrt", "exp", "log", "floor", "ceil", "trunc"))
erf, fast_exp, fast_log = (_only_for(name, F32) for name in ("erf", "fast_exp", "fast_log"))
fast_inverse, fast_inverse_sqrt = (_only_for(name, F32, F16) for name in ("fast_inverse", "fast_inverse_sqrt"))
is_nan, is_inf, is_finite = map(_only_for, ("is_nan", "is_inf", "is_finite"))


def fast_sin(value: Any) -> Expr:
    node = as_node(value)
    return Expr(real_function("fast_sin", node if node.type is F64 else cast_node(F32, node)))


def fast_cos(value: Any) -> Expr:
    node = as_node(value)
    return Expr(real_function("fast_cos", node if node.type is F64 else cast_node(F32, node)))


def round(value: Any) -> Expr:
    """To the nearest whole number, with ties to even. The result is a float."""
    node = as_node(value)
    return Expr(op("round", node) if node.type.is_float else real_function("round", node))


def fract(value: Any) -> Expr:
    return Expr(value) - trunc(value)


def atan2(y: Any, x: Any) -> Expr:
    return Expr(real_function("atan2", as_node(y), as_node(x)))


def hypot(x: Any, y: Any) -> Expr:
    return sqrt(Expr(x) * Expr(x) + Expr(y) * Expr(y))


def pow(base: Any, exponent: Any) -> Expr:
    return Expr(power(base, exponent))


def fast_pow(base: Any, exponent: Any) -> Expr:
    count = as_node(exponent)
    if isinstance(count, Const) and count.type.is_int:
        return pow(base, count)
    return Expr(real_function("fast_pow", cast_node(F32, as_node(base)), count))


def logical_not(value: Any) -> Expr:
    return Expr(op("not", boolean("The operand of logical_not", value)))


def _toward_zero(name: str, a: Any, b: Any) -> Expr:
    left, right = (integer(name, node) for node in matched(as_node(a), as_node(b)))
    return Expr(op(name.removesuffix("_round_to_zero") if left.type.is_uint else name, left, right))


def div_round_to_zero(a: Any, b: Any) -> Expr:
    return _toward_zero("div_round_to_zero", a, b)


def mod_round_to_zero(a: Any, b: Any) -> Expr:
    return _toward_zero("mod_round_to_zero", a, b)
