"""Watching the stepping engine. Nothing here decides what runs: it notes what did."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from refhalide.execute import Finding, replay
from refhalide.execute.evaluation import Values
from refhalide.execute.machine import Machine, Run, lane_count, one_lane
from refhalide.execute.step.engine import Stepper
from refhalide.execute.tracing import Bounds
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Realizable, Request
from refhalide.ir.schedule import LoopKind
from refhalide.ir.types import ScalarType
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.lower.lowering import lower
from refhalide.lower.printer import outline_lines, show_term
from refhalide.symbolic import algebra as alg
from refhalide.view.traces.events import Point, Trace
from refhalide.view.traces.journal import Journal, Lane, Place
from refhalide.view.traces.limits import check_size


def trace(f: Realizable, sizes: Any = ()) -> Trace:
    """Replays `f.realize(sizes)` one event at a time, under the sanitizer. A finding is the last event."""
    if not hasattr(f, "_request"):
        raise TypeError(f"Expected a Func or a Pipeline built with `import refhalide as hl`, and got {type(f)}.")
    request = f._request(sizes)
    return trace_request(request, request.program.outputs[0].label)


def trace_request(request: Request, title: str) -> Trace:
    check_size(request)
    watcher = _Watcher(request)
    try:
        replay(request, sanitize=True, listeners=[watcher], stepper=watcher.attach)
    except Finding as finding:
        watcher.journal.finding(finding, watcher.unfinished_reads())
    else:
        watcher.journal.end()
    return watcher.journal.trace(title)


def _lanes(value: Any, count: int) -> list[Any]:
    return (
        value.tolist() if value.__class__ is np.ndarray else [value.item() if hasattr(value, "item") else value] * count
    )


def _points(coordinates: Sequence[Any], count: int) -> list[Point]:
    return list(zip(*[_lanes(each, count) for each in coordinates], strict=True)) if coordinates else [()] * count


class _Watcher(Stepper):
    """It is the engine, to see each statement begin, and the engine's listener, to see what each touches."""

    journal: Journal

    def __init__(self, request: Request) -> None:
        self._request = request
        self._loads: list[tuple[Target, Sequence[Any]]] = []
        self._stored: dict[Point, list[Any]] = {}
        self._around: list[Place] = []
        self._lines: dict[st.Statement, tuple[int, int]] = {}

    def attach(self, machine: Machine) -> "_Watcher":
        self._machine, lines = machine, outline_lines(lower(self._request.program), machine.bind)
        self._lines = {statement: (number, depth) for number, (statement, depth, _) in enumerate(lines)}
        self.journal = Journal(self._request, machine, ["  " * depth + text for _, depth, text in lines])
        return self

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
        if self._around and event != "Consume" and event != "End consume":
            self.journal.region(event, target, bounds, self._around[-1])

    def unfinished_reads(self) -> list[tuple[Target, Point]]:
        return [
            (target, each) for target, point in self._loads for each in _points(point, np.broadcast(0, *point).size)
        ]

    def _locator(self, statement: st.Statement) -> "_Locator":
        frames = [(each.loop, each.slot) for each in self._machine.frames if each.loop in self._lines and each.loop]
        return _Locator(*self._lines[statement], frames)

    def _scoped(self, statement: st.Statement, run: Run) -> Run:
        locate = self._locator(statement)

        def scoped(values: Values) -> None:
            self._around.append(locate(values))
            run(values)
            self._around.pop()

        return scoped

    def _realize(self, realize: st.Realize) -> Run:
        return self._scoped(realize, super()._realize(realize))

    def _phase(self, phase: st.Produce | st.Consume) -> Run:
        return self._scoped(phase, super()._phase(phase))

    def _block(self, body: st.Block) -> Run:
        run, frame = super()._block(body), self._machine.frames[-1]
        loop = frame.loop
        # In an innermost loop, the store says all that a step for the iteration would.
        if loop is None or body is not loop.body or loop not in self._lines or _is_innermost(body):
            return run
        locate, ends = self._locator(loop), [self._machine.slot(end) for end in (loop.min, loop.max)]

        def iteration(values: Values) -> None:
            first, last = int(np.min(values[ends[0]])), int(np.max(values[ends[1]]))
            self.journal.iteration(locate(values), loop, first, last)
            run(values)

        return iteration

    def _if(self, branch: st.If) -> Run:
        machine, run, locate = self._machine, super()._if(branch), self._locator(branch)
        slot, text = machine.slot(branch.condition), show_term(machine.bind(branch.condition))
        store = branch.then[0] if len(branch.then) == 1 and isinstance(branch.then[0], st.Store) else None
        site = self._site(store) if store else None

        def guard(values: Values) -> None:
            if not np.all(values[slot]):
                count = lane_count(values) or 1
                points = _points([values[each] for each in site], count) if site is not None else []
                off = [point for point, holds in zip(points, _lanes(values[slot], count), strict=False) if not holds]
                func = store.stage.function.symbol if store else None
                self.journal.skip(locate(values), text, func, off, bool(np.any(values[slot])))
            run(values)

        return guard

    def _site(self, store: st.Store) -> list[int] | None:
        """The slots of the point stored to, unless data decides it."""
        bind = self._machine.bind
        at_point = alg.Substitution({var: bind(value) for var, value in store.point.items()})
        terms = [bind(at_point(bind(term))) for term in store.stage.site]
        return None if any(term.reads for term in terms) else [self._machine.bound_slot(term) for term in terms]

    def _store(self, store: st.Store) -> Run:
        machine, run, locate, site = self._machine, super()._store(store), self._locator(store), self._site(store)
        variables = [machine.slot(value) for value in store.point.values()]
        masks = [machine.slot(each) for each in (store.takes_effect, store.loads)]

        def watched(values: Values) -> None:
            count = lane_count(values) or 1
            if count > 1 and store.atomic:
                # As in the engine, atomic lanes take turns.
                for lane in range(count):
                    watched(one_lane(values, lane))
                return
            self._loads, self._stored = [], {}
            place = self.journal.place = locate(values)
            run(values)
            points = list(self._stored) if site is None else _points([values[each] for each in site], count)
            effective, has_loads = (_lanes(values[each], count) for each in masks)
            reads = [(target, _points(point, count)) for target, point in self._loads]
            lanes = [
                Lane(
                    point,
                    iteration,
                    tuple(self._stored[point][-len(store.stage.values) :])
                    if point in self._stored and effective[lane]
                    else None,
                    [(target, where[lane]) for target, where in reads if has_loads[lane]],
                )
                for lane, (point, iteration) in enumerate(
                    zip(points, _points([values[each] for each in variables], count), strict=False)
                )
            ]
            self.journal.store(place, store.stage, lanes)
            self._loads = []

        return watched


