"""Halide's operators on one type, for numpy scalars and arrays alike."""

import operator
from functools import cache
from typing import Any

import numpy as np

from refhalide.ir.types import BF16, BOOL, F32, Kind, ScalarType
from refhalide.kernels.casts import Kernel, cast, choose, to_bfloat

_array = np.ndarray
_PLAIN: dict[str, Kernel] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "eq": operator.eq,
    "ne": operator.ne,
}
# Arithmetic modulo 2, where a zero divisor gives 0.
_ONE_BIT: dict[str, Kernel] = {
    "add": operator.xor,
    "sub": operator.xor,
    "absd": operator.xor,
    "mul": operator.and_,
    "div": operator.and_,
    "mod": lambda a, b: a & b & np.False_,
    "min": operator.and_,
    "max": operator.or_,
}


def _signed_div(a: Any, b: Any) -> Any:
    """Euclidean. numpy floors, and gives 0 for a zero divisor."""
    if type(b) is not _array and b >= 0:
        return a // b
    return a // b + ((b < 0) & (a % b != 0))


def _signed_mod(a: Any, b: Any) -> Any:
    if type(b) is not _array and b >= 0:
        return a % b
    remainder = a % b
    return choose(remainder < 0, remainder - b, remainder)


def _float_mod(a: Any, b: Any) -> Any:
    return a - b * np.floor(a / b)


def _integer_min(a: Any, b: Any) -> Any:
    return np.minimum(a, b) if type(a) is _array or type(b) is _array else a if a < b else b


def _integer_max(a: Any, b: Any) -> Any:
    return np.maximum(a, b) if type(a) is _array or type(b) is _array else a if a > b else b


_UNSIGNED: dict[str, Kernel] = {"div": operator.floordiv, "mod": operator.mod, "min": _integer_min, "max": _integer_max}
_SIGNED: dict[str, Kernel] = {
    **_UNSIGNED,
    "div": _signed_div,
    "mod": _signed_mod,
    "div_round_to_zero": lambda a, b: (a - np.fmod(a, b)) // b,
    "mod_round_to_zero": np.fmod,
}
_FLOAT: dict[str, Kernel] = {
    "div": operator.truediv,
    # With a NaN on either side, these give the second operand.
    "min": lambda a, b: choose(a < b, a, b),
    "max": lambda a, b: choose(a > b, a, b),
    "abs": operator.abs,
}
NAMES = frozenset({*_PLAIN, *_ONE_BIT, *_SIGNED, *_FLOAT})


@cache
def arithmetic(name: str, type_: ScalarType) -> Kernel:
    """The operator `name` on operands of `type_`."""
    if type_ is BOOL:
        return _ONE_BIT.get(name) or _PLAIN[name]
    if type_.is_float:
        return _float_arithmetic(name, type_)
    unsigned = type_.with_kind(Kind.UINT).dtype
    if name == "abs":
        return lambda a: abs(a).view(unsigned)
    if name == "absd":
        return lambda a, b: (_integer_max(a, b) - _integer_min(a, b)).view(unsigned)
    return _PLAIN.get(name) or (_SIGNED if type_.is_int else _UNSIGNED)[name]


def _float_arithmetic(name: str, type_: ScalarType) -> Kernel:
    if name == "mod":
        if type_.bits > 16:
            return _float_mod
        # As in Halide, the 16-bit floats take their remainder in float32.
        widen, narrow = cast(F32, type_), cast(type_, F32)
        return lambda a, b: narrow(_float_mod(widen(a), widen(b)))
    if name == "absd":
        sub = arithmetic("sub", type_)
        return lambda a, b: abs(sub(a, b))
    kernel = _PLAIN.get(name) or _FLOAT[name]
    if type_ is BF16 and name in ("add", "sub", "mul", "div"):
        return lambda a, b: to_bfloat(kernel(a.astype(np.float64), b))
    return kernel
