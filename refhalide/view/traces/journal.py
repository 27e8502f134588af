"""From what the engine did to events: the state of each cell, the running counts, and a sentence."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from refhalide.execute import Finding
from refhalide.execute.listeners import Bounds
from refhalide.execute.machine import Machine
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Request
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.lower.stages import Stage
from refhalide.models.evaluations import evaluations, users_own
from refhalide.view.traces import limits, sentences
from refhalide.view.traces.events import Cell, Event, Kind, Point, Region, State, Totals, TraceData, Write
from refhalide.view.traces.grids import Extents, memory_name
from refhalide.view.traces.sources import Sources


class Place(NamedTuple):
    """Where the engine is. `task` has the values of the parallel loops, and `func` owns the innermost loop."""

    line: int
    loops: tuple[tuple[str, str], ...] = ()
    task: tuple[Any, ...] = ()
    func: FuncSymbol | None = None


class Lane(NamedTuple):
    """`iteration` has the values of the stage's variables. `values` is None if the store was masked off."""

    point: Point
    iteration: Point
    values: tuple[Any, ...] | None
    reads: Sequence[tuple[Target, Point]]


@dataclass
class _Allocation:
    """`holders` says which point each slot of a folded one holds."""

    region: Region
    memory: Region | None
    folds: dict[int, int]
    size: int
    held: set[Point] = field(default_factory=set)
    holders: dict[Point, Point] = field(default_factory=dict)

    def slot(self, point: Point) -> Point:
        sides = enumerate(zip(point, self.region.mins, strict=True))
        return tuple([at % self.folds[d] if d in self.folds else at - low for d, (at, low) in sides])


@dataclass
class _Production:
    """`repeats` are the events that stored to a point twice. Why they did shows only once the production is over."""

    bounds: Bounds
    visits: Counter[tuple[int, Point]] = field(default_factory=Counter)
    repeats: list[tuple[Event, Stage, list[Point]]] = field(default_factory=list)


def _all(regions: Sequence[Region], state: State) -> list[tuple[Region, State]]:
    return [(region, state) for region in regions]