def _is_innermost(body: st.Block) -> bool:
    def is_store(each: st.Statement) -> bool:
        if isinstance(each, st.For):
            return each.loop.kind is LoopKind.VECTORIZED and _is_innermost(each.body)
        return isinstance(each, st.Store) or (isinstance(each, st.If) and _is_innermost(each.then))

    return all(map(is_store, body))


class _Locator:
    """Reads the live loops around one statement."""

    def __init__(self, line: int, depth: int, frames: Sequence[tuple[st.For, int]]) -> None:
        self._line, self._depth = line, depth
        self._frames = [(loop.title, slot) for loop, slot in frames]
        self._tasks = [
            slot for loop, slot in frames if not loop.loop.kind.is_ordered and loop.loop.kind is not LoopKind.VECTORIZED
        ]
        self._func = frames[-1][0].writes[0] if frames else None

    def __call__(self, values: Values) -> Place:
        loops = tuple([(title, _shown(values[slot])) for title, slot in self._frames])
        task = tuple([(slot, _shown(values[slot])) for slot in self._tasks])
        return Place(self._line, self._depth, loops, task, self._func)


def _shown(value: Any) -> str:
    if value.__class__ is not np.ndarray:
        return str(value)
    low, high = int(value.min()), int(value.max())
    return f"{low}..{high}" if low < high else str(low)
