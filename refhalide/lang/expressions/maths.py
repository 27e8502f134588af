"""Casts and mathematical functions."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from refhalide.ir.expr import Const, Node
from refhalide.ir.printing import show
from refhalide.ir.types import F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, ScalarType
from refhalide.lang.context import misuse
from refhalide.lang.documenting import documented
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
    """`value` as `type`. An integer wraps, and a float loses its fraction on becoming an integer."""
    return Expr(cast_node(scalar_of(type), as_node(value)))


def saturating_cast(type: Type, value: Any) -> Expr:
    """`value` as `type`, clamped to the range of that type."""
    node = as_node(value)
    return Expr(node if node.type is scalar_of(type) else op("saturating_cast", node, to=scalar_of(type)))


def reinterpret(type: Type, value: Any) -> Expr:
    """The bits of `value`, read as a `type` of the same width."""
    node = as_node(value)
    if node.type.bits != type.bits():
        raise misuse(f"reinterpret keeps the bits, so it cannot turn {node.type} into {type}.")
    return Expr(op("reinterpret", node, to=scalar_of(type)))


def _short_name(type_: ScalarType) -> str:
    return f"{type_.name[0]}{type_.bits}"


def _cast_to(type_: ScalarType) -> Unary:
    """Unlike `cast`, these take a Python number exactly, without passing it through int32 or float32."""

    def convert(value: Any) -> Expr:
        if is_integer_literal(value) or (type_.is_float and isinstance(value, float | np.floating)):
            return Expr(constant(type_, float(value) if type_.is_float else int(value)))
        return Expr(cast_node(type_, as_node(value)))

    return documented(convert, _short_name(type_), f"`value` as {type_}. A Python number is converted directly.")


def _saturating_cast_to(type_: ScalarType) -> Unary:
    doc = f"`value` as {type_}, clamped to the range of that type."
    return documented(lambda value: saturating_cast(public_type(type_), value), f"{_short_name(type_)}_sat", doc)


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
    """The least of two or more values."""
    return _extremum("min", values)


def max(*values: Any) -> Expr:
    """The greatest of two or more values."""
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
    """`value`, held within `low` and `high`. Both must fit in its type."""
    node = as_node(value)
    least, greatest = limits_for("clamp", node, low, high)
    expansion = op("max", op("min", node, greatest), least)
    return Expr(op("clamp", expansion, node, least, greatest))


def abs(value: Any) -> Expr:
    """The magnitude. For a signed integer the result is unsigned, so that it always fits."""
    node = as_node(value)
    return Expr(node if node.type.is_uint else op("abs", node))


def absd(a: Any, b: Any) -> Expr:
    """The distance between `a` and `b`, without overflow. For integers the result is unsigned."""
    return Expr(op("absd", *matched(as_node(a), as_node(b))))


def lerp(zero_value: Any, one_value: Any, weight: Any) -> Expr:
    """Blends two values, as `weight` goes from 0 to 1.0, or to the maximum of its unsigned type."""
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


def _real(name: str, doc: str) -> Unary:
    return documented(lambda value: Expr(real_function(name, as_node(value))), name, doc)


def _fast(name: str, doc: str) -> Unary:
    def function(value: Any) -> Expr:
        node = as_node(value)
        return Expr(real_function(name, node if node.type is F64 else cast_node(F32, node)))

    return documented(function, name, doc)


def _only_for(name: str, doc: str, *types: ScalarType) -> Unary:
    def function(value: Any) -> Expr:
        node = as_node(value)
        if not (node.type in types if types else node.type.is_float):
            wanted = " or ".join(type_.name for type_ in types) or "a float"
            raise misuse(f"{name} takes {wanted}, and {show(node)} is {node.type}.")
        return Expr(op(name, node))

    return documented(function, name, doc)


sin = _real("sin", "The sine of an angle in radians.")
cos = _real("cos", "The cosine of an angle in radians.")
tan = _real("tan", "The tangent of an angle in radians.")
asin = _real("asin", "The inverse sine, in radians.")
acos = _real("acos", "The inverse cosine, in radians.")
atan = _real("atan", "The inverse tangent, in radians.")
sinh = _real("sinh", "The hyperbolic sine.")
cosh = _real("cosh", "The hyperbolic cosine.")
tanh = _real("tanh", "The hyperbolic tangent.")
asinh = _real("asinh", "The inverse hyperbolic sine.")
acosh = _real("acosh", "The inverse hyperbolic cosine.")
atanh = _real("atanh", "The inverse hyperbolic tangent.")
sqrt = _real("sqrt", "The square root.")
exp = _real("exp", "e to the power `value`.")
log = _real("log", "The natural logarithm.")
floor = _real("floor", "Rounds down to a whole number. The result is a float.")
ceil = _real("ceil", "Rounds up to a whole number. The result is a float.")
trunc = _real("trunc", "Rounds towards zero to a whole number. The result is a float.")
fast_sin = _fast("fast_sin", "An approximate sine of an angle in radians.")
fast_cos = _fast("fast_cos", "An approximate cosine of an angle in radians.")
erf = _only_for("erf", "The error function of a float32.", F32)
fast_exp = _only_for("fast_exp", "An approximate `exp` of a float32.", F32)
fast_log = _only_for("fast_log", "An approximate `log` of a float32.", F32)
fast_inverse = _only_for("fast_inverse", "An approximate `1 / value`.", F32, F16)
fast_inverse_sqrt = _only_for("fast_inverse_sqrt", "An approximate `1 / sqrt(value)`.", F32, F16)
is_nan = _only_for("is_nan", "Whether a float is NaN.")
is_inf = _only_for("is_inf", "Whether a float is an infinity of either sign.")
is_finite = _only_for("is_finite", "Whether a float is neither an infinity nor NaN.")


def round(value: Any) -> Expr:
    """To the nearest whole number, with ties to even. The result is a float."""
    node = as_node(value)
    return Expr(op("round", node) if node.type.is_float else real_function("round", node))


def fract(value: Any) -> Expr:
    """What follows the point, with the sign of `value`."""
    return Expr(value) - trunc(value)


def atan2(y: Any, x: Any) -> Expr:
    """The angle of the point (x, y), in radians from -pi to pi."""
    return Expr(real_function("atan2", as_node(y), as_node(x)))


def hypot(x: Any, y: Any) -> Expr:
    """`sqrt(x * x + y * y)`."""
    return sqrt(Expr(x) * Expr(x) + Expr(y) * Expr(y))


def pow(base: Any, exponent: Any) -> Expr:
    """`base` to the power `exponent`. A constant integer power is multiplied out in the type of `base`."""
    return Expr(power(base, exponent))


def fast_pow(base: Any, exponent: Any) -> Expr:
    """An approximate `pow`, in float32."""
    count = as_node(exponent)
    if isinstance(count, Const) and count.type.is_int:
        return pow(base, count)
    return Expr(real_function("fast_pow", cast_node(F32, as_node(base)), count))


def logical_not(value: Any) -> Expr:
    """The negation of a bool."""
    return Expr(op("not", boolean("The operand of logical_not", value)))


def _toward_zero(name: str, a: Any, b: Any) -> Expr:
    left, right = (integer(name, node) for node in matched(as_node(a), as_node(b)))
    return Expr(op(name.removesuffix("_round_to_zero") if left.type.is_uint else name, left, right))


def div_round_to_zero(a: Any, b: Any) -> Expr:
    """The quotient of integers, rounded towards zero as in C."""
    return _toward_zero("div_round_to_zero", a, b)


def mod_round_to_zero(a: Any, b: Any) -> Expr:
    """The remainder of `div_round_to_zero`, which has the sign of `a`."""
    return _toward_zero("mod_round_to_zero", a, b)