class Journal:
    """Builds a trace's events. `place` is where the engine was last seen, which is where a finding is put."""

    def __init__(self, request: Request, machine: Machine, nest: Sequence[str]) -> None:
        self.place = Place(0)
        self._request = request
        self._machine = machine
        self._nest = nest
        self._names = request.program.names
        self._sources = Sources(request.program)
        self._extents = Extents(request)
        self._events: list[Event] = []
        self._allocations: dict[Target, _Allocation] = {}
        self._productions: dict[Target, _Production] = {}
        self._done: set[tuple[Target, int, Point]] = set()
        self._tasks: dict[tuple[Any, ...], int] = {}
        self._counted: dict[Target, tuple[int, int, int]] = {}
        self._tally = Counter[str]()
        self._points = Counter[Stage]()
        regions = []
        for func in request.outputs:
            memory = machine.memory[func]
            regions += self._allocate(func, list(zip(memory.mins, memory.extents, strict=True)))
        sentence = sentences.start(request, regions)
        self._add("start", sentence, self.place, None, list(request.outputs), _regions=_all(regions, State.ALLOCATED))

    def _add(
        self, kind: Kind, sentence: str, place: Place, func: Target | None, touched: Sequence[Target] = (), **more: Any
    ) -> Event:
        """`touched` are those whose counts may have changed."""
        counts = []
        tally = self._tally
        for target in dict.fromkeys(touched):
            stats = self._machine.stats[target]
            now = stats.stores, stats.loads, self._allocations[target].size if target in self._allocations else 0
            before = self._counted.get(target, (0, 0, 0))
            for name, new, old in zip(("stores", "loads", "live"), now, before, strict=True):
                tally[name] += new - old
            self._counted[target] = now
            counts.append((self._names[target], *now))
        tally["peak"] = max(tally["peak"], tally["live"])
        if (
            tally["stores"] > limits.MOST_STORES
            or tally["loads"] > limits.MOST_LOADS
            or len(self._events) > 4 * limits.MOST_STORES
        ):
            raise limits.too_large(self._request, 4)
        task = self._tasks.setdefault(place.task, len(self._tasks)) if place.task else None
        name = self._names[func] if func else ""
        totals = tally["stores"], tally["loads"], tally["live"]
        event = Event(kind, sentence, place.line, name, place.loops, task, *totals, _counts=counts, **more)
        self._events.append(event)
        self.place = place
        return event

    def iteration(self, place: Place, loop: st.For, first: int, last: int) -> None:
        """Records the start of an iteration of a loop that runs from `first` to `last`."""
        self._add("loop", sentences.iteration(loop.loop.kind, *place.loops[-1], first, last), place, place.func)

    def _allocate(self, func: FuncSymbol, bounds: Bounds) -> list[Region]:
        memory = self._machine.memory[func]
        name = self._names[func]
        region = Region(name, tuple(low for low, _ in bounds), tuple(max(0, extent) for _, extent in bounds))
        is_folded = memory.folds and not memory.has_lanes
        physical = Region(memory_name(name), (0,) * len(bounds), memory.shape[: len(bounds)]) if is_folded else None
        size = math.prod(memory.shape) * sum(type_.bytes for type_ in self._request.program.functions[func].types)
        self._allocations[func] = _Allocation(region, physical, dict(memory.folds), size)
        self._extents.allocated(func, region, physical, memory.folds)
        return [region, physical] if physical else [region]

    def region(self, event: str, func: FuncSymbol, bounds: Bounds, place: Place) -> None:
        """Records one of a Listener's region events, other than those of a consumer."""
        name = self._names[func]
        function = self._request.program.functions[func]
        if event == "Begin realization":
            regions = self._allocate(func, bounds)
            made = self._allocations[func]
            sentence = sentences.allocation(made.region, made.size, function.args, made.folds)
            self._add("allocate", sentence, place, func, [func], _regions=_all(regions, State.ALLOCATED))
        elif event == "End realization":
            gone = self._allocations.pop(func)
            regions = [gone.region, gone.memory] if gone.memory else [gone.region]
            self._add("free", f"{name} is freed.", place, func, [func], _regions=_all(regions, State.UNALLOCATED))
        elif event == "Produce":
            if func in self._request.outputs:
                asked = self._request.outputs[func][0]
                bounds = list(zip(asked.mins, asked.data.shape, strict=True))
            self._productions[func] = _Production(bounds)
            sentence = sentences.production(name, bounds, bool(self._allocations[func].held))
            self._add(
                "produce", f"{name} moves on by one." if function.schedule.is_reuse_buffer else sentence, place, func
            )
        else:
            self._explain_repeats(self._productions.pop(func))

    def _explain_repeats(self, production: _Production) -> None:
        overlaps = {stage: sentences.overlaps(stage, production.visits) for _, stage, _ in production.repeats}
        for event, stage, points in production.repeats:
            event.sentence += " " + sentences.repeated(stage, points, overlaps[stage])

    def skip(
        self, place: Place, condition: str, func: FuncSymbol | None, points: Sequence[Point], is_partial: bool
    ) -> None:
        """Records a false guard. `is_partial` says that it holds in some lanes."""
        axes = self._request.program.functions[func].args if func else ()
        changes = self._masked(func, points) if func else []
        sentence = sentences.skipped(condition, self._names[func] if func else "", axes, points, is_partial)
        self._add("skip", sentence, place, func or place.func, _changes=changes)

    def _masked(self, func: FuncSymbol, points: Sequence[Point]) -> list[tuple[Cell, State]]:
        """A cell that holds a value keeps its state."""
        for point in points:
            self._extents.touched(func, point)
        return [(Cell(self._names[func], p), State.MASKED) for p in points if p not in self._allocations[func].held]

    def store(self, place: Place, stage: Stage, lanes: Sequence[Lane]) -> None:
        """Records one run of a store, with all its lanes."""
        func = stage.function.symbol
        name = self._names[func]
        allocation = self._allocations[func]
        production = self._productions[func]
        outcome = sentences.Outcome(masked=[lane.point for lane in lanes if lane.values is None])
        changes = self._masked(func, outcome.masked)
        writes = []
        slots = {}
        for lane in [lane for lane in lanes if lane.values is not None]:
            cell = Cell(name, lane.point)
            state = self._state(stage, lane, production, outcome)
            if allocation.memory:
                slot = allocation.slot(lane.point)
                if (earlier := allocation.holders.get(slot, lane.point)) != lane.point:
                    allocation.held.discard(earlier)
                    outcome.evicted.append(earlier)
                    changes.append((Cell(name, earlier), State.EVICTED))
                allocation.holders[slot] = lane.point
                changes.append((Cell(allocation.memory.grid, slot), state))
            allocation.held.add(lane.point)
            changes.append((cell, state))
            reads = tuple(dict.fromkeys(Cell(self._names[target], point) for target, point in lane.reads))
            writes.append(Write(cell, lane.values or (), reads))
            for target, point in [(func, lane.point), *lane.reads]:
                self._extents.touched(target, point)
                if (held := self._allocations.get(target)) and held.memory:
                    slots[Cell(self._names[target], point)] = Cell(held.memory.grid, held.slot(point))
        self._points[stage] += len(writes)
        self._tally["lanes"] = max(self._tally["lanes"], len(lanes))
        touched = [func, *(target for lane in lanes for target, _ in lane.reads), *stage.touched]
        event = self._add(
            "store" if writes else "skip", sentences.stored(name, stage, writes, outcome), place, func, touched,
            writes=writes, _changes=changes, _slots=slots, _source=self._sources.index_of(stage.definition.source),
        )  # fmt: skip
        if outcome.twice:
            production.repeats.append((event, stage, outcome.twice))

    def _state(self, stage: Stage, lane: Lane, production: _Production, outcome: sentences.Outcome) -> State:
        if stage.function.schedule.is_reuse_buffer:
            # Writing over its cells is what such a buffer is for.
            return State.COMPUTED
        func = stage.function.symbol
        visit = stage.index, lane.iteration
        was_done = (func, *visit) in self._done
        self._done.add((func, *visit))
        production.visits[visit] += 1
        needed = [range(low, low + extent) for low, extent in production.bounds]
        is_outside = any(lane.point[d] not in needed[d] for d in stage.pure)
        if is_outside and not (was_done and lane.point in self._allocations[func].held):
            outcome.beyond.append(lane.point)
            self._tally["wasted"] += 1
            return State.OVERCOMPUTED
        if not was_done:
            return State.COMPUTED
        self._tally["repeated"] += 1
        repeats = outcome.twice if production.visits[visit] > 1 else outcome.again
        repeats.append(lane.point)
        return State.RECOMPUTED

    def finding(self, finding: Finding, reads: Sequence[tuple[Target, Point]]) -> None:
        """Ends the trace at a finding. `reads` is what the faulty store had read."""
        for production in self._productions.values():
            self._explain_repeats(production)
        source = self._sources.index_of(finding.source)
        suspects = [Cell(self._names[target], point) for target, point in reads]
        sentence = f"The sanitizer stops here: {finding.message}"
        if finding.kind == "race":
            sentence += self._lost_update(suspects)
        self._add("finding", sentence, self.place, self.place.func, _source=source, _suspects=suspects)

    def _lost_update(self, read: Sequence[Cell]) -> str:
        """A sentence, if an update has read a point of its own Func that another task wrote."""
        task = self._tasks.setdefault(self.place.task, len(self._tasks)) if self.place.task else None
        own = [cell for cell in read if self.place.func and cell.grid == self._names[self.place.func]]
        for event in reversed(self._events):
            for write in event.writes if task is not None and event.task not in (None, task) else ():
                if write.cell in own:
                    return sentences.lost_update(write.cell, event.task or 0, task or 0)
        return ""

    def end(self) -> None:
        """Ends the trace of a run that finished."""
        self._add("end", sentences.end(self._totals()), Place(0), None, list(self._machine.stats))

    def _totals(self) -> Totals:
        tally = self._tally
        # Tasks of one loop can run together, and those of another loop come before or after them.
        by_loops = Counter(tuple(loop for loop, _ in task) for task in self._tasks)
        tasks = max(by_loops.values(), default=1)
        lanes = max(1, tally["lanes"])
        program = self._request.program
        counts = users_own(program, evaluations(program, self._points))
        work = {self._names[func]: round(count) for func, count in counts.items()}
        stores, loads, repeated, wasted, peak = (
            tally[key] for key in ("stores", "loads", "repeated", "wasted", "peak")
        )
        return Totals(stores, loads, repeated, wasted, peak, tasks, lanes, work)

    def trace(self, title: str) -> TraceData:
        """The finished trace. Raises HalideError if its grids have too many cells."""
        grids = self._extents.grids()
        if (cells := sum(grid.cells for grid in grids)) > limits.MOST_CELLS:
            raise limits.too_large(self._request, cells / limits.MOST_CELLS)
        return TraceData(
            title, self._nest, self._events, grids, self._sources.algorithm, self._sources.schedule, self._totals()
        )
