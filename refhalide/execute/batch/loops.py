"""Running a nest a batch at a time. A loop's variable is an array along its own axis."""

import itertools
from typing import Any

import numpy as np

from refhalide.execute.batch.faults import Locator
from refhalide.execute.batch.pieces import Scattered, along
from refhalide.execute.batch.races import BatchRaceLog
from refhalide.execute.batch.state import Batch, CannotDefer, Deferral
from refhalide.execute.batch.storage import Storage
from refhalide.execute.batch.stores import BatchStore
from refhalide.execute.batch.survey import BATCH_POINTS, Mode, Survey
from refhalide.execute.engine import Engine, mins_and_extents, prefetched
from refhalide.execute.evaluation import Values
from refhalide.execute.machine import Machine, Run
from refhalide.execute.memory import fresh_arrays
from refhalide.execute.statistics import larger, note_allocation
from refhalide.lower import statements as st
from refhalide.symbolic import algebra as alg


class Batcher(Engine):
    """Runs a nest as the survey planned it. Raises NeedsStepping at any fault."""

    def __init__(self, machine: Machine, survey: Survey, batch: Batch) -> None:
        super().__init__(machine)
        self._survey = survey
        self._batch = batch
        self._accumulating = False

    def _for(self, loop: st.For) -> Run:
        machine = self._machine
        batch = self._batch
        plan = self._survey.plans[loop]
        mode = plan.mode
        first = machine.slot(loop.min)
        extent = machine.slot(alg.extent(loop.min, loop.max))
        axis = len(machine.frames) - 1
        frame = machine.enter(loop)
        body = self._block(loop.body)
        machine.leave()

        def together(values: Values, start: int, count: int) -> None:
            offsets = start if count == 1 else along(axis, np.arange(start, start + count), len(batch.shape))
            batch.shape[axis] = count
            if batch.race_logs and batch.race_logs[-1].loop is loop:
                batch.race_logs[-1].start = start
            held = len(batch.masks)
            try:
                if values[extent].__class__ is np.ndarray and values[extent].min() < start + count:
                    batch.masks.append(offsets < values[extent])
                values[frame.slot] = values[first] + offsets
                for slot, step in frame.steps:
                    values[slot] = step(values)
                body(values)
            finally:
                batch.shape[axis] = 1
                del batch.masks[held:]

        def deferred(values: Values, start: int, count: int) -> None:
            deferral = batch.deferral = Deferral(axis, plan.carried)
            try:
                together(values, start, count)
            finally:
                batch.deferral = None
            for add in deferral.counts:
                add()
            edges = sorted({edge for low, high, _ in deferral.jobs for edge in (low, high)})
            for low, high in itertools.pairwise(edges):
                jobs = [(job, begin) for begin, end, job in deferral.jobs if begin <= low < end]
                for turn in range(low, high):
                    for job, begin in jobs:
                        job(turn - begin)

        def run(values: Values) -> None:
            nonlocal mode
            total = _largest(values[extent], batch.active)
            done = 0
            while done < total:
                fitting = max(1, int(BATCH_POINTS / (batch.size * plan.points_per_iteration)))
                room = 1 if mode is Mode.IN_TURN else fitting
                # A sequential loop's plan must be whole before any of it runs, and an accumulation must keep its order.
                whole = batch.deferral or (mode is Mode.ACCUMULATED and self._accumulating)
                count = total if whole else min(room, total - done)
                was_accumulating = self._accumulating
                self._accumulating |= mode is Mode.ACCUMULATED and count > 1
                run_iterations = deferred if mode is Mode.DEFERRED and count > 1 else together
                try:
                    run_iterations(values, done, count)
                    done += count
                except CannotDefer:
                    if mode is not Mode.DEFERRED:
                        raise
                    mode = Mode.IN_TURN
                finally:
                    self._accumulating = was_accumulating

        def watched(values: Values) -> None:
            batch.race_logs.append(BatchRaceLog(loop, axis))
            run(values)
            batch.race_logs.pop().check()

        return watched if loop in self._survey.racing else run

    def _if(self, branch: st.If) -> Run:
        slots = [self._machine.slot(part) for part in alg.conjuncts(branch.condition)]
        then = self._block(branch.then)
        masks = self._batch.masks

        def run(values: Values) -> None:
            if all(np.any(values[slot]) for slot in slots):
                held = len(masks)
                masks.extend([values[slot] for slot in slots if values[slot].__class__ is np.ndarray])
                then(values)
                del masks[held:]

        return run

    def _realize(self, realize: st.Realize) -> Run:
        machine = self._machine
        batch = self._batch
        function = realize.function
        box, size_slots, folds, copies = self._layout(realize)
        body = self._block(realize.body)
        stats = machine.stats[function.symbol]

        def run(values: Values) -> None:
            active = batch.active()
            if not np.any(active):
                return
            mins, extents = mins_and_extents(box, values)
            sizes = [values[slot] for slot in size_slots]
            note_allocation(stats, function, mins, extents, sizes, copies, active)
            axes = [axis for axis in reversed(range(len(batch.shape))) if batch.shape[axis] > 1]
            room = [max(1, _largest(size, batch.active)) for size in sizes]
            with machine.budget.holding(function, room, batch.size):
                arrays = fresh_arrays(function, room, [batch.shape[axis] for axis in axes])
                storage = batch.storage[function.symbol] = Storage(arrays, mins, extents, axes, folds)
                if batch.tracks_poison:
                    storage.poison = [np.ones_like(array, bool) for array in arrays]
                    storage.tags = {d: np.zeros_like(arrays[0], np.int32) for d in folds}
                body(values)
                del batch.storage[function.symbol]

        return run

    def _phase(self, phase: st.Produce | st.Consume) -> Run:
        body = self._block(phase.body)
        stats = self._machine.stats[phase.function.symbol]
        if isinstance(phase, st.Consume):
            return body
        box = self._box(phase.box)

        def run(values: Values) -> None:
            stats.computed = larger(stats.computed, *mins_and_extents(box, values), self._batch.active())
            body(values)

        return run

    def _store(self, store: st.Store) -> Run:
        return BatchStore(self._machine, self._batch, store, store in self._survey.accumulating).run

    def _check(self, check: st.Check) -> Run:
        condition = self._machine.slot(check.condition)
        locator = Locator(self._machine, check)

        def run(values: Values) -> None:
            if np.any(fails := np.logical_not(values[condition]) & self._batch.active()):
                raise locator.first(values, Scattered(self._batch.shape, fails), True)

        return run

    def _prefetch(self, prefetch: st.Prefetch) -> Run:
        batch = self._batch
        box = self._box(prefetch.box)
        stats = self._machine.stats[prefetch.target]

        def run(values: Values) -> None:
            storage = batch.storage[prefetch.target]
            counts = prefetched(prefetch.strategy, box, values, storage.mins, storage.extents) * batch.active()
            total = int(np.broadcast_to(counts, batch.shape).sum())
            batch.count(lambda: setattr(stats, "prefetched", stats.prefetched + total))

        return run


def _largest(value: Any, active: Any) -> int:
    return int(value if value.__class__ is not np.ndarray else np.where(active(), value, 0).max())
