"""Random well-typed expressions, with the fixed-point intrinsics and the patterns that vector units match."""

from collections.abc import Callable
from typing import Any

import refhalide as hl
from conformance.fuzz.generation import values as v
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.profiles import Profile
from conformance.fuzz.generation.values import Value
from refhalide.ir.types import BF16, I8, I16, I32, U8, U16, U32, U64, ScalarType
from refhalide.lang.expressions.types import public_type

_HALF_WIDTH = {U16: U8, I16: I8, U32: U16, I32: I16, U64: U32}
_DOUBLE_WIDTH = {U8: U16, I8: I16, U16: U32, I16: I32, U32: U64}
_SAME_TYPE = ("saturating_add", "saturating_sub", "halving_add", "halving_sub", "rounding_halving_add")
_COMPARISONS = ("__lt__", "__gt__", "__le__", "__ge__", "__eq__", "__ne__")


def any_type(dice: Dice, profile: Profile) -> ScalarType:
    """One of the profile's types."""
    return dice.weighted(profile.weights.types)


def input_type(dice: Dice, profile: Profile) -> ScalarType:
    """Halide's bindings cannot pass bfloat16 in."""
    return dice.weighted({type_: weight for type_, weight in profile.weights.types.items() if type_ is not BF16})


class Arithmetic:
    """`leaf` gives a read of some producer, in whatever type that has."""

    def __init__(self, dice: Dice, profile: Profile, leaf: Callable[[], Value]) -> None:
        self._dice = dice
        self._profile = profile
        self._leaf = leaf
        self._is_hvx = profile.device == "hvx"

    def value(self, type_: ScalarType, depth: int) -> Value:
        """An expression at most `depth` operations deep."""
        if depth <= 0:
            return v.converted(self._leaf(), type_)
        if self._dice.percent(self._profile.rare_construct_chance):
            return self._rare(type_, depth - 1)
        is_hvx = self._is_hvx
        is_for_vectors = is_hvx or self._profile.kernel_chance > 0
        makers = {self._sum: 22, self._product: 10, self._extremum: 7, self._choice: 8, self._conversion: 7}
        if type_.is_float:
            makers |= {self._real: 25}
        else:
            makers |= {self._quotient: 9}
        if type_.wraps:
            makers |= {self._bitwise: 7, self._intrinsic: 26 if is_for_vectors else 14}
        if type_ in _HALF_WIDTH and not (is_hvx and type_.bits == 64):
            makers |= {self._widening: 30 if is_for_vectors else 12}
        if type_ in _DOUBLE_WIDTH and not (is_hvx and type_.bits == 32):
            makers |= {self._narrowing: 30 if is_for_vectors else 12}
        # Some functions of a bfloat16 give a float32.
        return v.converted(self._dice.weighted(makers)(type_, depth - 1), type_)

    def condition(self, depth: int) -> hl.Expr:
        """A comparison, or two that are joined."""
        a, b = self._pair(any_type(self._dice, self._profile), depth)
        test: hl.Expr = getattr(a.expr, self._dice.pick(_COMPARISONS))(b.expr)
        if depth > 0 and self._dice.percent(25):
            other = self.condition(0)
            return self._dice.pick((test & other, test | other, hl.logical_not(test) & other))
        return test

    def _constant(self, type_: ScalarType) -> Value:
        if type_.is_float:
            return v.constant(type_, self._dice.pick((2, 0.5, -1.25, 3, 0.25, -2, 7)))
        extremes = (type_.max, type_.min, type_.max // 2 + 1, type_.max - 1) if type_.wraps else (-1, 255, -128)
        number = self._dice.pick(extremes) if self._dice.percent(15) else self._dice.between(1, 9)
        return v.constant(type_, -number if type_.is_int and 0 < number < 10 and self._dice.percent(30) else number)

    def _pair(self, type_: ScalarType, depth: int) -> tuple[Value, Value]:
        first = self.value(type_, depth)
        if self._dice.percent(25):
            return first, self._constant(type_)
        return first, self.value(type_, depth - self._dice.below(2))

    def _rare(self, type_: ScalarType, depth: int) -> Value:
        dice = self._dice
        a, b = v.comparable(*self._pair(type_, depth))
        kind = dice.pick(("remainder", "bits", "logic"))
        if kind == "logic":
            first = self.condition(0)
            second = self.condition(0)
            test = dice.pick((first ^ second, hl.select(first, second, hl.logical_not(second))))
            return v.either(hl.select(test, a.expr, b.expr), a, b)
        if type_.is_float and kind == "bits":
            a, b = v.tamed(a), v.tamed(b)
            return v.added(a, b).like(hl.absd(a.expr, b.expr))
        if type_.is_float:
            return v.converted(Value(hl.f32(a.expr) % 4, 4, a.grain), type_)
        if kind == "remainder":
            return Value(hl.mod_round_to_zero(a.expr, hl.cast(public_type(type_), dice.between(1, 7))), 7)
        joined = hl.concat_bits([v.converted(a, U8).expr, v.converted(b, U8).expr])
        return v.converted(Value(hl.reinterpret(hl.Int(16), joined)), type_)

    def _sum(self, type_: ScalarType, depth: int) -> Value:
        return v.added(*self._pair(type_, depth), subtract=self._dice.percent(40))

    def _product(self, type_: ScalarType, depth: int) -> Value:
        other = self.value(type_, depth - 1) if self._dice.percent(35) else self._constant(type_)
        return v.multiplied(self.value(type_, depth), other)

    def _extremum(self, type_: ScalarType, depth: int) -> Value:
        a, b = v.comparable(*self._pair(type_, depth))
        return v.either(self._dice.pick((hl.min, hl.max))(a.expr, b.expr), a, b)

    def _choice(self, type_: ScalarType, depth: int) -> Value:
        a, b = v.comparable(*self._pair(type_, depth))
        if self._dice.percent(25):
            return v.either(hl.mux(self.value(U8, 0).expr % 3, [a.expr, b.expr, a.expr]), a, b)
        return v.either(hl.select(self.condition(depth - 1), a.expr, b.expr), a, b)

    def _conversion(self, type_: ScalarType, depth: int) -> Value:
        source = self.value(any_type(self._dice, self._profile), depth)
        if type_.wraps and self._dice.percent(40):
            return Value(hl.saturating_cast(public_type(type_), source.expr))
        return v.converted(source, type_)

    def _real(self, type_: ScalarType, depth: int) -> Value:
        a = self.value(type_, depth)
        inexact = {} if self._profile.exact_floats else {"quotient": 2, "root": 1, "tenth": 2}
        kind = self._dice.weighted({"whole": 4, "abs": 1, **inexact})
        if kind == "whole":
            a = v.with_headroom(a, 2)
            return Value(self._dice.pick((hl.floor, hl.ceil, hl.trunc, hl.round))(a.expr), max(a.size + 1, 2))
        if kind == "quotient":
            return a.like(a.expr / (hl.abs(self.value(type_, 0).expr) + 1))
        if kind == "root":
            return Value(hl.sqrt(hl.abs(a.expr)), max(a.size, 1), a.grain)
        return a.like(hl.abs(a.expr) if kind == "abs" else a.expr * hl.cast(public_type(type_), hl.f64(0.1)))

    def _quotient(self, type_: ScalarType, depth: int) -> Value:
        dice = self._dice
        a = self.value(type_, depth)
        kinds = {"shift": 3}
        # Dividing 32 bits takes 64-bit lanes.
        if not self._is_hvx or type_.bits <= 16:
            kinds |= {"div": 3, "mod": 2}
        if not self._is_hvx:
            kinds |= {"by data": 1, "toward zero": 1}
        kind = dice.weighted(kinds)
        divisor = dice.pick((2, 3, 4, 5, 7, 8, 9, 16, 100)) * (-1 if type_.is_int and dice.percent(20) else 1)
        if kind == "shift":
            return Value(a.expr >> dice.between(1, min(type_.bits - 1, 10)), a.size + 1 if a.size < 2 else a.size)
        if kind == "by data":
            b = self.value(type_, 0)
            return Value(a.expr % b.expr, b.size) if dice.percent(50) else Value(a.expr / b.expr, max(a.size, 1))
        if kind == "toward zero":
            return a.like(hl.div_round_to_zero(a.expr, hl.cast(public_type(type_), divisor)))
        return Value(a.expr % divisor, abs(divisor)) if kind == "mod" else Value(a.expr / divisor, max(a.size, 1))

    def _bitwise(self, type_: ScalarType, depth: int) -> Value:
        a, b = (each.expr for each in self._pair(type_, depth))
        count = hl.cast(hl.UInt(type_.bits), b) % type_.bits
        choices: list[Callable[[], Any]] = [
            *(lambda: a & b, lambda: a | b, lambda: a ^ b, lambda: ~a, lambda: a << count, lambda: a >> count),
            lambda: a << self._dice.between(1, 7),
            lambda: self._dice.pick((hl.popcount, hl.count_leading_zeros, hl.count_trailing_zeros))(a),
        ]
        return Value(self._dice.pick(choices)())

    def _intrinsic(self, type_: ScalarType, depth: int) -> Value:
        dice = self._dice
        a, b = (each.expr for each in self._pair(type_, depth))
        widening = {"scale": 3, "lerp": 2} if type_.bits < (32 if self._is_hvx else 64) else {}
        kind = dice.weighted({"pair": 10, "absd": 3, "abs": 1, "round": 3, **widening})
        if kind == "pair":
            return Value(getattr(hl, dice.pick(_SAME_TYPE))(a, b))
        if kind in ("absd", "abs"):
            return Value(hl.cast(public_type(type_), hl.abs(a) if kind == "abs" and type_.is_int else hl.absd(a, b)))
        if kind == "round":
            return Value(hl.rounding_shift_right(a, dice.between(1, min(type_.bits - 1, 8))))
        if kind == "lerp":
            return Value(hl.lerp(a, b, self.value(U8, 0).expr))
        shift = dice.pick((type_.bits - 1, type_.bits, dice.between(1, type_.bits)))
        return Value(dice.pick((hl.mul_shift_right, hl.rounding_mul_shift_right))(a, b, shift))

    def _widening(self, type_: ScalarType, depth: int) -> Value:
        dice = self._dice
        half = _HALF_WIDTH[type_]
        half = U8 if type_ is I16 and dice.percent(50) else half
        product = {"mul": 3} if type_.wraps else {}
        kind = dice.weighted({"weighted sum": 5, "add": 2, "sub": 1, **product, "shift": 1, "right": 1})
        a, b = self._pair(half, depth)
        if kind == "weighted sum":
            terms = [a, *(self.value(half, 0) for _ in range(dice.between(1, 3)))]
            total, *rest = [v.multiplied(v.converted(term, type_), self._small(type_)) for term in terms]
            for term in rest:
                total = v.added(total, term)
            return total
        if kind == "right" and type_.wraps and half.kind is type_.kind:
            name = dice.pick(("add", "sub", "mul"))
            return Value(getattr(hl, f"widen_right_{name}")(self.value(type_, 0).expr, a.expr))
        if kind in ("shift", "right"):
            return v.converted(Value(hl.widening_shift_left(a.expr, dice.between(1, 7)), a.most * 128), type_)
        return v.converted(Value(getattr(hl, f"widening_{kind}")(a.expr, b.expr), 2 * a.most), type_)

    def _small(self, type_: ScalarType) -> Value:
        negative = (-1, -2, -5) if type_.is_int else ()
        return v.constant(type_, self._dice.pick((1, 2, 3, 4, 6, 9, *negative)))

    def _narrowing(self, type_: ScalarType, depth: int) -> Value:
        dice = self._dice
        wide = self.value(I16 if type_ is U8 and dice.percent(50) else _DOUBLE_WIDTH[type_], depth)
        shift = dice.between(1, type_.bits)
        rounded = v.added(wide, v.constant(wide.type, 1 << min(shift, 7) - 1)).expr >> min(shift, 7)
        scaled = dice.pick((wide.expr, wide.expr >> shift, rounded, hl.rounding_shift_right(wide.expr, shift)))
        return Value((hl.saturating_cast if dice.percent(60) else hl.cast)(public_type(type_), scaled))
