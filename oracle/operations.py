"""What each operator and intrinsic means: an exact result in unbounded arithmetic, then a way to make it fit."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from oracle import maths
from oracle.numbers import fit, from_bits, nearest, saturate, to_bits, wrap
from oracle.undefined import NoValue
from refhalide.ir.expr import Op
from refhalide.ir.printing import show_message
from refhalide.ir.types import F32, F64, ScalarType

Rule = Callable[..., Any]


def _divide(a: int, b: int) -> int:
    """Euclidean: the remainder is never negative. Dividing by zero gives zero."""
    return a // b if b > 0 else -(a // -b) if b else 0


def _divide_toward_zero(type_: ScalarType, a: int, b: int) -> int:
    if b == 0 or (a == type_.min and b == -1):
        raise NoValue(f"dividing {a} by {b} toward zero traps")
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _shift_left(type_: ScalarType, a: int, count: int, rounding: bool = False) -> int:
    """A negative count shifts right."""
    if abs(count) >= type_.bits:
        raise NoValue(f"a shift by {abs(count)} is too wide for {type_}")
    return a << count if count >= 0 else (a + (rounding << -count - 1)) >> -count


def _multiply_shift(type_: ScalarType, a: int, b: int, count: int, rounding: bool = False) -> Any:
    if count >= 2 * type_.bits:
        raise NoValue(f"a shift by {count} is too wide for a product of two {type_}")
    return saturate(type_, (a * b + (rounding << count >> 1)) >> count)


def _random(type_: ScalarType, *items: int) -> Any:
    """The three constants are Halide's, since the numbers must be the same as its."""
    state = 0
    for item in items:
        state = (state + item) % 2**32
        state = (1040796640 * state * state + 1121052041 * state + 576942909) % 2**32
    state ^= state >> 16
    return (state >> 9) / 2**23 if type_.is_float else wrap(type_, state)


def _fast_log(type_: ScalarType, a: float) -> float:
    if a <= 0:
        raise NoValue(f"fast_log takes only numbers above 0, and it is given {a}")
    return nearest(type_, maths.FUNCTIONS["log"](a))


def _fast_pow(type_: ScalarType, a: float, b: float) -> float:
    if a < 0:
        raise NoValue(f"fast_pow takes no base below 0, and it is given {a}")
    return nearest(type_, maths.FUNCTIONS["pow"](a, b))


def _fast_exp(type_: ScalarType, a: float) -> float:
    result = nearest(type_, maths.FUNCTIONS["exp"](a))
    if math.isinf(result):
        raise NoValue(f"fast_exp takes no number whose result overflows, and it is given {a}")
    return result


def _promise_clamped(_: ScalarType, value: Any, low: Any, high: Any) -> Any:
    if not low <= value <= high:
        raise NoValue(f"unsafe_promise_clamped promised [{low}, {high}], and the value is {value}")
    return value


# The exact result is wrapped, rounded, or undefined on overflow, as its type says.
_ARITHMETIC: dict[str, Rule] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "abs": abs,
    "absd": lambda a, b: abs(a - b),
    "widening_add": operator.add,
    "widening_sub": operator.sub,
    "widening_mul": operator.mul,
    "widen_right_add": operator.add,
    "widen_right_sub": operator.sub,
    "widen_right_mul": operator.mul,
    **maths.FUNCTIONS,
}
# The exact result always fits.
_EXACT: dict[str, Rule] = {
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge", "xor")},
    "and": operator.and_,
    "or": operator.or_,
    "min": lambda a, b: a if a < b else b,
    "max": lambda a, b: a if a > b else b,
    "select": lambda condition, a, b: a if condition else b,
    "mux": lambda index, *values: values[index if 0 <= index < len(values) else -1],
    "is_nan": math.isnan,
    "is_inf": math.isinf,
    "is_finite": math.isfinite,
    "halving_add": lambda a, b: (a + b) >> 1,
    "rounding_halving_add": lambda a, b: (a + b + 1) >> 1,
    "strict_float": lambda a: a,
    "mod": lambda a, b: a % abs(b) if b else 0,
}
# These are given the result's type, `t`, and make the result fit for themselves.
_TYPED: dict[str, Rule] = {
    "not": lambda t, a: wrap(t, ~int(a)),
    "shift_left": lambda t, a, n: fit(t, _shift_left(t, a, n)),
    "shift_right": lambda t, a, n: fit(t, _shift_left(t, a, -n)),
    "widening_shift_left": lambda t, a, n: fit(t, _shift_left(t, a, n)),
    "widening_shift_right": lambda t, a, n: fit(t, _shift_left(t, a, -n)),
    "rounding_shift_left": lambda t, a, n: fit(t, _shift_left(t, a, n, rounding=True)),
    "rounding_shift_right": lambda t, a, n: fit(t, _shift_left(t, a, -n, rounding=True)),
    "mul_shift_right": _multiply_shift,
    "rounding_mul_shift_right": partial(_multiply_shift, rounding=True),
    "saturating_add": lambda t, a, b: saturate(t, a + b),
    "saturating_sub": lambda t, a, b: saturate(t, a - b),
    "halving_sub": lambda t, a, b: wrap(t, (a - b) >> 1),
    "div_round_to_zero": _divide_toward_zero,
    "mod_round_to_zero": lambda t, a, b: a - b * _divide_toward_zero(t, a, b),
    "popcount": lambda t, a: to_bits(t, a).bit_count(),
    "count_leading_zeros": lambda t, a: t.bits - to_bits(t, a).bit_length(),
    "count_trailing_zeros": lambda t, a: (a & -a).bit_length() - 1 if a else t.bits,
    "unsafe_promise_clamped": _promise_clamped,
    "random": _random,
    "fast_log": _fast_log,
    "fast_pow": _fast_pow,
    "fast_exp": _fast_exp,
}


