"""Interval arithmetic with terms for ends: what a term can be, given what its symbols and loads can be."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

import numpy as np

from refhalide.ir.operators import Trait, having
from refhalide.ir.types import I32, I64, ScalarType
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import ONE, ZERO, Term, const, make

# An end of None is unbounded.
Interval = tuple[Term | None, Term | None]
Span = tuple[Term, Term]
_RISING = having(Trait.RISING)
_AS_PLAIN = {f"{family}_{op}": op for family in ("widening", "widen_right") for op in ("add", "sub", "mul")}


def of_type(type_: ScalarType) -> Interval:
    return (const(type_.min, type_), const(type_.max, type_)) if type_.wraps else (None, None)


def hull(a: Interval, b: Interval) -> Interval:
    return a[0] and b[0] and _op("min", a[0], b[0]), a[1] and b[1] and _op("max", a[1], b[1])


def _op(op: str, a: Term, b: Term) -> Term:
    if a.op == b.op == "const" and a.type is not I32 and op in ("min", "max"):
        return a if (a.data < b.data) == (op == "min") else b
    return a if a is b and op in ("min", "max") else alg.apply(op, a.type, (a, b))


def tighter(op: str, a: Term | None, b: Term | None) -> Term | None:
    return _op(op, a, b) if a and b else a or b


def _numbers(interval: Interval, type_: ScalarType) -> tuple[int, int]:
    """Constant ends for an integer interval."""
    low, high = interval
    if type_ is I32:
        least, most = (
            -alg.upper_limit(alg.sub(ZERO, low)) if low else I32.min,
            alg.upper_limit(high) if high else I32.max,
        )
        return int(max(least, I32.min)), int(min(most, I32.max))
    return low.data if low and low.op == "const" else type_.min, high.data if high and high.op == "const" else type_.max


def _fitted(low: float, high: float, type_: ScalarType) -> Interval:
    if type_.min <= low and high <= type_.max and (type_.wraps or high - low < 2**31):
        return const(low, type_), const(high, type_)
    return of_type(type_)


class Intervals:
    """`scope` gives the ranges of some symbols; the others are fixed. `loaded` gives the range of a load's value.

    An `at_most` limits a value that varies in the scope. On a fixed value it is dropped, unless `limit_points`: then
    a mask's limit is applied, and a guard's is kept for a later sweep over the loops around the guard.

    `fold` is given each end that is made of constants alone.
    """

    def __init__(
        self,
        scope: Mapping[Term, Interval],
        loaded: Callable[[Term], Interval] | None = None,
        limit_points: bool = True,
        fold: Callable[[Term], Term] = lambda term: term,
    ) -> None:
        self._fold = fold
        self._scope = scope
        self._limit_points = limit_points
        self._symbols = frozenset(scope)
        self._known = dict(scope)
        self._loaded = loaded

    def of(self, term: Term) -> Interval:
        if term.exact and term.free.isdisjoint(self._symbols):
            point = self._fold(term) if term.is_constant and term.args else term
            return point, point
        if term not in self._known:
            if term.op == "load":
                low, high = self._loaded(term) if self._loaded else of_type(term.type)
            else:
                low, high = self._combine(term, [self.of(arg) for arg in term.args])
            self._known[term] = (
                self._fold(low) if low and low.is_constant and low.args else low,
                self._fold(high) if high and high.is_constant and high.args else high,
            )
        return self._known[term]

    def _combine(self, term: Term, args: list[Interval]) -> Interval:
        op, type_ = term.op, term.type
        points = tuple([low for low, high in args if low and low is high])
        if len(points) == len(args) and not term.reads and (op != "at_most" or term.data or not self._limit_points):
            dropped = op == "at_most" and not self._limit_points
            point = points[0] if dropped else alg.apply(op, type_, points, term.data)
            return point, point
        match op:
            case "linear":
                return _linear(args, *term.data)
            case "min":
                return reduce(lambda a, b: (a[0] and b[0] and _op(op, a[0], b[0]), tighter(op, a[1], b[1])), args)
            case "max":
                return reduce(lambda a, b: (tighter(op, a[0], b[0]), a[1] and b[1] and _op(op, a[1], b[1])), args)
            case "at_most":
                if len(points) == 2:
                    return _op("min", *points), _op("min", *points)
                return args[0][0], tighter("min", args[0][1], args[1][1])
            case "unsafe_promise_clamped":
                return tighter("max", args[0][0], args[1][0]), tighter("min", args[0][1], args[2][1])
            case "print" | "require":
                return args[1]
            case "select":
                return self._select(term, args)
            case "mux":
                return reduce(hull, args[1:])
            case "cast" | "saturating_cast":
                return _cast(args[0], term.args[0].type, type_, op)
            case "random" if type_.is_float:
                return const(0.0, type_), const(1.0, type_)
            case _ if op in _RISING:
                low, high = args[0]
                return low and make(op, type_, (low,)), high and make(op, type_, (high,))
        if type_.is_float or type_ in (I32, I64):
            if op in _AS_PLAIN:
                op, args = (
                    _AS_PLAIN[op],
                    [_cast(a, arg.type, type_, "cast") for a, arg in zip(args, term.args, strict=True)],
                )
            if (found := _without_overflow(op, type_, args)) is not None:
                return found
        if type_.is_float or any(arg.type.is_float for arg in term.args):
            return of_type(type_)
        if op in ("abs", "absd") and term.args[0].type is I32:
            low, high = args[0] if op == "abs" else _linear(args, (1, -1), 0)
            if low and high:
                return const(0, type_), alg.apply("cast", type_, (alg.maximum(alg.sub(ZERO, low), high),))
        numbers = [_numbers(interval, arg.type) for interval, arg in zip(args, term.args, strict=True)]
        found_numbers = _constant_range(_AS_PLAIN.get(op, op), type_, numbers)
        return _fitted(*found_numbers, type_) if found_numbers else of_type(type_)

    def _select(self, term: Term, args: list[Interval]) -> Interval:
        condition, (a, b) = term.args[0], args[1:]
        if args[0][0] is condition:
            return a[0] and b[0] and alg.select(condition, a[0], b[0]), a[1] and b[1] and alg.select(
                condition, a[1], b[1]
            )
        return hull(a, b)


def _linear(args: Sequence[Interval], factors: Sequence[int], offset: int) -> Interval:
    ends: list[Term | None] = []
    for side in (0, 1):
        picked = [(arg[side if factor > 0 else 1 - side], factor) for arg, factor in zip(args, factors, strict=True)]
        known = [(end, factor) for end, factor in picked if end]
        ends.append(alg.total(known, offset) if len(known) == len(picked) else None)
    return ends[0], ends[1]


def _cast(interval: Interval, source: ScalarType, to: ScalarType, op: str) -> Interval:
    low, high = interval
    # As in Halide, a cast to a wide signed type is trusted not to overflow.
    if to.holds(source) or to.is_float or op != "cast" or (not to.wraps and (source.is_float or (low and high))):
        if (
            source.wraps
            and not to.holds(source)
            and not to.is_float
            and high
            and high.op == "const"
            and high.data > to.max
        ):
            return of_type(to)
        ends = [end and _converted(end, to, op) for end in interval]
        return ends[0] or of_type(to)[0], ends[1] or of_type(to)[1]
    if source.is_float:
        fixed = low and high and low.op == high.op == "const" and np.isfinite([low.data, high.data]).all()
        return _fitted(int(low.data), int(high.data), to) if fixed and low and high else of_type(to)
    return _fitted(*_numbers(interval, source), to)


def _converted(end: Term, to: ScalarType, op: str) -> Term:
    if end.op == "cast" and end.args[0].type is to is I32 and not end.type.is_float and end.type.bits >= 32:
        return end.args[0]
    if end.op == "const" and to.is_float and abs(end.data) <= 256 and end.data % 1 == 0:
        return const(float(end.data), to)
    if end.op == "const" and not to.is_float and np.isfinite(float(end.data)):
        return const(max(to.min, min(to.max, int(end.data))), to)
    return end if end.type is to else alg.apply(op, to, (end,))


def _without_overflow(op: str, type_: ScalarType, args: list[Interval]) -> Interval | None:
    """Rules for floats and wide signed integers, whose arithmetic is monotonic."""
    if len(args) != 2:
        return None
    (a, b), (c, d) = args
    if op in ("add", "sub"):
        c, d = (c, d) if op == "add" else (d, c)
        return a and c and _op(op, a, c), b and d and _op(op, b, d)
    if op in ("shift_left", "shift_right") and c and c is d and c.op == "const" and 0 <= c.data < 31:
        op, c = "mul" if op == "shift_left" else "div", const(1 << c.data, type_)
        d = c
    if op == "mul" and a and a is b:
        (a, b), (c, d) = (c, d), (a, b)
    if op in ("mul", "div") and c and c is d and c.op == "const":
        a, b = (a, b) if c.data >= 0 else (b, a)
        return a and _op(op, a, c), b and _op(op, b, c)
    if op == "div" and type_ is I32 and a and b and c and c is d:
        rising = alg.le(ZERO, c)
        return alg.div(alg.select(rising, a, b), c), alg.div(alg.select(rising, b, a), c)
    if op in ("mul", "div") and a and b and c and d:
        if (
            op == "div"
            and c is not d
            and not (type_ is I32 and alg.at_most(ONE, c))
            and not (c.op == "const" and c.data > 0)
        ):
            if type_ is not I32:
                return None
            largest = alg.maximum(alg.sub(ZERO, a), b)
            return alg.sub(ZERO, largest), largest
        corners = [_op(op, x, y) for x in (a, b) for y in (c, d)]
        points: list[Interval] = [(corner, corner) for corner in corners]
        return reduce(hull, points)
    if op == "mod" and type_ is I32 and c and d:
        return ZERO, alg.maximum(ZERO, alg.add(alg.maximum(d, alg.sub(ZERO, c)), -1))
    return None


def _constant_range(op: str, type_: ScalarType, args: list[tuple[int, int]]) -> tuple[int, int] | None:
    """The range of the exact result, from constant ranges of the operands."""
    if op in ("popcount", "count_leading_zeros", "count_trailing_zeros"):
        return 0, type_.bits
    if op == "abs":
        return 0, max(map(abs, args[0]))
    if op == "lerp":
        return min(args[0][0], args[1][0]), max(args[0][1], args[1][1])
    if len(args) != 2:
        return None
    (a, b), (c, d) = args
    if op in ("add", "sub", "saturating_add", "saturating_sub"):
        low, high = (a + c, b + d) if op.endswith("add") else (a - d, b - c)
        return (max(low, type_.min), min(high, type_.max)) if op.startswith("saturating") else (low, high)
    if op in ("halving_add", "rounding_halving_add"):
        return (a + c) >> 1, (b + d + (op != "halving_add")) >> 1
    if op == "absd":
        return 0, max(b - c, d - a)
    if op == "mod":
        return 0, max(0, d - 1, -c - 1)
    if op == "and" and (a >= 0 or c >= 0):
        return 0, min(high for low, high in args if low >= 0)
    if op in ("or", "xor") and a >= 0 and c >= 0:
        return 0, (1 << max(b, d).bit_length()) - 1
    if op == "div" and c <= 0:
        return (0, b) if a >= 0 == c else None
    exact: dict[str, Callable[[int, int], int]] = {"mul": int.__mul__, "div": int.__floordiv__}
    if c >= 0:
        exact["shift_right"] = lambda x, n: x >> min(n, 64)
        exact["shift_left"] = lambda x, n: x << min(n, 64)
    corners = [exact[op](x, y) for x in (a, b) for y in (c, d)] if op in exact else []
    return (min(corners), max(corners)) if corners else None


def narrowed(var: Term, span: Span, condition: Term, others: Intervals | None = None) -> Span:
    """The part of `span` where `condition` can hold, if it is a simple comparison of `var`."""
    if condition.op == "eq" and all(alg.is_index(arg) for arg in condition.args):
        span = narrowed(var, span, alg.le(*condition.args), others)
        return narrowed(var, span, alg.le(*condition.args[::-1]), others)
    if condition.op != "le" or not alg.is_index(condition.args[0]) or condition.args[1] is not ZERO:
        return span
    atoms, offset = alg.parts(condition.args[0])
    factor = atoms.pop(var, 0)
    rest: Term | None = alg.linear(atoms, offset)
    if not factor or not rest or var in rest.free or not (rest := others.of(rest)[0] if others else rest):
        return span
    if factor > 0:
        return span[0], alg.minimum(span[1], alg.div(alg.sub(ZERO, rest), const(factor)))
    return alg.maximum(span[0], alg.div(alg.add(rest, -factor - 1), const(-factor))), span[1]


def sweep(box: Sequence[Span], scope: Mapping[Term, Span], limit_points: bool = True) -> list[Span]:
    """The box that covers `box` wherever the symbols of `scope` are in their ranges."""
    intervals = Intervals(scope, limit_points=limit_points)
    swept = [(intervals.of(low)[0], intervals.of(high)[1]) for low, high in box]
    return [(low or const(I32.min), high or const(I32.max)) for low, high in swept]


def union(a: Sequence[Span] | None, b: Sequence[Span]) -> list[Span]:
    if a is None or a == b:
        return list(b)
    return [(alg.minimum(p[0], q[0]), alg.maximum(p[1], q[1])) for p, q in zip(a, b, strict=True)]


def chosen(condition: Term, a: Sequence[Span], b: Sequence[Span]) -> list[Span]:
    return [(alg.select(condition, p[0], q[0]), alg.select(condition, p[1], q[1])) for p, q in zip(a, b, strict=True)]
