"""Float operators on arrays."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from oracle import maths
from oracle.arrays.integers import Outcome, Rule
from oracle.arrays.values import Data, Value
from oracle.numbers import nearest
from refhalide.ir.types import BF16, F64, SIGNIFICAND_BITS, ScalarType

_LEAST_BF16_STEP = -133


def rounded(type_: ScalarType, data: Data) -> Data:
    """The nearest floats of the type, with one rounding."""
    if type_ is not BF16:
        return data.astype(type_.dtype, copy=False)
    if data.dtype.kind in "iu" and data.itemsize == 8:
        return np.asarray(np.frompyfunc(partial(nearest, BF16), 1, 1)(data), np.float32)
    exact = data.astype(np.float64)
    step = np.maximum(np.frexp(exact)[1] - SIGNIFICAND_BITS[BF16], _LEAST_BF16_STEP)
    return np.asarray(np.ldexp(np.rint(np.ldexp(exact, -step)), step), np.float32)


def _correctly_rounded(function: np.ufunc) -> Rule:
    """bfloat16 is computed in float32, which has digits enough that the second rounding changes nothing."""
    return lambda type_, *values: rounded(type_, function(*[value.data for value in values]))


def _by_pixel(name: str, *arrays: Data) -> Data:
    return np.asarray(np.frompyfunc(maths.FUNCTIONS[name], len(arrays), 1)(*arrays), np.float64)


IN_DOUBLE: dict[str, Callable[..., Data]] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "exp", "log")},
    **{name: getattr(np, name) for name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")},
    "pow": np.float_power,
    "erf": partial(_by_pixel, "erf"),
    "fast_inverse": np.reciprocal,
    "fast_inverse_sqrt": lambda a: 1 / np.sqrt(a),
}
IN_DOUBLE |= {f"fast_{name}": IN_DOUBLE[name] for name in ("sin", "cos", "exp", "log", "pow")}


def _transcendental(name: str, type_: ScalarType, *values: Value) -> Outcome:
    operands = [value.data.astype(np.float64) for value in values]
    # numpy's vector code and the C library differ in the last place of a double, which only float64 would show.
    is_by_pixel = type_ is F64 and name in maths.FUNCTIONS
    result = rounded(type_, _by_pixel(name, *operands) if is_by_pixel else IN_DOUBLE[name](*operands))
    match name:
        case "fast_log":
            return Outcome(result, operands[0] <= 0)
        case "fast_pow":
            return Outcome(result, operands[0] < 0)
        case "fast_exp":
            return Outcome(result, result == math.inf)
    return Outcome(result)


RULES: dict[str, Rule] = {
    "add": _correctly_rounded(np.add),
    "sub": _correctly_rounded(np.subtract),
    "mul": _correctly_rounded(np.multiply),
    "div": _correctly_rounded(np.divide),
    "round": _correctly_rounded(np.rint),
    **{name: _correctly_rounded(getattr(np, name)) for name in ("sqrt", "abs", "floor", "ceil", "trunc")},
    "min": lambda _, a, b: np.where(a.data < b.data, a.data, b.data),
    "max": lambda _, a, b: np.where(a.data > b.data, a.data, b.data),
    **{name: partial(_transcendental, name) for name in IN_DOUBLE},
}