def _cast(to: ScalarType, source: ScalarType, a: Any) -> Any:
    if to.is_float:
        return nearest(to, a)
    if not source.is_float:
        # Halide assumes that narrowing to int32 does not overflow, as it does of all int32 arithmetic.
        return fit(to, a) if to.bits < source.bits else wrap(to, a)
    if math.isfinite(a) and (to.is_bool or to.min <= math.trunc(a) <= to.max):
        return wrap(to, math.trunc(a))
    raise NoValue(f"{a} is out of range for a cast to {to}; hl.saturating_cast or a clamp would define it")


def _saturating_cast(to: ScalarType, a: Any) -> Any:
    if to.is_float:
        return nearest(to, a)
    if a != a:
        raise NoValue(f"NaN has no saturating cast to {to}")
    return math.trunc(saturate(to, a))


def _lerp(type_: ScalarType, weight_type: ScalarType, zero: Any, one: Any, weight: Any) -> Any:
    """Between integers. An unsigned weight is a fraction of its type's maximum. The result rounds to nearest."""
    if type_.is_bool:
        return one if weight > (0.5 if weight_type.is_float else weight_type.max // 2) else zero
    whole = (1 << type_.bits) - 1
    if weight_type.is_float:
        if not 0 <= weight <= 1:
            raise NoValue(f"the weight {weight} of a lerp between integers is outside [0, 1]")
        weight = math.trunc(nearest(F64 if type_.bits == 32 or weight_type is F64 else F32, weight * whole))
    else:
        weight = weight * whole // weight_type.max
    return (zero * (whole - weight) + one * weight + whole // 2) // whole


def _extract_bits(to: ScalarType, source: ScalarType, a: Any, position: int) -> Any:
    """Bits beyond either end of `a` are zeros."""
    bits = to_bits(source, a)
    return from_bits(to, bits >> position if position >= 0 else bits << min(-position, to.bits))


def _concat_bits(to: ScalarType, source: ScalarType, *parts: Any) -> Any:
    return from_bits(to, sum(to_bits(source, part) << place * source.bits for place, part in enumerate(parts)))


def message(node: Op, operands: Sequence[Any]) -> str:
    """The text of a `print` or a `require`."""
    return show_message(node.text, [arg.type for arg in node.args[2:]], operands[2:])


def apply(node: Op, operands: Sequence[Any]) -> Any:
    """The value of a primitive operator. It raises NoValue where there is none."""
    name, type_, source = node.name, node.type, node.args[0].type
    if name in _EXACT:
        return _EXACT[name](*operands)
    if name in _TYPED:
        return _TYPED[name](type_, *operands)
    if name in _ARITHMETIC:
        return fit(type_, _ARITHMETIC[name](*operands))
    match name:
        case "div":
            return fit(type_, maths.divide(*operands) if type_.is_float else _divide(*operands))
        case "cast":
            return _cast(type_, source, *operands)
        case "saturating_cast":
            return _saturating_cast(type_, *operands)
        case "reinterpret" | "concat_bits":
            return _concat_bits(type_, source, *operands)
        case "extract_bits":
            return _extract_bits(type_, source, *operands)
        case "lerp":
            return _lerp(type_, node.args[2].type, *operands)
        case "require" if not operands[0]:
            raise NoValue(message(node, operands))
        case "print" | "require":
            return operands[1]
    raise AssertionError(f"unknown operation {name}")
