"""Random float pipelines that really round: filters, curves, cancellation, recursion and quantisation.

Their values stay near 1 and within each function's domain, as in an image pipeline.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import refhalide as hl
from conformance.fuzz.generation.dice import Dice
from refhalide.ir.program import Request

_WIDTH, _HEIGHT = 24, 10
_CURVES: list[Callable[[hl.Expr], hl.Expr]] = [
    *(hl.sin, hl.cos, hl.atan, hl.tanh, hl.asinh, hl.abs),
    lambda a: hl.exp(-a * a),
    lambda a: 1 / (1 + hl.exp(-3 * hl.clamp(a, -9, 9))),
    lambda a: hl.log(hl.abs(a) + 0.3),
    lambda a: hl.sqrt(hl.max(a, 0)),
    lambda a: hl.pow(hl.clamp(a, 0, 2), 1 / 2.2),
    lambda a: hl.pow(hl.abs(a) + 0.1, hl.sin(a)),
    lambda a: hl.tan(hl.clamp(a, -1, 1)),
    lambda a: hl.asin(hl.clamp(a, -0.9, 0.9)) + hl.acos(hl.clamp(a * 0.3, -0.9, 0.9)),
    lambda a: hl.sinh(hl.clamp(a, -2, 2)) / hl.cosh(hl.clamp(a * 0.7, -2, 2)),
    lambda a: hl.atanh(hl.clamp(a, -0.8, 0.8)) + hl.acosh(hl.abs(a) + 1.2),
    lambda a: hl.atan2(a, a * a + 0.2),
    lambda a: hl.max(a - 0.3, 0) * 1.7,
    lambda a: hl.min(a * 3, 1.1),
    lambda a: a - hl.floor(a * 2.3) / 2.3,
]
# Halide has these for float32 alone.
_SINGLE_CURVES: list[Callable[[hl.Expr], hl.Expr]] = [
    hl.erf,
    lambda a: hl.fast_exp(hl.clamp(a, -4, 1)),
    lambda a: hl.fast_log(hl.abs(a) + 0.3),
    lambda a: hl.fast_pow(hl.abs(a) + 0.1, 0.7),
    lambda a: hl.fast_sin(a) + hl.fast_cos(a * 2),
    lambda a: hl.fast_inverse(hl.abs(a) + 0.7) + hl.fast_inverse_sqrt(a * a + 0.5),
]


def random_reals(dice: Dice) -> Request:
    """With a schedule that only inlines, vectorises and regroups."""
    with warnings.catch_warnings():
        # The front end warns of each literal that float32 does not hold, and those are the point here.
        warnings.simplefilter("ignore", RuntimeWarning)
        output = _Generator(dice).output()
    return output._request([dice.between(9, _WIDTH), dice.between(3, _HEIGHT)])


class _Generator:
    def __init__(self, dice: Dice) -> None:
        self._dice = dice
        self._type = hl.Float(64 if dice.percent(10) else 32)
        self._x, self._y = hl.Var("x"), hl.Var("y")
        self._funcs = [self._input()]

    def output(self) -> hl.Func:
        dice, x, y = self._dice, self._x, self._y
        pure = {self._stencil: 5, self._curve: 6, self._algebra: 5, self._lookup: 2, self._choice: 2}
        stages = pure | {self._reduction: 4, self._filter: 2, self._histogram: 1}
        for name in "fghp"[: dice.between(1, 4)]:
            func = hl.Func(name)
            dice.weighted(stages)(func)
            if func.has_update_definition() or dice.percent(40):
                self._vectorized(func.compute_root())
            self._funcs.append(func)
        out, last = hl.Func("out"), self._tap()
        scaled = hl.clamp(last * 0.6 + 0.2, 0, 1)
        endings = [last, hl.u8(scaled * 255 + 0.5), hl.u16(hl.round(scaled * 4095))]
        out[x, y] = endings[dice.weighted({0: 6, 1: 2, 2: 1})]
        return self._vectorized(out)

    def _vectorized(self, func: hl.Func) -> hl.Func:
        return func.vectorize(self._x, 8) if self._dice.percent(50) else func

    def _input(self) -> hl.Func:
        """Noise, with a flat patch and a black one."""
        dice = self._dice
        noise = np.random.default_rng(dice.below(1 << 16)).random((_HEIGHT, _WIDTH))
        noise[:3, :4], noise[-2:, 5:9] = noise[0, 0], 0
        kind = dice.pick(("uint8", "unit", "signed"))
        pixels = (noise * 256).astype("uint8") if kind == "uint8" else noise.astype("float32")
        source = hl.Buffer(pixels * 2 - 1 if kind == "signed" else pixels, "src").copy()
        edged = hl.Func("edged")
        value = hl.cast(self._type, hl.BoundaryConditions.repeat_edge(source)[self._x, self._y])
        edged[self._x, self._y] = value / 255 if kind == "uint8" else value
        return edged

    def _constant(self, low: float = 0.1, high: float = 1) -> hl.Expr:
        return hl.cast(self._type, hl.f64(low + (high - low) * self._dice.below(1000) / 1000))

    def _tap(self, dx: Any = 0, dy: Any = 0) -> hl.Expr:
        return hl.Expr(self._funcs[-1][self._x + dx, self._y + dy])

    def _other(self) -> hl.Expr:
        dice = self._dice
        return hl.Expr(dice.pick(self._funcs)[self._x + dice.between(-1, 1), self._y + dice.between(-1, 1)])

    def _stencil(self, func: hl.Func) -> None:
        dice = self._dice
        offsets = dice.shuffled([(dx, dy) for dx in range(-2, 3) for dy in range(-1, 2)])[: dice.between(2, 9)]
        total = self._tap() * self._constant()
        for offset in offsets:
            total += self._tap(*offset) * self._constant(-0.5)
        func[self._x, self._y] = total / self._constant(1, 3)

    def _curve(self, func: hl.Func) -> None:
        curves = _CURVES + (_SINGLE_CURVES if self._type.bits() == 32 else [])
        func[self._x, self._y] = self._dice.pick(curves)(
            self._tap() * self._constant(0.5, 2) + self._constant(-0.3, 0.3)
        )

    def _algebra(self, func: hl.Func) -> None:
        a, b, k = self._tap(), self._other(), self._constant()
        forms = [a - b * k, a * b + k, a / (b * b + k), a + k * (b - a), hl.lerp(a, b, k), (a - b) * (a + b)]
        forms += [hl.hypot(a, b), (a + b + k) * k - b * k, (a * k - 0.4) * a + k, hl.min(a, b) - hl.max(a * k, b)]
        func[self._x, self._y] = self._dice.pick(forms)

    def _lookup(self, func: hl.Func) -> None:
        table, size = hl.Func(f"table{len(self._funcs)}"), self._dice.pick((5, 16, 51))
        table[self._x] = hl.sin(hl.cast(self._type, self._x) * (2.0 / size))
        place = hl.clamp(self._tap(), 0, 1) * size
        index = hl.clamp(hl.i32(place), 0, size)
        between = hl.lerp(table[index], table[index + 1], place - hl.cast(self._type, index))
        nearest = table[hl.clamp(hl.i32(hl.round(place)), 0, size)]
        func[self._x, self._y] = between if self._dice.percent(70) else nearest

    def _choice(self, func: hl.Func) -> None:
        a = self._tap()
        func[self._x, self._y] = hl.select(a > self._constant(), self._other() * self._constant(), a + self._constant())

    def _reduction(self, func: hl.Func) -> None:
        dice, x, y = self._dice, self._x, self._y
        r = hl.RDom([(-2, dice.between(3, 12)), (-1, dice.between(1, 4))], f"r{len(self._funcs)}")
        term = self._tap(r.x, r.y) * (hl.cos(hl.cast(self._type, r.x + r.y)) if dice.percent(50) else self._constant())
        kind = dice.weighted({"sum": 5, "maximum": 1, "product": 1})
        if kind != "sum":
            func[x, y] = hl.maximum(term) if kind == "maximum" else hl.product(1 + hl.sin(term) * 0.05)
            return
        func[x, y] = self._constant()
        func[x, y] += term * 0.2
        if dice.percent(30):
            func.update().rfactor(r.x, hl.Var("u"))

    def _filter(self, func: hl.Func) -> None:
        """A running sum, or a stable recursive filter of the first or the second order."""
        dice, x, y = self._dice, self._x, self._y
        r = hl.RDom([(1, _WIDTH)], f"r{len(self._funcs)}")
        func[x, y] = self._tap()
        new, last, k = hl.Expr(func[r, y]), hl.Expr(func[r - 1, y]), self._constant(0.1, 0.6)
        radius, angle = dice.between(70, 97) / 100, dice.between(2, 12) / 10
        resonance = new * (1 - radius) + last * (2 * radius * math.cos(angle)) - func[r - 2, y] * radius**2
        func[r, y] = dice.pick((last + new * 0.1, last * (1 - k) + new * k, last + k * (new - last), resonance))

    def _histogram(self, func: hl.Func) -> None:
        x, y = self._x, self._y
        r = hl.RDom([(0, _WIDTH)], f"r{len(self._funcs)}")
        value = hl.Expr(self._funcs[-1][r, y])
        func[x, y] = self._constant()
        func[hl.clamp(hl.i32(value * 7.3 + 2.1), 0, _WIDTH), y] += value * 0.3
