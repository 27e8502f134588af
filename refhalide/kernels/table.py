"""The numpy implementation of each operator and intrinsic.

A kernel takes numpy scalars or broadcastable arrays of its operands' dtypes, and gives the result's dtype. Kernels
also run on uninitialised memory and on arms that are not chosen, so under `np.errstate(all="ignore")` they are total:
where Halide leaves the result undefined they give some value.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from refhalide.ir.types import BOOL, F64, I32, U8, U32, ScalarType
from refhalide.kernels import casts, fixed_point
from refhalide.kernels.arithmetic import NAMES, arithmetic
from refhalide.kernels.casts import Kernel, cast, choose
from refhalide.kernels.interpolation import lerp

_CASTS: dict[str, fixed_point.Builder] = {
    "cast": cast,
    "saturating_cast": casts.saturating_cast,
    "reinterpret": casts.reinterpret,
}
_EXACT: dict[str, Kernel] = {
    "select": choose,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "round": np.rint,
    "sqrt": np.sqrt,
    "is_nan": np.isnan,
    "is_inf": np.isinf,
    "is_finite": np.isfinite,
}
_erf = np.frompyfunc(math.erf, 1, 1)
# Computed in float64 and then rounded. The `fast_` forms are the functions that they approximate.
_REAL: dict[str, Kernel] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "exp", "log")},
    **{name: getattr(np, name) for name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")},
    "pow": np.float_power,
    "erf": lambda a: np.asarray(_erf(a), np.float64)[()],
    "inverse": np.reciprocal,
    "inverse_sqrt": lambda a: 1 / np.sqrt(a),
}


@cache
def kernel_for(name: str, result: ScalarType, operands: tuple[ScalarType, ...]) -> Kernel:
    if name in NAMES:
        return arithmetic(name, operands[0])
    if name in _CASTS:
        return _CASTS[name](result, operands[0])
    if name in _EXACT:
        return _EXACT[name]
    if name in fixed_point.BUILDERS:
        return _fixed_point(name, result, operands)
    if name == "lerp":
        return lerp(result, operands[2])
    if name == "mux":
        return _mux
    if name == "random":
        return _random(result)
    real, narrow = _REAL[name.removeprefix("fast_")], cast(result, F64)
    return lambda *values: narrow(real(*[value.astype(np.float64) for value in values]))


def _fixed_point(name: str, result: ScalarType, operands: tuple[ScalarType, ...]) -> Kernel:
    if result is not BOOL or not name.endswith(("_add", "_sub", "_left", "_right")):
        return fixed_point.BUILDERS[name](result, *operands)
    # numpy's bools do no arithmetic, so work in bytes.
    wide = tuple(U8 if type_ is BOOL else type_ for type_ in operands)
    kernel, casts_in = kernel_for(name, U8, wide), list(map(cast, wide, operands))
    narrow = casts.saturating_cast(BOOL, U8) if name.startswith("saturating") else cast(BOOL, U8)
    return lambda *values: narrow(kernel(*[widen(value) for widen, value in zip(casts_in, values, strict=True)]))


def _mux(which: Any, *values: Any) -> Any:
    if type(which) is not np.ndarray:
        return values[int(which) if 0 <= which < len(values) else -1]
    result = values[-1]
    for position, value in enumerate(values[:-1]):
        result = choose(which == position, value, result)
    return result


def _random(result: ScalarType) -> Kernel:
    """The three constants are Halide's, since the numbers must be the same as its."""
    unsigned, retype = cast(U32, I32), cast(result, U32)

    def draw(*items: Any) -> Any:
        state: Any = np.uint32(0)
        for item in items:
            state = state + unsigned(item)
            state = (state * 1040796640 + 1121052041) * state + 576942909
        bits = state ^ state >> 16
        return retype(bits >> 9) * 2.0**-23 if result.is_float else retype(bits)

    return draw
