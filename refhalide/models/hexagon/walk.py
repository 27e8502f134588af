"""A walk through one run: its remote calls, tasks, allocations and transfers, with the work between them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Function
from refhalide.ir.schedule import DeviceAPI, Level, LoopKind, MemoryType
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.models.addresses import Layout, given, with_allocation
from refhalide.models.hexagon.work import Tally, Work
from refhalide.models.iterations import Iterations, Run
from refhalide.support.errors import HalideError, UnsupportedError

MOST_EVENTS = 200_000


@dataclass(eq=False)
class Scope:
    """Things that happen one after another. `hoisted` are the allocations that live as long as it does."""

    body: "list[Scope | Work]" = field(default_factory=list, kw_only=True)
    hoisted: "list[Allocation]" = field(default_factory=list, kw_only=True)


@dataclass(eq=False)
class Call(Scope):
    """One entry to the DSP."""

    func: FuncSymbol


@dataclass(eq=False)
class Tasks(Scope):
    """A parallel loop. Its body has a Scope for each task."""


@dataclass(eq=False)
class Allocation(Scope):
    """`sizes` is the room of each dimension. It has `copies` ring buffers, and lives as long as any `hoist`."""

    function: Function
    mins: tuple[int, ...]
    sizes: tuple[int, ...]
    folds: Mapping[int, int]
    copies: int
    hoist: Scope | None

    @property
    def bytes(self) -> int:
        return math.prod(self.sizes) * sum(type_.bytes for type_ in self.function.types)


@dataclass(eq=False)
class Production(Scope):
    function: Function


def in_order(scope: Scope | Work) -> Iterator[Scope | Work]:
    pending: list[Scope | Work] = [scope]
    while pending:
        yield (each := pending.pop())
        if isinstance(each, Scope):
            pending += reversed(each.body)


def work_in(scope: Scope | Work) -> list[Work]:
    return [each for each in in_order(scope) if isinstance(each, Work)]


def is_in_vtcm(function: Function) -> bool:
    return function.schedule.memory is MemoryType.VTCM


def walk_of(run: Run, is_standalone: bool) -> Scope:
    walker = _Walker(run)
    root = Call(run.request.program.outputs[0]) if is_standalone else Scope()
    walker.block(run.body(), root, _Place(Iterations(run.bind), given(run), is_standalone, False, ((None, root),)))
    return root


@dataclass(frozen=True)
class _Place:
    """`around` has the enclosing loops and productions, each with its scope."""

    now: Iterations
    layouts: Mapping[Target, Layout]
    on_dsp: bool
    in_task: bool
    around: tuple[tuple[st.For | st.Produce | None, Scope], ...]


class _Walker:
    """Goes one iteration at a time only through the loops that hold an event. The rest are counted whole."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._tally = Tally(run)
        self._events = 0
        self._eventful: dict[tuple[st.Statement, bool, bool], bool] = {}

    def block(self, body: st.Block, scope: Scope, place: _Place) -> None:
        for statement in body:
            if not self._is_eventful(statement, place):
                scope.body += self._tally(statement, place.now, place.layouts, place.on_dsp)
            elif isinstance(statement, st.For):
                self._loop(statement, scope, place)
            elif isinstance(statement, st.Realize):
                self._realize(statement, scope, place)
            elif isinstance(statement, st.Produce):
                scope.body.append(made := Production(statement.function))
                self.block(statement.body, made, replace(place, around=(*place.around, (statement, made))))
            elif not isinstance(statement, st.If) or place.now.of(statement.condition):
                self.block(st.blocks_of(statement)[0], scope, place)

    def _is_eventful(self, statement: st.Statement, place: _Place) -> bool:
        def is_event(each: st.Statement) -> bool:
            if isinstance(each, st.For):
                is_call = each.loop.device is DeviceAPI.Hexagon and not place.on_dsp
                return is_call or (each.loop.kind is LoopKind.PARALLEL and not place.in_task)
            if isinstance(each, st.Realize) and is_in_vtcm(each.function):
                return True
            return isinstance(each, st.Realize | st.Produce) and each.function.schedule.is_transfer

        key = statement, place.on_dsp, place.in_task
        if key not in self._eventful:
            self._eventful[key] = any(map(is_event, st.within([statement])))
        return self._eventful[key]

    def _loop(self, loop: st.For, scope: Scope, place: _Place) -> None:
        if loop.loop.device is DeviceAPI.Hexagon and not place.on_dsp:
            scope.body.append(call := Call(loop.writes[0]))
            self.block([loop], call, replace(place, on_dsp=True, around=(*place.around, (loop, call))))
            return
        if loop.loop.kind is LoopKind.VECTORIZED:
            raise UnsupportedError(
                f"The Hexagon model cannot follow VTCM, DMA or tasks inside the vector loop {loop.title}.",
                loop.loop.source,
            )
        values = range(place.now.of(loop.min), place.now.of(loop.max) + 1)
        self._events += len(values)
        if self._events > MOST_EVENTS:
            raise HalideError(
                f"This run has more than the Hexagon model's limit of {MOST_EVENTS:,} tasks, calls, allocations and "
                f"transfers, most recently in {loop.title}. Ask for a smaller size, or stage larger pieces."
            )
        if is_parallel := loop.loop.kind is LoopKind.PARALLEL:
            scope.body.append(scope := Tasks())
        for value in values:
            scope.body.append(iteration := Scope())
            inner = replace(place, now=place.now.at(loop.var, value), in_task=place.in_task or is_parallel)
            self.block(loop.body, iteration, replace(inner, around=(*place.around, (loop, iteration))))

    def _realize(self, realize: st.Realize, scope: Scope, place: _Place) -> None:
        made = Allocation(
            realize.function,
            tuple(place.now.of(low) for low, _ in realize.box),
            tuple(max(0, place.now.of(size)) for size in realize.extents),
            {d: place.now.of(fold) for d, fold in realize.folds.items()},
            place.now.of(realize.copies),
            _scope_at(realize.function.schedule.hoist, place),
        )
        scope.body.append(made)
        if made.hoist:
            made.hoist.hoisted.append(made)
        self.block(realize.body, made, replace(place, layouts=with_allocation(self._run, realize, place.layouts)))


def _scope_at(level: Level | None, place: _Place) -> Scope | None:
    if level is None or level.kind == "inline":
        return None
    for statement, scope in reversed(place.around):
        if isinstance(statement, st.For) and level.func in statement.writes and statement.loop.is_called(level.var):
            return scope
        # The outermost loop of a stage has no statement of its own.
        if statement is None or (isinstance(statement, st.Produce) and statement.function.symbol is level.func):
            return scope
    return None
