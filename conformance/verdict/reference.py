"""The values that backends are held to: the oracle's as far as its budget goes, and a plain replay's beyond."""

import contextlib
import itertools
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from conformance.backends.plain import plain_request
from conformance.support import progress
from conformance.support.differences import POINTS_SHOWN
from conformance.support.layouts import copy_of
from conformance.support.settings import Settings
from conformance.verdict.comparison import describe_mismatch, elements
from conformance.verdict.sampling import visiting_order
from oracle.interpreter import Point, Values
from oracle.queries import fill, metered
from refhalide.execute import replay
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Request
from refhalide.support.errors import HalideError
from refhalide.support.limits import deep_recursion

# In expression nodes evaluated, so that a verdict does not depend on the machine. A million take under a second.
BUDGET = 3_000_000
# The first point pays for every histogram and coarse level, which the later ones find ready.
_FIRST_POINT_BUDGETS = 3
_PROGRESS_STEP = 50_000


@dataclass(frozen=True)
class Reference:
    """`expected` holds the oracle's values where `seen` is set. Elsewhere they mean something only if `is_whole`.

    `is_faulty` says that the plain replay contradicted the oracle. `notes` belong in every verdict.
    """

    expected: Request
    seen: Mapping[FuncSymbol, NDArray[np.bool_]]
    is_whole: bool = True
    is_faulty: bool = False
    notes: tuple[str, ...] = ()


def reference_for(request: Request, full: bool, budget: int | None = None) -> Reference:
    expected = with_own_outputs(request)
    seen = {func: np.full_like(arrays[0].data, full, bool) for func, arrays in request.outputs.items()}
    if full:
        with progress.counting("oracle", sum(mask.size for mask in seen.values()), "points") as advance:
            fill(expected, advance)
        return Reference(expected, seen)
    for func, known in _sample(request, budget or BUDGET).items():
        where = tuple(np.array(list(known)).T)
        seen[func][where] = True
        for array, values in zip(expected.outputs[func], zip(*known.values(), strict=True), strict=True):
            array.data[where] = np.array(values if where else values[0], array.data.dtype)
    if all(mask.all() for mask in seen.values()):
        return Reference(expected, seen)
    return _completed(request, expected, seen)


def with_own_outputs(request: Request) -> Request:
    outputs = {func: tuple(map(copy_of, arrays)) for func, arrays in request.outputs.items()}
    return replace(request, outputs=outputs, result=None)


def confirm_defined(reference: Reference, func: FuncSymbol, wrong: NDArray[np.bool_]) -> None:
    """Raises UndefinedError if the first wrong points that the oracle has not seen have no right value."""
    unseen = np.argwhere((wrong & ~reference.seen[func]).T)[:POINTS_SHOWN, ::-1].tolist()
    if unseen:
        mins = reference.expected.outputs[func][0].mins
        with deep_recursion(), contextlib.suppress(_Exhausted):
            value_at = metered(reference.expected, _Purse(lambda nodes: None, BUDGET).spend)
            for offsets in unseen:
                value_at(func, tuple(map(operator.add, mins, offsets)))


class _Exhausted(Exception):
    pass


class _Purse:
    def __init__(self, advance: Callable[[int], object], limit: int) -> None:
        self.spent, self.limit = 0, limit
        self._advance, self._shown = advance, 0

    def spend(self, nodes: int) -> None:
        self.spent += nodes
        if self.spent > self.limit:
            raise _Exhausted
        if self.spent - self._shown > _PROGRESS_STEP:
            self._advance(self.spent - self._shown)
            self._shown = self.spent


def _sample(request: Request, budget: int) -> dict[FuncSymbol, dict[Point, Values]]:
    """By offset into each output, the values that the budget paid for."""
    known: dict[FuncSymbol, dict[Point, Values]] = {}
    most = (_FIRST_POINT_BUDGETS + 1) * budget
    with progress.counting("oracle", most, "steps") as advance, deep_recursion(), contextlib.suppress(_Exhausted):
        purse = _Purse(advance, _FIRST_POINT_BUDGETS * budget)
        value_at = metered(request, purse.spend)
        for func, offsets in _in_turn(request):
            values = value_at(func, tuple(map(operator.add, request.outputs[func][0].mins, offsets)))
            if not known:
                advance(purse.limit - purse.spent)
                purse.limit = purse.spent + budget
            known.setdefault(func, {})[offsets] = values
            # A point that an update has already stored costs no nodes, and still takes time and memory.
            purse.spend(10)
    return known


def _in_turn(request: Request) -> Iterator[tuple[FuncSymbol, Point]]:
    orders = [zip(itertools.repeat(func), visiting_order(request, func)) for func in request.outputs]
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*orders)))


def _completed(request: Request, sample: Request, seen: Mapping[FuncSymbol, NDArray[np.bool_]]) -> Reference:
    notes = ["--full (or full=True) asks the oracle at every point. Only it can tell that a value is undefined."]
    if not any(mask.any() for mask in seen.values()):
        notes.insert(0, "The oracle saw nothing: one point of this pipeline costs more than its whole budget.")
    plain, how = _plain_replay(request)
    if plain is None:
        return Reference(sample, seen, is_whole=False, notes=(how, *notes))
    faults = []
    for each in elements(sample, Settings()):
        right, got = each.of(sample), each.of(plain)
        wrong = each.differences(right, got)[1] & seen[each.func]
        if wrong.any():
            faults.append(describe_mismatch(each, right, got, wrong))
        np.copyto(got.data, right.data, where=seen[each.func])
    if faults:
        heading = "The plain replay disagrees with the oracle. That is a fault of refhalide, so nothing can match."
        return Reference(sample, seen, is_whole=False, is_faulty=True, notes=(heading, *faults, *notes))
    return Reference(plain, seen, notes=(how, *notes))


def _plain_replay(request: Request) -> tuple[Request | None, str]:
    """The filled request, if any plain schedule runs, and a sentence on which did."""
    reason = ""
    for keep_inlining in (False, True):
        plain = plain_request(with_own_outputs(request), keep_inlining)
        try:
            with progress.waiting("plain replay") as follow:
                replay(plain, sanitize=True, follow=follow)
        except (HalideError, MemoryError) as error:
            reason = reason or (error.message if isinstance(error, HalideError) else "Out of memory.")
            continue
        if keep_inlining:
            return plain, f"The plain replay leaves inlined Funcs inline, since not all can be at root: {reason}"
        return plain, "The plain replay computes every Func at root, with plain loops."
    return None, f"No plain schedule could be replayed: {reason}"
