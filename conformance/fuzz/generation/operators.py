"""Single operators, on every type that they take, at the values where an implementation goes wrong.

The other generators bound their values, so that nothing is undefined. Here the operands cover their whole types, and
each point that the oracle finds undefined is replaced by one that it does not.
"""

import math
import operator
import random
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import oracle
import refhalide as hl
from conformance.fuzz.generation.arithmetic import any_type, input_type
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.profiles import Profile
from refhalide.ir.program import Request
from refhalide.ir.types import F16, F32, U8, U16, U32, Kind, ScalarType
from refhalide.lang.expressions.types import public_type, scalar_of
from refhalide.support.errors import HalideError, UndefinedError

# Compiling takes most of a trial, so several operators share one pipeline, as the elements of a Tuple.
_OPERATORS_AT_ONCE = 5
_LEAST_POINTS = 64
_ODD_LANES = (2, 3, 5, 6, 7, 12)
_GPU_THREADS = 4
_GPU_LANES = {1: 4, 2: 2, 3: 1, 4: 3}
_ON_ANY = {
    1: "neg abs",
    2: "add sub mul truediv min max absd lt le eq ne",
}
_ON_INTEGERS = {
    1: "invert popcount count_leading_zeros count_trailing_zeros",
    2: "mod and_ or_ xor div_round_to_zero mod_round_to_zero saturating_add saturating_sub halving_add halving_sub "
    "rounding_halving_add widening_add widening_sub widening_mul",
}
_ON_FLOATS = {1: "floor ceil round trunc sqrt is_nan is_inf is_finite"}
_SHIFTS = "lshift rshift rounding_shift_left rounding_shift_right widening_shift_left widening_shift_right"


def random_operators(dice: Dice, profile: Profile) -> Request:
    """One Func, with its inputs bound."""
    x, out = hl.Var("x"), hl.Func("out")
    lanes = _lanes(dice, profile)
    step = lanes * _GPU_THREADS if profile.device == "gpu" else lanes
    points = step * math.ceil(_LEAST_POINTS / step)
    values: list[hl.Expr] = []
    while len(values) < _OPERATORS_AT_ONCE:
        operation = _Operation(dice, profile, x, points, f"in{len(values)}")
        if (value := operation.defined_everywhere()) is not None:
            values.append(value)
    out[x] = tuple(values)
    if lanes > 1:
        out.vectorize(x, lanes)
    if profile.device == "gpu":
        out.gpu_tile(x, hl.Var("block"), hl.Var("thread"), _GPU_THREADS)
    return hl.Pipeline(out)._request([points])


def _lanes(dice: Dice, profile: Profile) -> int:
    if profile.device == "gpu":
        return dice.weighted(_GPU_LANES)
    if profile.device == "hvx":
        return 128
    if dice.percent(25):
        return dice.pick((1, 1, *_ODD_LANES))
    return profile.vector_bytes // dice.pick((1, 1, 2, 2, 4))


def _function(name: str) -> Callable[..., hl.Expr]:
    return getattr(hl, name, None) or getattr(operator, name)  # type: ignore[no-any-return]


