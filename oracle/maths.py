"""Real functions in double precision, with IEEE's answers where Python would raise."""

import math
from collections.abc import Callable


def divide(a: float, b: float) -> float:
    if b != 0:
        return a / b
    return math.nan if a == 0 or a != a else math.copysign(math.inf, a) * math.copysign(1, b)


def _total(function: Callable[[float], float], odd: bool = False) -> Callable[[float], float]:
    def total(a: float) -> float:
        try:
            return function(a)
        except ValueError:
            return math.nan
        except OverflowError:
            return math.copysign(math.inf, a) if odd else math.inf

    return total


def _integral(function: Callable[[float], int]) -> Callable[[float], float]:
    return lambda a: math.copysign(function(a), a) if math.isfinite(a) else a


def _power(a: float, b: float) -> float:
    try:
        return math.pow(a, b)
    except (OverflowError, ValueError):
        if a < 0 and b % 1:
            return math.nan
        return math.copysign(math.inf, a) if b % 2 == 1 else math.inf


_sqrt = _total(math.sqrt)
FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: _total(getattr(math, name)) for name in ("sin", "cos", "tan", "asin", "acos", "atan", "exp", "erf")},
    **{name: _total(getattr(math, name)) for name in ("cosh", "tanh", "asinh", "acosh")},
    "sinh": _total(math.sinh, odd=True),
    "atanh": _total(lambda a: math.copysign(math.inf, a) if abs(a) == 1 else math.atanh(a)),
    "log": _total(lambda a: -math.inf if a == 0 else math.log(a)),
    "sqrt": _sqrt,
    "atan2": math.atan2,
    "pow": _power,
    "floor": _integral(math.floor),
    "ceil": _integral(math.ceil),
    "trunc": _integral(math.trunc),
    "round": _integral(round),
    "fast_inverse": lambda a: divide(1, a),
    "fast_inverse_sqrt": lambda a: divide(1, _sqrt(a)),
}
# An approximation means the function that it approximates.
FUNCTIONS |= {f"fast_{name}": FUNCTIONS[name] for name in ("sin", "cos")}
