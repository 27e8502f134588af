"""One replay from start to finish, on whichever engine suits it."""

import contextlib
import io
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from refhalide.execute import buffers
from refhalide.execute.batch.faults import NeedsStepping
from refhalide.execute.batch.loops import Batcher
from refhalide.execute.batch.state import Batch
from refhalide.execute.batch.storage import Storage
from refhalide.execute.batch.survey import Survey
from refhalide.execute.counting import Counter
from refhalide.execute.evaluation import Binding
from refhalide.execute.listeners import Listener
from refhalide.execute.machine import Machine
from refhalide.execute.memory import CLEAN, UNWRITTEN, Memory
from refhalide.execute.sanitizer.atomics import OrderCheck
from refhalide.execute.sanitizer.poison import check_output
from refhalide.execute.statistics import Replay, note_allocation
from refhalide.execute.step.engine import Stepper
from refhalide.execute.step.places import step_only
from refhalide.execute.tracing import Tracer
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Array, Program, Request
from refhalide.lower.banks import banks_of
from refhalide.lower.graph import Target
from refhalide.lower.lowering import lower, needed_of
from refhalide.lower.printer import outline
from refhalide.lower.statements import Block, LoopNest, Statement, Store, rewritten
from refhalide.support.errors import HalideError
from refhalide.support.limits import deep_recursion
from refhalide.symbolic.terms import TRUE

# Each is about half a second of work. A run that is stepped again from its start gives the very first finding.
_MOST_COST_STEPPED_AGAIN = 1_000_000
_MOST_POINTS_RUN_TO_COUNT = 20_000_000


def replay(
    request: Request,
    sanitize: bool = False,
    measure: bool = False,
    listeners: Sequence[Listener] = (),
    engine: Literal["auto", "batch", "step", "count"] = "auto",
    follow: Callable[[Callable[[], float]], object] = lambda share_done: None,
) -> Replay:
    """Fills the request's outputs by running its schedule. With `sanitize`, the first fault is raised as a Finding.

    `engine` only says which is tried first: whatever the batch engine cannot do, the stepping engine does. With
    `count`, the caller wants no values, so a large run that can be counted without them leaves the outputs as they are.
    `follow` is handed a function that estimates the share of the work done, for another thread to call.
    `listeners` hear every event, so a run that has any uses the stepping engine.
    """
    program = request.program
    nest = lower(program)
    caveats = list(nest.caveats)
    with deep_recursion(), np.errstate(all="ignore"):
        tracer = Tracer(request)
        run = _Run(request, nest, sanitize, [*listeners, tracer] if tracer.is_wanted else listeners)
        follow(run.share_done)
        if any(arrays[0].data.size for arrays in run.outputs.values()):
            buffers.check_constraints(nest, request, run.outputs, run.bind)
            if shortfall := buffers.shortfall(nest, request, run.outputs, run.bind):
                caveats.append(_if_only_bounds_are_loose(request, nest, shortfall))
            orders = OrderCheck(request, nest.body, partial(_rerun, request, nest)) if sanitize else None
            run.fill(engine)
            if orders:
                caveats += orders.verify()
        stats = run.machine.stats
        if measure:
            for func, box in needed_of(program).items():
                _, extents = buffers.region_of(box, run.bind)
                stats[func].needed = math.prod(max(0, extent) for extent in extents)
    # The result must not keep the run's allocations alive.
    bind = run.bind
    reused = [func for func, each in program.functions.items() if each.schedule.is_reuse_buffer]
    return Replay(
        {program.names[func]: stats[func] for func in [*reused, *reversed(nest.funcs)]},
        {program.names[image]: stats[image].loads for image in program.images},
        {program.names[func]: said for func, said in nest.notes.items()},
        caveats,
        run.engine,
        lambda: outline(nest, bind),
    )


def _if_only_bounds_are_loose(request: Request, nest: LoopNest, shortfall: buffers.Shortfall) -> str:
    """Bounds inference may ask for more of a buffer than is ever accessed. A trial on other outputs tells."""
    if shortfall.depends_on_data:
        raise shortfall.error
    outputs = {
        func: tuple(Array(each.data.copy("K"), each.mins) for each in arrays)
        for func, arrays in request.outputs.items()
    }
    trial = _Run(replace(request, outputs=outputs), replace(nest, body=rewritten(nest.body, _unmasked)), False, ())
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            trial.fill("auto")
    except HalideError:
        raise shortfall.error from None
    if trial.bind.has_read_outside:
        raise shortfall.error
    return shortfall.caveat


def _unmasked(store: Statement) -> Block | None:
    """A store that leaves the old value still accesses it."""
    return [replace(store.with_no_ops or store, takes_effect=TRUE)] if isinstance(store, Store) else None


def _rerun(request: Request, nest: LoopNest, body: Block, listeners: Sequence[Listener]) -> None:
    _Run(request, replace(nest, body=body), False, listeners).fill("auto")


def _has_banks(program: Program) -> bool:
    """Only the stepping engine addresses memory through banks."""
    funcs = [function.schedule.banking for function in program.functions.values()]
    return any([*funcs, *(image.banking for image in program.images.values())])


