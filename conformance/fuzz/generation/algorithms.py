"""Random algorithms: DAGs of stencils, resampling, lookups, reductions and Tuples.

They have no undefined behaviour, unless the profile asks for hazards.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import refhalide as hl
from conformance.fuzz.generation import data
from conformance.fuzz.generation import values as v
from conformance.fuzz.generation.arithmetic import Arithmetic, any_type, input_type
from conformance.fuzz.generation.dice import Dice
from conformance.fuzz.generation.hazards import hazard
from conformance.fuzz.generation.profiles import Profile
from conformance.fuzz.generation.recurrences import RECURRENCES, recur
from conformance.fuzz.generation.values import Value
from refhalide.ir.types import BF16, F32, I32, U8, U16, U32, ScalarType
from refhalide.lang.expressions.special import elements
from refhalide.lang.expressions.types import public_type

_EDGES = {"repeat_edge": 5, "constant_exterior": 2, "mirror_image": 1, "mirror_interior": 1, "repeat_image": 1}
_LINEAR_TYPES = {U32: 3, I32: 3, U16: 2}
_IDIOMS: dict[str, Callable[[Any, int], Any]] = {
    "round down": lambda x, k: x - x % k,
    "step back": lambda x, k: x - hl.min(x, k),
    "first stays": lambda x, k: hl.select(x > k, x - 1, k),
    "folded limits": lambda x, k: hl.clamp(x, hl.i32(hl.i16(k) - 3), hl.i32(hl.f32(k) * 4.5)),
}
_LONGEST_REDUCTION = 32
# An input that is bound before the schedule is known reaches this far each way, by dimension.
_REACHES = (128, 64, 8)


@dataclass(frozen=True)
class _Source:
    """Something to read. `bounds` has a Value for each element, of which only the bounds count."""

    handle: Any
    bounds: Sequence[Value] = ()

    def at(self, point: Sequence[Any], element: int) -> Value:
        read = elements(self.handle[list(point)])
        if self.bounds:
            return self.bounds[element].like(read[element])
        return v.of_data(hl.u8(read[0]) if read[0].type().is_bool() else read[0])


def random_algorithm(dice: Dice, profile: Profile, *, at_any_size: bool) -> hl.Func:
    """An input behind a boundary condition is bound. Unless `at_any_size`, others are left for the caller to fit."""
    return _Generator(dice, profile, at_any_size).output()


class _Generator:
    def __init__(self, dice: Dice, profile: Profile, at_any_size: bool) -> None:
        self._dice = dice
        self._profile = profile
        self._weights = profile.weights
        self._is_hvx = profile.device == "hvx"
        # The oracle reads both arms of `select(x < k)` and all of a Tuple, and bounds inference may leave some out. So
        # those come only with boundary conditions.
        self._at_any_size = at_any_size or dice.percent(profile.any_size_chance)
        self._axes = [hl.Var(name) for name in "xyc"[: dice.weighted(self._weights.ranks)]]
        self._counts: dict[str, int] = {}

    def _name(self, stem: str) -> str:
        self._counts[stem] = count = self._counts.get(stem, 0) + 1
        return stem if count == 1 else f"{stem}_{count}"

    def _rarely(self) -> bool:
        return self._dice.percent(self._profile.rare_construct_chance)

    def output(self) -> hl.Func:
        dice = self._dice
        sources = [self._input() for _ in range(dice.weighted({1: 4, 2: 1}))]
        unread = list(sources)
        count = dice.weighted(self._weights.func_counts)
        # Halide orders independent producers by name, so the names must not follow the order of definition.
        for name in [*dice.shuffled("fghp")[: count - 1], "out"]:
            if name == "out":
                reads = list(unread)
            else:
                earlier = sources[-1 - dice.below(len(sources))]
                reads = [earlier if dice.percent(30) else sources[-1]]
            another = dice.pick(sources)
            if dice.percent(25):
                reads.append(another)
            sources.append(self._mask(name, reads) if self._rarely() else self._func(name, reads))
            unread = [*(each for each in unread if not any(each is read for read in reads)), sources[-1]]
        return sources[-1].handle  # type: ignore[no-any-return]

    def _input(self) -> _Source:
        dice = self._dice
        rank = len(self._axes)
        type_ = input_type(dice, self._profile)
        image = hl.ImageParam(public_type(type_), rank, self._name("src"))
        if not self._at_any_size and dice.percent(100 if self._is_hvx else 55):
            if self._profile.keeps_refused:
                reaches = _REACHES[:rank]
                image.set(data.buffer(dice, type_, [-n for n in reaches], [2 * n for n in reaches], tame=True))
            return _Source(image)
        widest = [dice.pick((300, 128, 127, 131, 257)) if self._is_hvx else 19, 9, 3][:rank]
        extents = [most if most > 100 or dice.percent(30) else dice.between(1, most) for most in widest]
        image.set(pixels := data.buffer(dice, type_, data.mins(dice, rank), extents, tame=True))
        pixels.set_name(image.name())
        source = pixels.copy() if dice.percent(25) else image
        kind = "repeat_edge" if self._is_hvx else dice.weighted(_EDGES)
        exterior = [hl.cast(public_type(type_), 7)] if kind == "constant_exterior" else []
        edged = hl.Func(self._name("edged"))
        edged[self._axes] = getattr(hl.BoundaryConditions, kind)(source, *exterior)[self._axes]
        return _Source(edged, [v.of_data(edged[self._axes])])

    def _func(self, name: str, reads: Sequence[_Source]) -> _Source:
        dice = self._dice
        func = hl.Func(name)
        updates = dice.weighted(self._weights.update_counts)
        # Where only an update reads a producer, the producer can be computed at that update's own loops.
        is_late = updates > 0 and dice.percent(40)
        width = dice.weighted(self._weights.tuple_widths) if self._at_any_size and not self._is_hvx else 1
        if is_late:
            held = [v.constant(self._linear_type(), dice.below(3)) for _ in range(width)]
        else:
            held = [self._pure(reads) for _ in range(width)]
        if name == "out":
            # Halide's bindings cannot return bfloat16.
            held = [v.converted(each, F32) if each.type is BF16 else each for each in held]
        func[self._axes] = tuple(each.expr for each in held)
        for _ in range(updates):
            held = self._update(func, held, reads)
        if self._profile.directives == "root" and updates and dice.percent(75):
            func.compute_root()
        return _Source(func, held)

    def _mask(self, name: str, reads: Sequence[_Source]) -> _Source:
        """A Func of bools, which others read as 0 or 1."""
        func = hl.Func(name)
        func[self._axes] = self._arithmetic(reads, self._axes).condition(1)
        if self._dice.percent(50):
            _, point = self._window(reads)
            test = self._stencil(reads, point, U8).expr > 99
            old = hl.Expr(func[self._axes])
            kept = hl.select(test, hl.logical_not(old), hl.undef(hl.Bool()))
            func[self._axes] = self._dice.pick((old & test, old | test, old ^ test, kept))
        return _Source(func)

    def _arithmetic(self, reads: Sequence[_Source], point: Sequence[Any]) -> Arithmetic:
        """Over reads near `point`."""
        dice = self._dice
        taps = [self._taps(source, point) for source in reads]

        def leaf() -> Value:
            if not self._rarely():
                return dice.pick(taps)()
            if dice.percent(50):
                return v.of_data(hl.i16(dice.pick(point)))
            type_ = dice.pick([each for each in self._weights.types if not each.is_float])
            return v.of_data(hl.Expr(hl.Param(public_type(type_), self._name("k"), dice.below(10))))

        return Arithmetic(dice, self._profile, leaf)

    def _linear_type(self) -> ScalarType:
        """Mostly one in which a weighted sum shows any wrong read."""
        if self._is_hvx or self._dice.percent(35):
            return any_type(self._dice, self._profile)
        return self._dice.weighted({type_: n for type_, n in _LINEAR_TYPES.items() if type_ in self._weights.types})

    def _pure(self, reads: Sequence[_Source]) -> Value:
        dice = self._dice
        kinds = dict(self._weights.definitions)
        if not self._at_any_size:
            kinds.pop("piecewise", None)
        kind = dice.weighted(kinds)
        if kind == "stencil":
            return self._stencil(reads, self._axes, self._linear_type())
        if kind == "arithmetic":
            arithmetic = self._arithmetic(reads, self._axes)
            return arithmetic.value(any_type(dice, self._profile), dice.between(1, 2 if self._is_hvx else 3))
        if kind == "reduction":
            return self._inline_reduction(reads)
        if kind == "lookup":
            return self._lookup(reads)
        x = dice.pick(self._axes[:2]) if kind == "piecewise" else self._axes[0]
        type_ = self._linear_type()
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
            value = source.at(where, dice.below(max(1, len(source.bounds))))
            return hazard(dice, value) if dice.percent(self._profile.hazard_chance) else value

        return tap

    def _form(self, axis: Any) -> Callable[[int], Any]:
        dice = self._dice
        kind = dice.weighted(self._weights.indices)
        ratio = dice.pick((2, 2, 2 if self._is_hvx else 3)) if kind in ("down", "up", "up after", *_IDIOMS) else 1
        if kind == "Param":
            axis = axis + hl.Param(hl.Int(32), self._name("shift"), dice.between(-2, 3))
        low, high = (dice.between(-1, 2), dice.between(4, 12)) if kind in ("flip", "clamp", "wrap") else (0, 0)
        base = {"down": axis * ratio, "up": axis / ratio, "flip": high - axis}.get(kind, axis)

        def form(offset: int) -> Any:
            moved = base
            if offset:
                moved = base + offset if offset > 0 else base - abs(offset)
            if kind == "clamp":
                return hl.clamp(moved, low, high)
            if kind in _IDIOMS:
                return _IDIOMS[kind](moved, ratio)
            if kind == "wrap":
                return moved % high
            return moved / ratio if kind == "up after" else moved

        return form

    def _stencil(self, reads: Sequence[_Source], point: Sequence[Any], type_: ScalarType) -> Value:
        """Odd weights, each different, so that no wrong read is multiplied away or made up for."""
        taps = [self._taps(source, point) for source in reads]
        terms = [tap() for tap in taps for _ in range(self._dice.weighted({1: 2, 2: 4, 3: 3}))]
        total = v.converted(terms[0], type_)
        for position, term in enumerate(terms[1:]):
            total = v.added(total, v.multiplied(v.converted(term, type_), v.constant(type_, 2 * position + 3)))
        return total

    def _window(self, reads: Sequence[_Source]) -> tuple[hl.RDom, list[Any]]:
        """An RDom, and the pure point moved by it."""
        dice = self._dice
        moved = dice.shuffled(range(min(2, len(self._axes))))[: dice.weighted({1: 3, 2: 2})]
        ranges = [(-dice.below(2), dice.pick((2, 3, 3, 4, 5) if len(moved) == 1 else (2, 3))) for _ in moved]
        if self._rarely():
            ranges[0] = (0, dice.below(2))
        if dice.percent(self._profile.idiom_chance):
            ranges[0] = (ranges[0][0], hl.Param(hl.Int(32), self._name("taps"), ranges[0][1]))  # type: ignore[assignment]
        r = hl.RDom(ranges, self._name("r"))
        point = [axis + r[moved.index(d)] if d in moved else axis for d, axis in enumerate(self._axes)]
        if dice.percent(15):
            r.where(dice.pick((r[0] + r[len(moved) - 1] * 2 != 0, r[0] <= self._axes[0], r[0] % 2 == 0)))
        if self._rarely():
            r.where(self._arithmetic(reads, point).condition(0))
        return r, point

    def _inline_reduction(self, reads: Sequence[_Source]) -> Value:
        kind = self._dice.weighted(self._weights.reductions)
        _, point = self._window(reads)
        # An empty minimum is the type's extreme, which is safe only where it wraps.
        item = self._stencil(reads, point, self._linear_type() if kind == "sum" else self._dice.pick((U8, U16)))
        item = v.with_headroom(item, _LONGEST_REDUCTION)
        result = getattr(hl, kind)(item.expr)
        return (
            Value(result[0], 8) if kind.startswith("arg") else Value(result, item.size * _LONGEST_REDUCTION, item.grain)
        )

    def _lookup(self, reads: Sequence[_Source]) -> Value:
        dice = self._dice
        key = self._stencil(reads, self._axes, self._dice.pick((U8, U8, I32)))
        length = 256 if key.type is U8 and dice.percent(60 if self._is_hvx else 15) else dice.pick((8, 5, 16, 32))
        index = (
            key.expr if length == 256 else key.expr % length if dice.percent(60) else hl.clamp(key.expr, 0, length - 1)
        )
        kind = dice.weighted({"Buffer": 2, "Func": 2, "warp": int(length < 10 and not self._is_hvx)})
        type_ = input_type(dice, self._profile)
        if kind == "warp":
            return dice.pick(reads).at([hl.i32(index), *self._axes[1:]], 0)
        if kind == "Buffer":
            entries = data.buffer(dice, type_, [0], [length], tame=True)
            entries.set_name(self._name("table"))
            return v.of_data(entries[hl.i32(index)])
        table = hl.Func(self._name("table"))
        x = self._axes[0]
        entry = v.converted(Value(hl.u16(x) * hl.u16(x) * 5 + 3), type_)
        table[x] = entry.expr
        return entry.like(table[hl.i32(index)])

    def _update(self, func: hl.Func, held: list[Value], reads: Sequence[_Source]) -> list[Value]:
        dice = self._dice
        axes = self._axes
        kind = dice.weighted(self._weights.updates)
        site: list[Any] = list(axes)
        point = site
        before = site
        if kind in RECURRENCES:
            r = hl.RDom([(dice.below(2), dice.between(2, 9)) for _ in axes[: dice.between(1, 2)]], self._name("r"))
            return recur(dice, kind, func, held, r, lambda at, type_: self._term(reads, at, type_))
        if kind == "window":
            _, point = self._window(reads)
        elif kind == "histogram of all":
            r = hl.RDom([(0, dice.between(1, 4)) for _ in axes], self._name("r"))
            point = [r[d] for d in range(len(axes))]
            site = before = [self._bin(reads, point), *point[1:]]
        elif kind not in ("pointwise", "undef"):
            along = dice.below(min(2, len(axes)))
            step = hl.Expr(dice.below(4))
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
                site = before = at(self._bin(reads, point))
            elif kind == "permutation":
                site, before = at(self._bin(reads, point)), at(self._bin(reads, point))
        old = elements(func[before])
        # A Tuple's elements may trade places, which shows whether all are read before any is stored.
        rotates = kind != "window" and all(each.type.wraps for each in held) and dice.percent(30)
        olds = [
            v.converted(Value(hl.Expr(old[i - 1])), each.type) if rotates else each.like(old[i])
            for i, each in enumerate(held)
        ]
        stored = [self._combined(each, self._term(reads, point, each.type)) for each in olds]
        exprs = [each.expr for each in stored]
        func[site] = tuple(self._partly_undefined(exprs, reads) if kind == "undef" else exprs)
        return stored

    def _term(self, reads: Sequence[_Source], point: Sequence[Any], type_: ScalarType) -> Value:
        """What an update combines with the old value."""
        if "stencil" in self._weights.definitions or self._dice.percent(30):
            return self._stencil(reads, point, type_)
        # The first term mentions every variable of the point, and so the RDom.
        return v.added(
            v.converted(self._taps(reads[0], point)(), type_), self._arithmetic(reads, point).value(type_, 1)
        )

    def _bin(self, reads: Sequence[_Source], point: Sequence[Any]) -> hl.Expr:
        """An index that depends on data."""
        return hl.i32(self._stencil(reads[:1], point, U8).expr % self._dice.pick((4, 7)))

    def _partly_undefined(self, exprs: Sequence[hl.Expr], reads: Sequence[_Source]) -> list[hl.Expr]:
        """Halide wants the elements that are stored to share one condition."""
        if len(exprs) > 1 and self._dice.percent(50):
            return [*exprs[:-1], hl.undef(exprs[-1].type())]
        test = self._arithmetic(reads, self._axes).condition(0)
        return [hl.select(test, each, hl.undef(each.type())) for each in exprs]

    def _combined(self, old: Value, item: Value) -> Value:
        """The bounds hold however many times the update is applied to one site."""
        item = v.with_headroom(item, 4 * _LONGEST_REDUCTION)
        wraps = old.type.wraps
        total = Value(old.expr + item.expr, old.size + item.size * _LONGEST_REDUCTION, max(old.grain, item.grain))
        kind = self._dice.weighted({"add": 14, "extremum": 3} | ({"ordered": 3, "saturate": 1} if wraps else {}))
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
