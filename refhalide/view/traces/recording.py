"""Watching the stepping engine. Nothing here decides what runs: it notes what did."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from refhalide.execute import Finding, replay
from refhalide.execute.listeners import Bounds, Listener, Scope
from refhalide.execute.machine import Machine
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Request
from refhalide.ir.schedule import LoopKind
from refhalide.ir.types import ScalarType
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.lower.printer import outline_lines, show_term
from refhalide.view.traces.events import Point, TraceData
from refhalide.view.traces.journal import Journal, Lane, Place
from refhalide.view.traces.limits import check_size


def trace_request(request: Request, title: str) -> TraceData:
    """Records the replay of a request. Raises HalideError if the trace would be past the limits."""
    check_size(request)
    recorder = _Recorder(request)
    try:
        replay(request, sanitize=True, listeners=[recorder])
    except Finding as finding:
        recorder.journal.finding(finding, recorder.unfinished_reads())
    else:
        recorder.journal.end()
    return recorder.journal.trace(title)


def _lanes(value: Any, count: int) -> list[Any]:
    if value.__class__ is np.ndarray:
        return list(value.tolist())
    return [np.asarray(value).item()] * count


def _points(coordinates: Sequence[Any], count: int) -> list[Point]:
    return list(zip(*[_lanes(each, count) for each in coordinates], strict=True)) if coordinates else [()] * count


class _Recorder(Listener):
    """Passes the engine's events to a journal, with the line and the loops at which each happened."""

    journal: Journal

    def __init__(self, request: Request) -> None:
        self._request = request
        self._places: list[Place] = []
        self._loads: list[tuple[Target, Sequence[Any]]] = []
        self._stored: dict[Point, list[Any]] = {}

    def begin(self, machine: Machine, nest: st.LoopNest) -> None:
        lines = outline_lines(nest, machine.bind)
        self._bind = machine.bind
        self._binding_in = functools.cache(machine.binding_in)
        self._lines = {statement: number for number, (statement, _, _) in enumerate(lines)}
        self.journal = Journal(self._request, machine, ["  " * depth + text for _, depth, text in lines])

    def enter(self, statement: st.Statement, scope: Scope) -> None:
        match statement:
            # In an innermost loop, the store says all that a step for the iteration would.
            case st.For() if statement in self._lines and not _is_innermost(statement.body):
                first = int(np.min(scope[statement.min]))
                last = int(np.max(scope[statement.max]))
                self.journal.iteration(self._place(statement, scope), statement, first, last)
            case st.If() if not np.all(scope[statement.condition]):
                self._skipped(statement, scope)
            case st.Realize() | st.Produce():
                self._places.append(self._place(statement, scope))
            case st.Store():
                self.journal.place = self._place(statement, scope)

    def leave(self, statement: st.Statement, scope: Scope) -> None:
        match statement:
            case st.Realize() | st.Produce():
                self._places.pop()
            case st.Store():
                self.journal.store(self.journal.place, statement.stage, self._store_lanes(statement, scope))
                self._loads = []
                self._stored = {}

    def access(
        self, event: str, target: Target, element: int, type_: ScalarType, point: Sequence[Any], value: Any
    ) -> None:
        if event == "Load":
            self._loads.append((target, point))
            return
        count = np.size(value)
        for where, number in zip(_points(point, count), _lanes(value, count), strict=True):
            self._stored.setdefault(where, []).append(number)

    def region(self, event: str, target: Target, bounds: Bounds) -> None:
        assert isinstance(target, FuncSymbol)
        if self._places and event not in ("Consume", "End consume"):
            self.journal.region(event, target, bounds, self._places[-1])

    def unfinished_reads(self) -> list[tuple[Target, Point]]:
        """What the current store had read when a finding stopped it."""
        return [
            (target, each) for target, point in self._loads for each in _points(point, np.broadcast(0, *point).size)
        ]

    def _place(self, statement: st.Statement, scope: Scope) -> Place:
        loops = [(loop, _shown(scope[loop.var])) for loop in scope.loops if loop in self._lines]
        task = tuple([(loop, value) for loop, value in loops if _makes_tasks(loop.loop.kind)])
        func = loops[-1][0].writes[0] if loops else None
        return Place(self._lines[statement], tuple([(loop.title, value) for loop, value in loops]), task, func)

    def _store_points(self, store: st.Store, scope: Scope) -> list[Point]:
        """The point that each lane stores to. The list is empty if data decides that."""
        site = [self._binding_in(store)(term) for term in store.stage.site]
        if any(term.reads for term in site):
            return []
        return _points([scope[term] for term in site], scope.lanes)

    def _skipped(self, branch: st.If, scope: Scope) -> None:
        holds = _lanes(scope[branch.condition], scope.lanes)
        func = None
        masked = []
        if len(branch.then) == 1 and isinstance(store := branch.then[0], st.Store):
            func = store.stage.function.symbol
            masked = [point for lane, point in enumerate(self._store_points(store, scope)) if not holds[lane]]
        self.journal.skip(self._place(branch, scope), show_term(self._bind(branch.condition)), func, masked, any(holds))

    def _store_lanes(self, store: st.Store, scope: Scope) -> list[Lane]:
        count = scope.lanes
        bind = self._binding_in(store)
        points = self._store_points(store, scope) or list(self._stored)
        iterations = _points([scope[value] for value in store.point.values()], count)
        takes_effect = _lanes(scope[bind(store.takes_effect)], count)
        has_loads = _lanes(scope[bind(store.loads)], count)
        loads = [(target, _points(point, count)) for target, point in self._loads]
        lanes = []
        for lane, (point, iteration) in enumerate(zip(points, iterations, strict=False)):
            is_stored = point in self._stored and takes_effect[lane]
            values = tuple(self._stored[point][-len(store.stage.values) :]) if is_stored else None
            reads = [(target, where[lane]) for target, where in loads if has_loads[lane]]
            lanes.append(Lane(point, iteration, values, reads))
        return lanes


def _makes_tasks(kind: LoopKind) -> bool:
    return not kind.is_ordered and kind is not LoopKind.VECTORIZED


def _is_innermost(body: st.Block) -> bool:
    def is_store(each: st.Statement) -> bool:
        if isinstance(each, st.For):
            return each.loop.kind is LoopKind.VECTORIZED and _is_innermost(each.body)
        return isinstance(each, st.Store) or (isinstance(each, st.If) and _is_innermost(each.then))

    return all(map(is_store, body))


def _shown(value: Any) -> str:
    if value.__class__ is not np.ndarray:
        return str(value)
    low, high = int(value.min()), int(value.max())
    return f"{low}..{high}" if low < high else str(low)