class _Run:
    def __init__(self, request: Request, nest: LoopNest, sanitize: bool, listeners: Sequence[Listener]) -> None:
        self._request = request
        self._nest = nest
        self._sanitize = sanitize
        self.listeners = listeners
        self.outputs = request.outputs if request.supplied else buffers.enlarged(nest, request)
        self.bind = Binding(buffers.all_buffers(request, self.outputs), request.params)
        self._points = math.inf
        self._start("step")

    def share_done(self) -> float:
        return min(1.0, sum(stats.stores for stats in list(self.machine.stats.values())) / self._points)

    def fill(self, engine: str) -> None:
        """Fills the request's outputs."""
        can_batch = engine != "step" and not self.listeners and not _has_banks(self._request.program)
        was_batched = can_batch and self.in_batches(engine)
        if not was_batched:
            self.step_by_step()
        self.crop()

    def _start(self, engine: str) -> Machine:
        self.engine = engine
        self.machine = Machine(self.bind, self._sanitize)
        for func, arrays in self.outputs.items():
            shape = arrays[0].data.shape
            function = self._request.program.functions[func]
            note_allocation(self.machine.stats[func], function, arrays[0].mins, shape, shape, 1)
        return self.machine

    def in_batches(self, engine: str) -> bool:
        """False if the stepping engine must run after all. The outputs are then as they were."""
        survey = Survey(self._nest.body, self.bind)
        self._points = max(1.0, survey.whole.points)
        if engine == "count" and survey.can_count and survey.whole.points > _MOST_POINTS_RUN_TO_COUNT:
            with contextlib.suppress(NeedsStepping):
                Counter(self._start("count"), survey.whole.depth, self._shapes()).run(self._nest.body)
                return True
        if not (survey.can_batch and (survey.pays or engine == "batch")):
            return False
        # Where a store is skipped, the caller's own values stay, so a failed attempt must put them back.
        saved = []
        if self._request.supplied and survey.skips_stores:
            saved = [(array.data, array.data.copy()) for arrays in self.outputs.values() for array in arrays]
        # An index that is poison may be out of bounds without harm, and only tracking poison can tell.
        for tracks_poison in dict.fromkeys([self._sanitize, True]):
            batch = self._batch(survey, tracks_poison)
            try:
                self._run_batches(survey, batch)
            except NeedsStepping as fault:
                if tracks_poison and fault.places and survey.whole.stepping_cost > _MOST_COST_STEPPED_AGAIN:
                    step_only(fault, batch.storage, Machine(self.bind, self._sanitize))
            else:
                return True
            for data, before in saved:
                data[...] = before
        return False

    def _shapes(self) -> dict[Target, Array]:
        shapes: dict[Target, Array] = {func: arrays[0] for func, arrays in self.outputs.items()}
        shapes.update(self._request.inputs.items())
        return shapes

    def _batch(self, survey: Survey, tracks_poison: bool) -> Batch:
        storage: dict[Target, Storage] = {
            image: Storage([array.data], array.mins, array.data.shape, is_input=True)
            for image, array in self._request.inputs.items()
        }
        for func, arrays in self.outputs.items():
            storage[func] = Storage([array.data for array in arrays], arrays[0].mins, arrays[0].data.shape)
            if tracks_poison:
                storage[func].poison = [np.full_like(array.data, not self._request.supplied, bool) for array in arrays]
        return Batch([1] * survey.whole.depth, storage, tracks_poison)

    def _run_batches(self, survey: Survey, batch: Batch) -> None:
        Batcher(self._start("batch"), survey, batch).run(self._nest.body)
        shadows = (shadow[self._window(func)] for func in self.outputs for shadow in batch.storage[func].poison)
        if self._sanitize and any(shadow.any() for shadow in shadows):
            raise NeedsStepping

    def step_by_step(self) -> None:
        machine = self._start("step")
        request = self._request
        machine.memory = {image: Memory([array.data], array.mins, None) for image, array in request.inputs.items()}
        shadow = CLEAN if request.supplied else UNWRITTEN
        for func, arrays in reversed(list(self.outputs.items())):
            machine.memory[func] = Memory([array.data for array in arrays], arrays[0].mins, shadow)
        for target, memory in machine.memory.items():
            memory.divide(banks_of(request.program, target, memory.extents))
        for listener in self.listeners:
            listener.begin(machine, self._nest)
        for func, arrays in reversed(list(self.outputs.items())):
            self._notify("Begin realization", func, arrays[0])
        memories = {func: machine.memory[func] for func in self.outputs}
        stepper = Stepper(machine, self.listeners)
        stepper.run(self._nest.body)
        for func, arrays in self.outputs.items():
            memories[func].reunite()
            self._notify("End realization", func, arrays[0])
        for listener in self.listeners:
            listener.end()
        if self._sanitize:
            for func, memory in memories.items():
                for each in memory.shadows:
                    check_output(func, each[self._window(func)], request.outputs[func][0].mins, stepper.poison_causes)

    def _notify(self, event: str, func: FuncSymbol, array: Array) -> None:
        for listener in self.listeners:
            listener.region(event, func, list(zip(array.mins, array.data.shape, strict=True)))

    def _window(self, func: FuncSymbol) -> Any:
        """The part of an enlarged output that was asked for."""
        asked = self._request.outputs[func][0]
        sides = zip(asked.mins, self.outputs[func][0].mins, asked.data.shape, strict=True)
        return (*[slice(low - first, low - first + extent) for low, first, extent in sides], ...)

    def crop(self) -> None:
        for func, arrays in self._request.outputs.items():
            for asked, computed in zip(arrays, self.outputs[func], strict=True):
                if computed is not asked:
                    asked.data[...] = computed.data[self._window(func)]
