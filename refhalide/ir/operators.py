"""The one table of operators: name, arity, typing and traits. It says nothing of their values.

The oracle and the executor each give an operator its meaning, apart, so that one mistake cannot hide on both sides.
"""

import enum
from collections.abc import Callable
from dataclasses import dataclass

from refhalide.ir.types import BOOL, Kind, ScalarType, scalar_type


class Trait(enum.Flag):
    NONE = 0
    # Its operands are integers.
    INTEGER = enum.auto()
    # Its operands are floats.
    REAL = enum.auto()
    # IEEE 754 does not fix its result, so maths libraries differ in the last places.
    INEXACT = enum.auto()
    # It never falls as its one operand rises.
    RISING = enum.auto()
    # Its value is its first operand, and the rest is advice to the compiler.
    HINT = enum.auto()
    # It prints or checks something, so it runs even where its value is not used.
    EFFECT = enum.auto()
    # The front end defines it by other operators. Its first operand is that expansion, and the rest are the operands
    # as the user wrote them. The executor takes the first, and the oracle has its own rule for the rest.
    COMPOSITE = enum.auto()


Typing = Callable[..., ScalarType]


@dataclass(frozen=True)
class Operator:
    """An `arity` of None is any number. `typing` gives the result's type from the operands'. Without one, the caller
    chooses the type. `symbol` is its infix form in Python.
    """

    name: str
    arity: int | None
    typing: Typing | None
    traits: Trait = Trait.NONE
    symbol: str = ""


def _first(first: ScalarType, *_: ScalarType) -> ScalarType:
    return first


def _second(_: ScalarType, second: ScalarType, *__: ScalarType) -> ScalarType:
    return second


def _bool(*_: ScalarType) -> ScalarType:
    return BOOL


def _magnitude(first: ScalarType, *_: ScalarType) -> ScalarType:
    return first.with_kind(Kind.UINT) if first.is_int else first


def _widened(first: ScalarType, *_: ScalarType) -> ScalarType:
    return first.widened()


def _widened_difference(first: ScalarType, _: ScalarType) -> ScalarType:
    return first.widened().with_kind(Kind.INT) if first.is_uint else first.widened()


def _widened_product(first: ScalarType, second: ScalarType) -> ScalarType:
    return first.widened().with_kind(Kind.INT) if second.is_int else first.widened()


def _concatenated(*parts: ScalarType) -> ScalarType:
    return scalar_type(parts[0].kind, parts[0].bits * len(parts))


def _each(names: str, arity: int | None, typing: Typing | None, traits: Trait = Trait.NONE) -> list[Operator]:
    return [Operator(name, arity, typing, traits) for name in names.split()]


def _infix(typing: Typing, traits: Trait, symbols: dict[str, str]) -> list[Operator]:
    return [Operator(name, 2, typing, traits, symbol) for name, symbol in symbols.items()]


_APPROXIMATE = Trait.REAL | Trait.INEXACT
_TABLE = [
    *_infix(_first, Trait.NONE, {"add": "+", "sub": "-", "mul": "*", "div": "/", "mod": "%"}),
    *_infix(_bool, Trait.NONE, {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}),
    *_infix(_first, Trait.INTEGER, {"and": "&", "or": "|", "xor": "^", "shift_left": "<<", "shift_right": ">>"}),
    *_each("min max", 2, _first),
    *_each("abs", 1, _magnitude),
    *_each("absd", 2, _magnitude),
    *_each("lerp", 3, _first),
    *_each("select", 3, _second),
    *_each("mux", None, _second),
    *_each("cast saturating_cast reinterpret", 1, None),
    *_each("extract_bits", 2, None),
    *_each("concat_bits", None, _concatenated),
    *_each("undef", 0, None),
    *_each("random", None, None),
    # Fixed point.
    *_each("not popcount count_leading_zeros count_trailing_zeros", 1, _first, Trait.INTEGER),
    *_each("div_round_to_zero mod_round_to_zero", 2, _first, Trait.INTEGER),
    *_each("saturating_add saturating_sub halving_add halving_sub rounding_halving_add", 2, _first, Trait.INTEGER),
    *_each("widening_add", 2, _widened),
    *_each("widening_sub", 2, _widened_difference),
    *_each("widening_mul", 2, _widened_product),
    *_each("widen_right_add widen_right_sub widen_right_mul", 2, _first, Trait.INTEGER),
    *_each("widening_shift_left widening_shift_right", 2, _widened, Trait.INTEGER),
    *_each("rounding_shift_left rounding_shift_right", 2, _first, Trait.INTEGER),
    *_each("mul_shift_right rounding_mul_shift_right", 3, _first, Trait.INTEGER),
    # Floats.
    *_each("is_nan is_inf is_finite", 1, _bool, Trait.REAL),
    *_each("floor ceil round trunc sqrt", 1, _first, Trait.REAL | Trait.RISING),
    *_each("exp log atan tanh erf fast_exp fast_log", 1, _first, _APPROXIMATE | Trait.RISING),
    *_each("sin cos tan asin acos sinh cosh asinh acosh atanh", 1, _first, _APPROXIMATE),
    *_each("fast_sin fast_cos fast_inverse fast_inverse_sqrt", 1, _first, _APPROXIMATE),
    *_each("atan2 pow fast_pow", 2, _first, _APPROXIMATE),
    # Hints and effects. A message takes its condition, its result, and then the values that it shows.
    *_each("likely likely_if_innermost strict_float", 1, _first, Trait.HINT),
    *_each("memoize_tag", None, _first, Trait.HINT),
    *_each("unsafe_promise_clamped", 3, _first, Trait.EFFECT),
    *_each("print require", None, _second, Trait.EFFECT),
    # After the expansion: a value and its two limits.
    *_each("clamp", 4, _first, Trait.COMPOSITE),
    # After the expansion: a coordinate, a min and an extent. The result is the coordinate to read.
    *_each("repeat_edge repeat_image mirror_image mirror_interior", 4, _first, Trait.COMPOSITE),
    # After the expansion: the value inside, the value outside, then a coordinate, a min and an extent for each bound.
    *_each("constant_exterior", None, _first, Trait.COMPOSITE),
    # These mark the term of an inline reduction, in the update that the front end writes for it.
    *_each("sum product minimum maximum argmin argmax", 1, _first, Trait.COMPOSITE),
]
OPERATORS = {operator.name: operator for operator in _TABLE}


def having(traits: Trait) -> frozenset[str]:
    """The names of the operators that have any of these traits."""
    return frozenset(operator.name for operator in _TABLE if operator.traits & traits)


INFIX = {operator.name: operator.symbol for operator in _TABLE if operator.symbol}
EFFECTS = having(Trait.EFFECT)
COMPOSITES = having(Trait.COMPOSITE)
