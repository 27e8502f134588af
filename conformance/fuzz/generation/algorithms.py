"""Random algorithms: DAGs of stencils, resampling, lookups, reductions and Tuples, with no undefined behaviour."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import refhalide as hl
from conformance.fuzz.generation import data
from conformance.fuzz.generation import values as v
from conformance.fuzz.generation.arithmetic import Arithmetic, any_type
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.style import Style
from conformance.fuzz.generation.values import Value
from refhalide.ir.types import I32, U8, U16, U32, ScalarType
from refhalide.lang.expressions.special import elements
from refhalide.lang.expressions.types import public_type

_EDGES = {"repeat_edge": 5, "constant_exterior": 2, "mirror_image": 1, "mirror_interior": 1, "repeat_image": 1}
_FORMS = {"same": 76, "down": 6, "up": 5, "up after": 3, "flip": 4, "clamp": 4, "wrap": 1, "Param": 1}
# Halide takes many seconds over what it cannot vectorise for HVX, so those programs are small and their reads dense.
_HVX_FORMS = {"same": 86, "down": 8, "up": 5, "Param": 1}
_IRREGULAR_UPDATES = {"scan": 13, "scatter": 9, "histogram": 5, "one place": 5}
_LONGEST_REDUCTION = 32


@dataclass(frozen=True)
class _Source:
    """Something to read. `bounds` has a Value for each element, of which only the bounds count."""

    handle: Any
    bounds: Sequence[Value] = ()

    def at(self, point: Sequence[Any], element: int) -> Value:
        read = elements(self.handle[list(point)])
        return self.bounds[element].like(read[element]) if self.bounds else v.of_data(read[0])


def random_algorithm(dice: Dice, style: Style, *, at_any_size: bool) -> hl.Func:
    """An input behind a boundary condition is bound. Unless `at_any_size`, others are left for the caller to fit."""
    return _Author(dice, style, at_any_size).output()


class _Author:
    def __init__(self, dice: Dice, style: Style, at_any_size: bool) -> None:
        self._dice, self._style = dice, style
        # The oracle reads both arms of `select(x < k)` and all of a Tuple, and bounds inference may leave some out. So
        # those come only with boundary conditions.
        self._is_hvx = style.device == "hvx"
        self._at_any_size = at_any_size or dice.percent(10 if self._is_hvx else 40)
        self._axes = [
            hl.Var(name) for name in "xyc"[: dice.weighted({1: 3, 2: 2} if self._is_hvx else {1: 30, 2: 65, 3: 5})]
        ]
        self._counts: dict[str, int] = {}

    def _name(self, stem: str) -> str:
        self._counts[stem] = count = self._counts.get(stem, 0) + 1
        return stem if count == 1 else f"{stem}_{count}"

    def output(self) -> hl.Func:
        dice = self._dice
        sources = [self._input() for _ in range(dice.weighted({1: 4, 2: 1}))]
        unread = list(sources)
        count = dice.weighted({1: 11, 2: 8, 3: 1} if self._is_hvx else {1: 1, 2: 4, 3: 6, 4: 4, 5: 1})
        # Halide orders independent producers by name, so the names must not follow the order of definition.
        for name in [*dice.shuffled("fghp")[: count - 1], "out"]:
            reads = unread if name == "out" else [sources[-1 - dice.below(len(sources)) * dice.percent(30)]]
            reads = [*reads, *[dice.pick(sources)] * dice.percent(25)]
            sources.append(self._func(name, reads))
            unread = [*(each for each in unread if not any(each is read for read in reads)), sources[-1]]
        return sources[-1].handle  # type: ignore[no-any-return]

    def _input(self) -> _Source:
        dice, rank = self._dice, len(self._axes)
        type_ = any_type(dice, self._style)
        image = hl.ImageParam(public_type(type_), rank, self._name("src"))
        if not self._at_any_size and dice.percent(100 if self._is_hvx else 55):
            return _Source(image)
        widest = [dice.pick((300, 128, 127, 131, 257)) if self._is_hvx else 19, 9, 3][:rank]
        extents = [most if most > 100 or dice.percent(30) else dice.between(1, most) for most in widest]
        image.set(pixels := data.buffer(dice, type_, data.mins(dice, rank), extents, tame=True))
        pixels.set_name(image.name())
        source = pixels.copy() if dice.percent(25) else image
        kind = "repeat_edge" if self._is_hvx else dice.weighted(_EDGES)
        exterior = [hl.cast(public_type(type_), 7)] * (kind == "constant_exterior")
        edged = hl.Func(self._name("edged"))
        edged[self._axes] = getattr(hl.BoundaryConditions, kind)(source, *exterior)[self._axes]
        return _Source(edged, [v.of_data(edged[self._axes])])

    def _func(self, name: str, reads: Sequence[_Source]) -> _Source:
        dice, func = self._dice, hl.Func(name)
        updates = dice.weighted({0: 94, 1: 6} if self._is_hvx else {0: 70, 1: 24, 2: 6})
        # Where only an update reads a producer, the producer can be computed at that update's own loops.
        is_late = updates > 0 and dice.percent(40)
        width = dice.weighted({1: 80, 2: 17, 3: 3}) if self._at_any_size and not self._is_hvx else 1
        if is_late:
            held = [v.constant(self._linear_type(), dice.below(3)) for _ in range(width)]
        else:
            held = [self._pure(reads) for _ in range(width)]
        func[self._axes] = tuple(each.expr for each in held)
        for _ in range(updates):
            held = self._update(func, held, reads)
        return _Source(func, held)

    def _linear_type(self) -> ScalarType:
        """Mostly one in which a weighted sum shows any wrong read."""
        if self._is_hvx or self._dice.percent(35):
            return any_type(self._dice, self._style)
        return self._dice.weighted({U32: 3, I32: 3, U16: 2})

    def _pure(self, reads: Sequence[_Source]) -> Value:
        dice = self._dice
        kinds = {"stencil": 10 if self._is_hvx else 58, "arithmetic": 70 if self._is_hvx else 22}
        kind = dice.weighted(
            {
                **kinds,
                "reduction": 2 if self._is_hvx else 6,
                "lookup": 7,
                "interleave": 4,
                "by place": 7 * self._at_any_size,
            }
        )
        if kind == "stencil":
            return self._stencil(reads, self._axes, self._linear_type())
        if kind == "arithmetic":
            taps = [self._taps(source, self._axes) for source in reads]
            arithmetic = Arithmetic(dice, self._style, lambda: dice.pick(taps)())
            return arithmetic.value(any_type(dice, self._style), dice.between(1, 2 if self._is_hvx else 3))
        if kind == "reduction":
            return self._inline_reduction(reads)
        if kind == "lookup":
            return self._lookup(reads)
        x, type_ = dice.pick(self._axes[:2]) if kind == "by place" else self._axes[0], self._linear_type()
        point = [x / 2, *self._axes[1:]] if kind == "interleave" else self._axes
        a, b = v.comparable(self._stencil(reads, point, type_), self._stencil(reads[-1:], point, type_))
        return v.either(hl.select(x % 2 == 0 if kind == "interleave" else x < dice.below(7), a.expr, b.expr), a, b)

    def _taps(self, source: _Source, point: Sequence[Any]) -> Callable[[], Value]:
        """Each call reads near one resampling of `point`."""
        dice = self._dice
        is_transposed = len(point) > 1 and not self._is_hvx and dice.percent(5)
        forms = [self._form(each) for each in ([point[1], point[0], *point[2:]] if is_transposed else point)]
        reaches = [dice.weighted({0: 2, 1: 6, 2: 2} if axis < 2 else {0: 9, 1: 1}) for axis in range(len(point))]

        window = list(itertools.product(*[(0, 1, -1, 2, -2)[: 2 * reach + 1] for reach in reaches]))
        unread = list(window)

        def tap() -> Value:
            offsets = unread.pop(dice.below(len(unread))) if unread else dice.pick(window)
            where = [form(offset) for form, offset in zip(forms, offsets, strict=True)]
            return source.at(where, dice.below(max(1, len(source.bounds))))

        return tap

    def _form(self, axis: Any) -> Callable[[int], Any]:
        dice = self._dice
        kind = dice.weighted(_HVX_FORMS if self._is_hvx else _FORMS)
        ratio = dice.pick((2, 2, 2 if self._is_hvx else 3)) if kind in ("down", "up", "up after") else 1
        if kind == "Param":
            axis = axis + hl.Param(hl.Int(32), self._name("shift"), dice.between(-2, 3))
        low, high = (dice.between(-1, 2), dice.between(4, 12)) if kind in ("flip", "clamp", "wrap") else (0, 0)
        base = (
            axis * ratio
            if kind == "down"
            else axis / ratio
            if kind == "up"
            else high - axis
            if kind == "flip"
            else axis
        )

        def form(offset: int) -> Any:
            moved = base + offset if offset > 0 else base - -offset if offset else base
            if kind == "clamp":
                return hl.clamp(moved, low, high)
            return moved / ratio if kind == "up after" else moved % high if kind == "wrap" else moved

        return form

    def _stencil(self, reads: Sequence[_Source], point: Sequence[Any], type_: ScalarType) -> Value:
        """Odd weights, each different, so that no wrong read is multiplied away or made up for."""
        taps = [self._taps(source, point) for source in reads]
        terms = [tap() for tap in taps for _ in range(self._dice.weighted({1: 2, 2: 4, 3: 3}))]
        total = v.converted(terms[0], type_)
        for position, term in enumerate(terms[1:]):
            total = v.added(total, v.multiplied(v.converted(term, type_), v.constant(type_, 2 * position + 3)))
        return total

    def _window(self) -> tuple[hl.RDom, list[Any]]:
        """An RDom, and the pure point moved by it."""
        dice = self._dice
        moved = dice.shuffled(range(min(2, len(self._axes))))[: dice.weighted({1: 3, 2: 2})]
        ranges = [(-dice.below(2), dice.pick((2, 3, 3, 4, 5) if len(moved) == 1 else (2, 3))) for _ in moved]
        r = hl.RDom(ranges, self._name("r"))
        if dice.percent(15):
            r.where(dice.pick((r[0] + r[len(moved) - 1] * 2 != 0, r[0] <= self._axes[0], r[0] % 2 == 0)))
        return r, [axis + r[moved.index(d)] if d in moved else axis for d, axis in enumerate(self._axes)]

    def _inline_reduction(self, reads: Sequence[_Source]) -> Value:
        kind = self._dice.weighted({"sum": 5, "maximum": 2, "minimum": 1, "argmin": 1, "argmax": 1})
        _, point = self._window()
        # An empty minimum is the type's extreme, which is safe only where it wraps.
        item = self._stencil(reads, point, self._linear_type() if kind == "sum" else self._dice.pick((U8, U16)))
        item = v.with_headroom(item, _LONGEST_REDUCTION)
        result = getattr(hl, kind)(item.expr)
        return (
            Value(result[0], 8) if kind.startswith("arg") else Value(result, item.size * _LONGEST_REDUCTION, item.grain)
        )

    def _lookup(self, reads: Sequence[_Source]) -> Value:
        dice, key = self._dice, self._stencil(reads, self._axes, self._dice.pick((U8, U8, I32)))
        length = 256 if key.type is U8 and dice.percent(60 if self._is_hvx else 15) else dice.pick((8, 5, 16, 32))
        index = (
            key.expr if length == 256 else key.expr % length if dice.percent(60) else hl.clamp(key.expr, 0, length - 1)
        )
        kind, type_ = (
            dice.weighted({"Buffer": 2, "Func": 2, "warp": length < 10 and not self._is_hvx}),
            any_type(dice, self._style),
        )
        if kind == "warp":
            return dice.pick(reads).at([hl.i32(index), *self._axes[1:]], 0)
        if kind == "Buffer":
            entries = data.buffer(dice, type_, [0], [length], tame=True)
            entries.set_name(self._name("table"))
            return v.of_data(entries[hl.i32(index)])
        table, x = hl.Func(self._name("table")), self._axes[0]
        entry = v.converted(Value(hl.u16(x) * hl.u16(x) * 5 + 3), type_)
        table[x] = entry.expr
        return entry.like(table[hl.i32(index)])

    def _update(self, func: hl.Func, held: list[Value], reads: Sequence[_Source]) -> list[Value]:
        dice, axes = self._dice, self._axes
        kind = dice.weighted({"pointwise": 28, "window": 40} | ({} if self._is_hvx else _IRREGULAR_UPDATES))
        site: list[Any] = list(axes)
        point, before = site, site
        if kind == "window":
            _, point = self._window()
        elif kind != "pointwise":
            along, step = dice.below(min(2, len(axes))), hl.Expr(dice.below(4))
            if kind != "one place":
                step = hl.Expr(hl.RDom([(dice.below(2), dice.pick((3, 5, 7, 8)))], self._name("r")))

            def at(index: Any) -> list[Any]:
                return [index if d == along else axis for d, axis in enumerate(axes)]

            point = site = before = at(step)
            if kind == "scan":
                site, before = (at(6 - step), at(7 - step)) if dice.percent(25) else (site, at(step - 1))
            elif kind == "scatter":
                site = before = at(dice.pick((step * 3 % 5, step / 2, step * 2)))
            elif kind == "histogram":
                site = before = at(hl.i32(self._stencil(reads[:1], point, U8).expr % dice.pick((4, 7))))
        old = elements(func[before])
        # A Tuple's elements may trade places, which shows whether all are read before any is stored.
        turn = kind != "window" and all(each.type.wraps for each in held) and dice.percent(30)
        olds = [
            v.converted(Value(hl.Expr(old[i - 1])), each.type) if turn else each.like(old[i])
            for i, each in enumerate(held)
        ]
        stored = [self._combined(each, self._stencil(reads, point, each.type)) for each in olds]
        func[site] = tuple(each.expr for each in stored)
        return stored

    def _combined(self, old: Value, item: Value) -> Value:
        """The bounds hold however many times the update is applied to one site."""
        item, wraps = v.with_headroom(item, 4 * _LONGEST_REDUCTION), old.type.wraps
        total = Value(old.expr + item.expr, old.size + item.size * _LONGEST_REDUCTION, max(old.grain, item.grain))
        kind = self._dice.weighted({"add": 14, "extremum": 3, "ordered": 3 * wraps, "saturate": wraps})
        if not total.is_safe:
            return self._unchanged_size(old, item)
        if kind == "add":
            return total
        if kind == "extremum":
            return total.like(self._dice.pick((hl.max, hl.min))(old.expr, item.expr))
        return Value(old.expr * 3 + item.expr if kind == "ordered" else hl.saturating_add(old.expr, item.expr))

    @staticmethod
    def _unchanged_size(old: Value, item: Value) -> Value:
        """For a Func too near its type's limit to be added to."""
        small = v.converted(v.converted(item, U8), old.type)
        return Value(hl.max(old.expr, small.expr), max(old.size, small.size), old.grain)