class _Operation:
    """One operator, with an input of its own for each operand that is no constant."""

    def __init__(self, dice: Dice, profile: Profile, x: hl.Var, points: int, name: str) -> None:
        self._dice = dice
        self._profile = profile
        self._x = x
        self._points = points
        self._name = name
        self._arrays: list[NDArray[Any]] = []

    def defined_everywhere(self) -> hl.Expr | None:
        """None if the front end refuses the types, or no point is defined."""
        f = hl.Func("f")
        try:
            f[self._x] = value = self._storable(self._value())
            defined = [point for point in range(self._points) if _is_defined(f, point)]
        except HalideError:
            return None
        if not defined:
            return None
        for array in self._arrays:
            array[...] = np.resize(array[defined], self._points)
        return value

    def _storable(self, value: hl.Expr) -> hl.Expr:
        """A consumer that follows at once is often part of the pattern that Halide matches."""
        type_ = scalar_of(value.type())
        if type_.is_bool:
            return hl.Expr(hl.select(value, hl.u8(1), hl.u8(2)))
        if self._dice.percent(20):
            return self._cast(value)
        return value

    def _value(self) -> hl.Expr:
        dice = self._dice
        type_ = input_type(dice, self._profile)
        kinds = {self._plain: 12, self._conversion: 4, self._choice: 1}
        if not type_.is_float:
            kinds |= {self._shift: 4, self._mixed: 3, self._lerp: 1, self._bits: 1}
        # Halide has no 128-bit product.
        if not type_.is_float and type_.bits < 64:
            kinds |= {self._scaled: 2}
        return dice.weighted(kinds)(type_)

    def _plain(self, type_: ScalarType) -> hl.Expr:
        tables = (_ON_ANY, _ON_FLOATS if type_.is_float else _ON_INTEGERS)
        name, count = self._dice.pick(
            [(name, count) for table in tables for count, names in table.items() for name in names.split()]
        )
        first = self._read(type_, is_finite=not name.startswith("is_"))
        return _function(name)(first, *(self._operand(type_) for _ in range(count - 1)))

    def _conversion(self, type_: ScalarType) -> hl.Expr:
        return self._cast(self._read(type_))

    def _cast(self, value: hl.Expr) -> hl.Expr:
        type_ = public_type(input_type(self._dice, self._profile))
        return hl.cast(type_, value) if self._dice.percent(50) else hl.saturating_cast(type_, value)

    def _choice(self, type_: ScalarType) -> hl.Expr:
        """The mask has another width than the values."""
        other = any_type(self._dice, self._profile)
        if self._dice.percent(30):
            return hl.Expr(hl.mux(self._read(U8) % 3, [self._read(type_), self._operand(type_), self._operand(type_)]))
        return hl.Expr(hl.select(self._read(other) < self._operand(other), self._read(type_), self._operand(type_)))

    def _shift(self, type_: ScalarType) -> hl.Expr:
        count = type_.with_kind(self._dice.pick((Kind.UINT, Kind.INT)))
        return _function(self._dice.pick(_SHIFTS.split()))(self._read(type_), self._count(count, type_.bits - 1))

    def _mixed(self, type_: ScalarType) -> hl.Expr:
        """Operands of two signs or two widths."""
        name = self._dice.pick(("widening_mul", "widen_right_add", "widen_right_sub", "widen_right_mul"))
        other = type_.with_kind(Kind.UINT if type_.is_int else Kind.INT) if name == "widening_mul" else type_.widened()
        return _function(name)(self._read(other), self._operand(type_))

    def _scaled(self, type_: ScalarType) -> hl.Expr:
        dice = self._dice
        usual = hl.cast(hl.UInt(type_.bits), type_.bits - dice.below(2))
        count = usual if dice.percent(50) else self._count(type_.with_kind(Kind.UINT), type_.bits)
        function = dice.pick((hl.mul_shift_right, hl.rounding_mul_shift_right))
        return function(self._read(type_), self._operand(type_), count)

    def _lerp(self, type_: ScalarType) -> hl.Expr:
        return hl.lerp(self._read(type_), self._operand(type_), self._read(self._dice.pick((U8, U16, U32))))

    def _bits(self, type_: ScalarType) -> hl.Expr:
        if self._dice.percent(50):
            return _function("concat_bits")([self._read(type_), self._operand(type_)])
        position = self._count(type_.with_kind(Kind.UINT), type_.bits - 1)
        return _function("extract_bits")(hl.UInt(8), self._read(type_), position)

    def _count(self, type_: ScalarType, most: int) -> hl.Expr:
        counts = range(-most if type_.is_int else 0, most + 1)
        if self._dice.percent(50):
            return hl.cast(public_type(type_), self._dice.pick(counts))
        return self._input(np.array(self._random().choices(counts, k=self._points), type_.dtype))

    def _operand(self, type_: ScalarType) -> hl.Expr:
        if self._dice.percent(70):
            return self._read(type_)
        number = self._dice.pick(_edges(type_))
        exact = hl.f64(number) if type_.is_float else hl.i64(number) if number < 0 else hl.u64(number)
        return hl.cast(public_type(type_), exact)

    def _read(self, type_: ScalarType, is_finite: bool = True) -> hl.Expr:
        chance = self._random()
        edges = _edges(type_) + ([] if is_finite else [np.inf, -np.inf, np.nan] * 5)
        numbers = [
            chance.choice(edges) if chance.random() < 0.6 else _noise(chance, type_) for _ in range(self._points)
        ]
        return self._input(np.array(numbers, type_.dtype))

    def _random(self) -> random.Random:
        return random.Random(self._dice.below(1 << 16))

    def _input(self, array: NDArray[Any]) -> hl.Expr:
        buffer = hl.Buffer(array)
        image = hl.ImageParam(buffer.type(), 1, f"{self._name}{'abcd'[len(self._arrays)]}")
        image.set(buffer)
        self._arrays.append(array)
        return hl.Expr(image[self._x])


def _is_defined(f: hl.Func, point: int) -> bool:
    try:
        oracle.value_at(f, point)
    except UndefinedError:
        return False
    return True


def _edges(type_: ScalarType) -> list[Any]:
    """Ties, and the limits of every integer type. There are no subnormals, which a processor may flush."""
    limits = [
        sign * 2**bits + step for bits in (7, 8, 15, 16, 31, 32, 63, 64) for sign in (1, -1) for step in (-1, 0, 1)
    ]
    numbers = [*range(-3, 4), 5, 7, 10, 100, -100, *limits]
    if not type_.is_float:
        halves = [type_.max // 2, type_.max // 2 + 1, type_.max, type_.min]
        return [each for each in [*numbers, *halves] if type_.min <= each <= type_.max]
    numbers += [0.5, 1.5, 2.5, -0.5, -2.5, 0.25, 254.5, 255.5, 2**23 + 1, 2**52 + 1, 3e9]
    most = float(np.finfo(type_.dtype).max)
    return [float(type_.dtype.type(each)) for each in numbers if abs(each) <= most]


def _noise(chance: random.Random, type_: ScalarType) -> float:
    """Every magnitude is as likely as any other."""
    if type_.is_float:
        return (
            chance.choice((1, -1)) * chance.uniform(1, 2) * 2.0 ** chance.randint(-3, {F16: 7, F32: 40}.get(type_, 70))
        )
    return chance.randint(type_.min, type_.max) >> chance.choice((0, chance.randrange(type_.bits)))
