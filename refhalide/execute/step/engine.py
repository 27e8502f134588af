"""The stepping engine. It defines the order of events: loops count up, and the lanes of a vector go together."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from refhalide.execute.engine import Engine, mins_and_extents, prefetched
from refhalide.execute.evaluation import Values
from refhalide.execute.listeners import Bounds, Listener, announcing
from refhalide.execute.machine import LANES, Machine, Run, lane_count, one_lane
from refhalide.execute.memory import Memory
from refhalide.execute.sanitizer.races import RaceLog
from refhalide.execute.sanitizer.reporting import LazyFinding
from refhalide.execute.statistics import larger, note_allocation
from refhalide.execute.step.loads import Operands
from refhalide.execute.step.stores import StoreRunner
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.printing import show_value
from refhalide.ir.schedule import LoopKind
from refhalide.lower import statements as st
from refhalide.support.errors import HalideError


class Stepper(Engine):
    """Runs a nest one store at a time. `poison_causes` has the finding that each poison stands for."""

    def __init__(self, machine: Machine, listeners: Sequence[Listener]) -> None:
        super().__init__(machine)
        self._listeners = listeners
        self._race_logs: list[RaceLog] = []
        self.poison_causes: list[LazyFinding] = []

    def _announcing(self, statement: st.Statement, run: Run) -> Run:
        return announcing(self._listeners, self._machine, statement, run)

    def _for(self, loop: st.For) -> Run:
        machine = self._machine
        first, last = machine.slot(loop.min), machine.slot(loop.max)
        frame = machine.enter(loop)
        var = frame.slot
        may_race = machine.sanitize and not loop.loop.kind.is_ordered
        if may_race:
            self._race_logs.append(RaceLog(loop, var))
        body = self._announcing(loop, self._block(loop.body))
        race_log = self._race_logs.pop() if may_race else None
        machine.leave()

        def iteration(values: Values) -> None:
            for slot, step in frame.steps:
                values[slot] = step(values)
            body(values)

        def run(values: Values) -> None:
            low, high = values[first], values[last]
            if race_log:
                race_log.clear()
            if loop.loop.kind is LoopKind.VECTORIZED:
                _run_lanes(values, var, low, high, last, iteration)
            elif low.__class__ is high.__class__ is int:
                for values[var] in range(low, high + 1):
                    iteration(values)
            else:
                for offset in range(int(np.max(high - low)) + 1):
                    values[var] = low + offset
                    _run_where(values[var] <= high, iteration, values)

        return run

    def _if(self, branch: st.If) -> Run:
        slot = self._machine.slot(branch.condition)
        then = self._block(branch.then)
        return self._announcing(branch, lambda values: _run_where(values[slot], then, values))

    def _store(self, store: st.Store) -> Run:
        machine = self._machine
        operands = Operands(machine, store, self._listeners, self._race_logs, self.poison_causes)
        if self._listeners:
            # A listener may ask for a variable that the store itself does not use.
            for value in store.point.values():
                machine.slot(value)
        run = self._announcing(store, StoreRunner(machine, store, operands, self._listeners).run)

        def lane_by_lane(values: Values) -> None:
            for lane in range(lane_count(values) or 1):
                run(one_lane(values, lane) if lane_count(values) else values)

        return lane_by_lane if store.atomic else run

    def _realize(self, realize: st.Realize) -> Run:
        machine = self._machine
        function = realize.function
        func = function.symbol
        lane_slot = machine.lane_slots[func] = machine.new_slot(0)
        for log in self._race_logs:
            log.private.add(func)
        body = self._block(realize.body)
        box, size_slots, folds, copies = self._layout(realize)
        stats = machine.stats[func]
        memoized: dict[tuple[tuple[int, int], ...], Memory] = {}

        def run(values: Values) -> None:
            lanes = lane_count(values)
            bounds = _bounds(box, values)
            mins, extents = mins_and_extents(box, values)
            sizes = [values[slot] for slot in size_slots]
            room = [max(1, _largest(size)) for size in sizes]
            note_allocation(stats, function, mins, extents, sizes, copies)
            with machine.budget.holding(function, room, lanes or 1):
                memory = memoized.get(tuple(bounds))
                memory = memory or Memory.allocate(
                    function, mins, [_largest(each) for each in extents], room, folds, lanes
                )
                if function.schedule.memoized and not lanes:
                    memoized[tuple(bounds)] = memory
                values[lane_slot] = np.arange(lanes) if lanes else 0
                machine.memory[func] = memory
                self._notify("Begin realization", func, bounds)
                body(values)
                self._notify("End realization", func, bounds)
                del machine.memory[func]

        return self._announcing(realize, run)

    def _phase(self, phase: st.Produce | st.Consume) -> Run:
        machine = self._machine
        func = phase.function.symbol
        box = self._box(phase.box)
        body = self._block(phase.body)
        event = type(phase).__name__
        stats = machine.stats[func]
        if event == "Consume" and not self._listeners:
            return body
        is_memoized = phase.function.schedule.memoized
        last = self._box(phase.regions[-1]) if isinstance(phase, st.Produce) and is_memoized else None

        def run(values: Values) -> None:
            bounds = _bounds(box, values)
            finished = None if last is None else _bounds(last, values)
            if event == "Produce":
                stats.computed = larger(stats.computed, *mins_and_extents(box, values))
            self._notify(event, func, bounds)
            if finished is None or machine.memory[func].holds != finished:
                body(values)
            self._notify(f"End {event.lower()}", func, bounds)
            if finished is not None:
                machine.memory[func].remember(finished)

        return self._announcing(phase, run)

    def _notify(self, event: str, func: FuncSymbol, bounds: Bounds) -> None:
        for listener in self._listeners:
            listener.region(event, func, bounds)

    def _check(self, check: st.Check) -> Run:
        condition = self._machine.slot(check.condition)
        shown = [self._machine.slot(term) for term in check.shown]

        def run(values: Values) -> None:
            if not np.all(values[condition]):
                failing = one_lane(values, int(np.argmin(values[condition])))
                numbers = iter(
                    [show_value(term.type, failing[slot]) for term, slot in zip(check.shown, shown, strict=True)]
                )
                raise HalideError(
                    "".join(next(numbers) if piece is None else piece for piece in check.text), check.source
                )

        return self._announcing(check, run)

    def _prefetch(self, prefetch: st.Prefetch) -> Run:
        machine = self._machine
        box = self._box(prefetch.box)

        def run(values: Values) -> None:
            memory = machine.memory[prefetch.target]
            lane = values[machine.lane_slots.get(prefetch.target, LANES)]
            mins = [low[lane] if low.__class__ is np.ndarray else low for low in memory.mins]
            counts = prefetched(prefetch.strategy, box, values, mins, memory.extents)
            machine.stats[prefetch.target].prefetched += int(np.broadcast_to(counts, lane_count(values) or 1).sum())

        return self._announcing(prefetch, run)


def _run_where(condition: Any, body: Run, values: Values) -> None:
    """As in Halide, lanes that disagree on a condition run one at a time."""
    if condition.all() if condition.__class__ is np.ndarray else condition:
        body(values)
    elif condition.__class__ is np.ndarray:
        for lane in np.flatnonzero(condition).tolist():
            body(one_lane(values, lane))


def _run_lanes(values: Values, var: int, low: Any, high: Any, last: int, body: Run) -> None:
    """A vector loop inside another multiplies the lanes, with the inner one varying fastest."""
    width = _largest(high - low) + 1
    if width <= 0:
        return
    outer = lane_count(values)
    wide = list(values)
    if outer:
        wide = [np.repeat(value, width) if value.__class__ is np.ndarray else value for value in values]
    wide[LANES] = np.arange(width * max(outer, 1))
    wide[var] = (np.repeat(low, width) if low.__class__ is np.ndarray else low) + wide[LANES] % width
    _run_where(wide[var] <= wide[last], body, wide)


def _largest(value: Any) -> int:
    return value if value.__class__ is int else int(np.max(value))


def _bounds(box: Sequence[tuple[int, int]], values: Values) -> list[tuple[int, int]]:
    lows = [-_largest(-values[low]) for low, _ in box]
    return [(low, _largest(values[high]) - low + 1) for low, (_, high) in zip(lows, box, strict=True)]
