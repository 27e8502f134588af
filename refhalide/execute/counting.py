"""Counts the loads, stores and allocations of a nest without computing any value. Every loop is an axis at once."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from refhalide.execute.batch.faults import NeedsStepping
from refhalide.execute.batch.formula import Formula
from refhalide.execute.batch.pieces import along
from refhalide.execute.batch.state import conjunction
from refhalide.execute.engine import Engine, mins_and_extents, prefetched
from refhalide.execute.evaluation import Values
from refhalide.execute.machine import Machine, Run
from refhalide.execute.statistics import larger, note_allocation
from refhalide.ir.program import Array
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.symbolic import algebra as alg

# The most elements of an array of bounds or conditions. It has only the axes of the loops that it depends on.
_MOST_ELEMENTS = 1 << 24


class Counter(Engine):
    """Raises NeedsStepping if a check fails or an array would be too large. `buffers` has the inputs and outputs."""

    def __init__(self, machine: Machine, depth: int, buffers: Mapping[Target, Array]) -> None:
        super().__init__(machine)
        self._shape = [1] * depth
        self._masks: list[Any] = []
        self._regions: dict[Target, tuple[Sequence[Any], Sequence[Any]]] = {
            target: (array.mins, array.data.shape) for target, array in buffers.items()
        }

    def _for(self, loop: st.For) -> Run:
        machine = self._machine
        first, extent = machine.slot(loop.min), machine.slot(alg.extent(loop.min, loop.max))
        axis = len(machine.frames) - 1
        frame = machine.enter(loop)
        body = self._block(loop.body)
        variables = [each.loop.var for each in machine.frames if each.loop]
        machine.leave()
        # A variable also varies along the axes of its loop's start.
        owners = [(slot, [variables.index(var) for var in term.free]) for term, slot in frame.slots.items()]
        slots = [each.slot for each in [*machine.frames[1:], frame]]

        def run(values: Values) -> None:
            count = int(np.max(values[extent]))
            if count <= 0:
                return
            offsets = along(axis, np.arange(count), len(self._shape))
            self._require_room([offsets, values[first], values[extent]])
            values[frame.slot] = values[first] + offsets
            for _, axes in owners:
                self._require_room([values[slots[each]] for each in axes])
            for slot, step in frame.steps:
                values[slot] = step(values)
            self._shape[axis] = count
            self._masks.append(offsets < values[extent] if np.min(values[extent]) < count else True)
            body(values)
            self._masks.pop()
            self._shape[axis] = 1

        return run

    def _if(self, branch: st.If) -> Run:
        slots = [self._machine.slot(part) for part in alg.conjuncts(branch.condition)]
        then = self._block(branch.then)

        def run(values: Values) -> None:
            held = len(self._masks)
            self._masks += [values[slot] for slot in slots]
            if self._count(()):
                then(values)
            del self._masks[held:]

        return run

    def _realize(self, realize: st.Realize) -> Run:
        function = realize.function
        box, size_slots, _, copies = self._layout(realize)
        body = self._block(realize.body)
        stats = self._machine.stats[function.symbol]

        def run(values: Values) -> None:
            mins, extents = self._regions[function.symbol] = mins_and_extents(box, values)
            sizes = [values[slot] for slot in size_slots]
            note_allocation(stats, function, mins, extents, sizes, copies, self._active(extents))
            body(values)

        return run

    def _phase(self, phase: st.Produce | st.Consume) -> Run:
        body = self._block(phase.body)
        if isinstance(phase, st.Consume):
            return body
        stats, box = self._machine.stats[phase.function.symbol], self._box(phase.box)

        def run(values: Values) -> None:
            mins, extents = mins_and_extents(box, values)
            stats.computed = larger(stats.computed, mins, extents, self._active(extents))
            body(values)

        return run

    def _store(self, store: st.Store) -> Run:
        machine, stage = self._machine, store.stage
        live = [machine.slot(part) for part in alg.conjuncts(store.live)]
        loads = [machine.slot(part) for part in alg.conjuncts(store.loads)]
        loaded = Formula([machine.bind(term) for term in (*stage.site, *stage.values)], False).loaded

        def run(values: Values) -> None:
            machine.stats[stage.function.symbol].stores += self._count([values[slot] for slot in live])
            count = self._count([values[slot] for slot in (*live, *loads)])
            for target in loaded:
                machine.stats[target].loads += count

        return run

    def _check(self, check: st.Check) -> Run:
        condition = self._machine.slot(check.condition)

        def run(values: Values) -> None:
            if self._count([np.logical_not(values[condition])]):
                raise NeedsStepping

        return run

    def _prefetch(self, prefetch: st.Prefetch) -> Run:
        box = self._box(prefetch.box)

        def run(values: Values) -> None:
            counts = prefetched(prefetch.strategy, box, values, *self._regions[prefetch.target])
            self._machine.stats[prefetch.target].prefetched += self._count([counts])

        return run

    def _count(self, weights: Sequence[Any]) -> int:
        """The sum, over the iterations that run, of the product of the weights. Those with no axis in common are
        summed apart."""
        groups: list[tuple[set[int], Any]] = []
        for weight in [*self._masks, *weights]:
            axes = {axis for axis, size in enumerate(np.shape(weight)) if size > 1}
            joined = [each for each in groups if each[0] & axes]
            self._require_room([weight, *(other for _, other in joined)])
            groups = [each for each in groups if not each[0] & axes]
            groups.append(
                (axes.union(*[each for each, _ in joined]), math.prod([other for _, other in joined], start=weight))
            )
        covered = set[int]().union(*[axes for axes, _ in groups])
        rest = math.prod(size for axis, size in enumerate(self._shape) if axis not in covered)
        return rest * math.prod(int(np.sum(weight)) for _, weight in groups)

    def _active(self, extents: Sequence[Any]) -> Any:
        self._require_room([*self._masks, *extents])
        return conjunction(self._masks)

    def _require_room(self, arrays: Sequence[Any]) -> None:
        if math.prod(np.broadcast_shapes(*map(np.shape, arrays))) > _MOST_ELEMENTS:
            raise NeedsStepping
