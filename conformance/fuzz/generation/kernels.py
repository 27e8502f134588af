"""Small vector kernels, in the patterns that a processor has instructions for.

They widen, narrow and saturate, load and store interleaved elements, and reduce across lanes, at the natural number of
lanes and at odd ones.
"""

from collections.abc import Callable

import refhalide as hl
from conformance.fuzz.generation import values as v
from conformance.fuzz.generation.arithmetic import Arithmetic, any_type
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.profiles import Profile
from conformance.fuzz.generation.values import Value
from refhalide.ir.types import F32, I8, I16, I32, I64, U8, U16, U32, U64, ScalarType
from refhalide.lang.expressions.types import public_type

T = hl.TailStrategy
_ODD_LANES = (2, 3, 5, 6, 7, 9, 12, 24)
_STRIDES = {2: 5, 3: 5, 4: 5, 5: 1, 6: 1, 8: 1}
# The types of two factors, and of their sum.
_DOT_PRODUCTS = {
    (U8, U8, U32): 3, (I8, I8, I32): 3, (U8, I8, I32): 3, (U8, U8, I32): 2, (U8, I8, I16): 2, (U8, U8, U16): 2,
    (I8, I8, I16): 1, (I16, I16, I32): 3, (U16, U16, U32): 2, (U16, U16, U64): 1, (I16, I16, I64): 1,
    (F32, F32, F32): 1,
}  # fmt: skip


def random_kernel(dice: Dice, profile: Profile) -> tuple[hl.Func, list[int]]:
    """A scheduled Func whose inputs are not bound, and a size that has whole vectors and mostly a tail."""
    return _Kernel(dice, profile).draw()


class _Kernel:
    def __init__(self, dice: Dice, profile: Profile) -> None:
        self._dice = dice
        self._profile = profile
        self._x = hl.Var("x")
        self._type = any_type(dice, profile)
        self._inputs: dict[ScalarType, hl.ImageParam] = {}
        natural = profile.vector_bytes // dice.pick((self._type.bytes, self._type.bytes, 1, 2))
        scaled = max(2, int(natural * dice.weighted({1.0: 6, 0.5: 2, 2.0: 2, 4.0: 1})))
        self._lanes = dice.pick(_ODD_LANES) if dice.percent(25) else min(scaled, 64)
        self._tail = dice.weighted({T.Auto: 5, T.RoundUp: 2, T.GuardWithIf: 2, T.Predicate: 1})

    def draw(self) -> tuple[hl.Func, list[int]]:
        dice = self._dice
        kinds = {self._elementwise: 8, self._interleaved: 4, self._planes_in_storage: 2, self._across_lanes: 5}
        out, points_in_a_step = dice.weighted(kinds)()
        size = self._lanes * dice.between(1, 3) + dice.pick((0, 1, 1, self._lanes - 1))
        return out, [size * points_in_a_step]

    def _read(self, type_: ScalarType, index: hl.Expr) -> Value:
        if type_ not in self._inputs:
            self._inputs[type_] = hl.ImageParam(public_type(type_), 1, f"src_{type_.name}")
        return v.of_data(self._inputs[type_][index])

    def _loads(self, x: hl.Expr) -> Callable[[], Value]:
        """Each call reads near one resampling of `x`."""
        dice = self._dice
        types = [self._type if dice.percent(50) else any_type(dice, self._profile) for _ in range(2)]
        kind = dice.weighted({"dense": 10, "strided": 6, "reversed": 1, "repeated": 1})
        stride = dice.weighted(_STRIDES)
        base = {"dense": x, "strided": x * stride, "reversed": 7 - x, "repeated": x / stride}[kind]
        return lambda: self._read(dice.pick(types), base + dice.below(stride))

    def _value(self, x: hl.Expr, depth: int) -> Value:
        return Arithmetic(self._dice, self._profile, self._loads(x)).value(self._type, depth)

    def _elementwise(self) -> tuple[hl.Func, int]:
        dice, x, out = self._dice, self._x, hl.Func("out")
        if dice.percent(25):
            # A value that is stored between two operations hides each from the other's pattern.
            stored = hl.Func("stored")
            stored[x] = (first := self._value(hl.Expr(x), 1)).expr
            second = Arithmetic(dice, self._profile, lambda: first.like(stored[x + dice.below(2)]))
            out[x] = second.value(any_type(dice, self._profile), 1).expr
            stored.compute_root().vectorize(x, self._lanes, T.RoundUp)
        else:
            out[x] = self._value(hl.Expr(x), dice.between(1, 2)).expr
        return out.vectorize(x, self._lanes, self._tail), 1

    def _planes(self, x: hl.Expr, which: hl.Expr, count: int) -> Value:
        planes = [v.tamed(self._value(x, self._dice.below(2))) for _ in range(count)]
        return v.either(hl.mux(which, [each.expr for each in planes]), *planes)

    def _interleaved(self) -> tuple[hl.Func, int]:
        x, out, count = self._x, hl.Func("out"), self._dice.weighted(_STRIDES)
        out[x] = self._planes(x / count, x % count, count).expr
        if self._dice.percent(25):
            return out.align_bounds(x, count).vectorize(x, self._lanes * count, T.RoundUp), count
        pixel, c = hl.Var("pixel"), hl.Var("c")
        out.align_bounds(x, count).split(x, pixel, c, count, T.RoundUp).unroll(c)
        return out.vectorize(pixel, self._lanes, self._tail), count

    def _planes_in_storage(self) -> tuple[hl.Func, int]:
        x, c, count = self._x, hl.Var("c"), self._dice.weighted(_STRIDES)
        packed, out = hl.Func("packed"), hl.Func("out")
        packed[c, x] = self._planes(hl.Expr(x), hl.Expr(c), count).expr
        out[x] = packed[x % count, x / count]
        packed.compute_root().bound(c, 0, count).unroll(c).vectorize(x, self._lanes, self._tail)
        return out, count

    def _across_lanes(self) -> tuple[hl.Func, int]:
        dice, x = self._dice, self._x
        count = dice.weighted({2: 4, 4: 6, 3: 1, 8: 2, 16: 1})
        r = hl.RDom([(0, count * dice.pick((1, 1, 2)))], "r")
        first, second, wide = dice.weighted(_DOT_PRODUCTS)
        step = dice.pick((count, count, 1))
        a = v.converted(self._read(first, x * step + r), wide)
        b = v.converted(self._read(second, dice.pick((x * step + r + 1, hl.Expr(r)))), wide)
        kind = dice.weighted({"product": 8, "sum": 3, "min": 1, "max": 1, "saturating": 2 if wide is I16 else 0})
        if kind in ("min", "max"):
            a = self._read(first, x * step + r)
        term = v.with_headroom(v.multiplied(a, b) if kind in ("product", "saturating") else a, 2 * count).expr
        total, out = hl.Func("total"), hl.Func("out")
        total[x] = hl.cast(term.type(), dice.below(2))
        combine = {"min": hl.min, "max": hl.max, "saturating": hl.saturating_add}.get(kind)
        total[x] = combine(total[x], term) if combine else total[x] + term
        out[x] = total[x]
        xi = hl.Var("xi")
        out.split(x, x, xi, self._lanes, self._tail).vectorize(xi)
        total.compute_at(out, x).vectorize(x, self._lanes, T.RoundUp)
        update = total.update()
        # Regrouping a saturating sum of signed terms changes it.
        if kind != "saturating":
            update.atomic().vectorize(r, count)
        if kind == "saturating" or dice.percent(80):
            update.vectorize(x, self._lanes, T.RoundUp)
        return out, 1
