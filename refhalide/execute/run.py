"""One replay from start to finish, on whichever engine suits it."""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from refhalide.execute import buffers
from refhalide.execute.batch.loops import Batcher
from refhalide.execute.batch.state import Batch
from refhalide.execute.batch.storage import Storage
from refhalide.execute.batch.survey import NeedsStepping, Survey
from refhalide.execute.evaluation import Binding
from refhalide.execute.listeners import Listener
from refhalide.execute.machine import Machine
from refhalide.execute.memory import CLEAN, UNWRITTEN, Memory
from refhalide.execute.sanitizer.atomics import OrderCheck
from refhalide.execute.sanitizer.poison import check_output
from refhalide.execute.statistics import Replay, note_allocation
from refhalide.execute.step.engine import Stepper
from refhalide.execute.tracing import Tracer
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Array, Program, Request
from refhalide.lower.banks import banks_of
from refhalide.lower.graph import Target
from refhalide.lower.lowering import lower
from refhalide.lower.printer import outline
from refhalide.lower.statements import Block, LoopNest
from refhalide.support.limits import deep_recursion


def replay(
    request: Request,
    sanitize: bool = False,
    measure: bool = False,
    listeners: Sequence[Listener] = (),
    engine: Literal["auto", "batch", "step"] = "auto",
    follow: Callable[[Callable[[], float]], object] = lambda share_done: None,
) -> Replay:
    """Fills the request's outputs by running its schedule. With `sanitize`, the first fault is raised as a Finding.

    `engine` only says which is tried first: whatever the batch engine cannot do, the stepping engine does.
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
            buffers.check_buffers(nest, request, run.outputs, run.bind)
            orders = OrderCheck(request, nest.body, partial(_rerun, request, nest)) if sanitize else None
            run.fill(engine)
            if orders:
                caveats += orders.verify()
        stats = run.machine.stats
        if measure:
            for func, box in nest.needed.items():
                _, extents = buffers.region_of(box, run.bind)
                stats[func].needed = math.prod(max(0, extent) for extent in extents)
    # The result must not keep the run's allocations alive.
    bind = run.bind
    reused = [func for func, each in program.functions.items() if each.schedule.is_reuse_buffer]
    return Replay(
        {program.names[func]: stats[func] for func in [*reused, *reversed(list(nest.needed))]},
        {program.names[image]: stats[image].loads for image in program.images},
        {program.names[func]: said for func, said in nest.notes.items()},
        caveats,
        run.engine,
        lambda: outline(nest, bind),
    )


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
        was_batched = can_batch and self.in_batches(engine == "batch")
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

    def in_batches(self, even_if_slower: bool) -> bool:
        """False if the stepping engine must run after all. The outputs are then as they were."""
        survey = Survey(self._nest.body, self.bind)
        self._points = max(1.0, survey.whole.points)
        if not (survey.can_batch and (survey.pays or even_if_slower)):
            return False
        # Where a store is skipped, the caller's own values stay, so a failed attempt must put them back.
        saved = []
        if self._request.supplied and survey.skips_stores:
            saved = [(array.data, array.data.copy()) for arrays in self.outputs.values() for array in arrays]
        # An index that is poison may be out of bounds without harm, and only tracking poison can tell.
        for tracks_poison in dict.fromkeys([self._sanitize, True]):
            with contextlib.suppress(NeedsStepping):
                self._batches(survey, tracks_poison)
                return True
            for data, before in saved:
                data[...] = before
        return False

    def _batches(self, survey: Survey, tracks_poison: bool) -> None:
        storage: dict[Target, Storage] = {
            image: Storage([array.data], array.mins, array.data.shape, is_input=True)
            for image, array in self._request.inputs.items()
        }
        for func, arrays in self.outputs.items():
            storage[func] = Storage([array.data for array in arrays], arrays[0].mins, arrays[0].data.shape)
            if tracks_poison:
                storage[func].poison = [np.full_like(array.data, not self._request.supplied, bool) for array in arrays]
        batch = Batch([1] * survey.whole.depth, storage, tracks_poison)
        Batcher(self._start("batch"), survey, batch).run(self._nest.body)
        shadows = (shadow[self._window(func)] for func in self.outputs for shadow in storage[func].poison)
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
