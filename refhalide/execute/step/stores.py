"""Running one Store: finding its place in memory, and writing there."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from refhalide.execute.evaluation import Values, as_index, typed
from refhalide.execute.listeners import Listener
from refhalide.execute.machine import LANES, Machine, any_lane, at_lane, lane_count
from refhalide.execute.memory import CLEAN, Memory
from refhalide.execute.step.loads import Operands
from refhalide.lower.statements import Store
from refhalide.symbolic.terms import TRUE


class StoreRunner:
    """A compiled Store."""

    def __init__(self, machine: Machine, store: Store, operands: Operands, listeners: Sequence[Listener]) -> None:
        self._machine = machine
        self._stage = store.stage
        self._operands = operands
        self._listeners = listeners
        self._func = store.stage.function.symbol
        self._lane_slot = machine.lane_slots.get(self._func, LANES)

    def run(self, values: Values) -> None:
        """Computes and stores one point, or one vector of them."""
        operands = self._operands
        if not any_lane(values[operands.live_slot]):
            return
        enabled = operands.evaluate(values)
        slots = operands.slots
        poison = operands.poison
        memory = self._machine.memory[self._func]
        point = [as_index(values[slots[term]]) for term in operands.site]
        index, inside = memory.locate(point, values[self._lane_slot])
        if poison.codes and any_lane(codes := poison.of([*operands.site, operands.enabled, *operands.defined])):
            self._poison_slice(values, memory, point, codes)
            enabled = enabled & (codes == CLEAN)
        if inside is not True and any_lane(wrong := np.logical_not(inside) & enabled):
            reason = f"outside its allocation {memory.region}"
            lane = int(np.argmax(wrong))
            raise operands.reporter.finding(values, "out-of-bounds", "stored to", self._func, point, lane, reason)()
        lanes = lane_count(values)
        effective = values[slots[operands.takes_effect]]
        stored = np.False_
        for element, term in enumerate(operands.results):
            defined = operands.defined[element]
            mask = enabled if defined is TRUE else enabled & values[slots[defined]]
            value = typed(term, values[slots[term]])
            state = poison.codes.get(term, CLEAN)
            if lanes:
                self._write_vector(values, memory, element, point, index, value, state, mask, effective)
            elif mask:
                if effective:
                    self._write(values, memory, element, point, index, value, state, 0)
                if self._listeners:
                    self._notify(element, point, value if effective else memory.arrays[element][index])
            stored = stored | mask if element else mask
        self._machine.stats[self._func].stores += int(np.broadcast_to(stored, lanes).sum()) if lanes else bool(stored)

    def _poison_slice(self, values: Values, memory: Memory, point: Sequence[Any], codes: Any) -> None:
        """When poison decides where or whether to store, any point with these pure coordinates may have been hit."""
        for lane in np.flatnonzero(codes).tolist():
            pure = [at_lane(at, lane) if d in self._stage.pure else None for d, at in enumerate(point)]
            memory.poison(pure, at_lane(values[self._lane_slot], lane), at_lane(codes, lane))

    def _notify(self, element: int, point: Sequence[Any], value: Any) -> None:
        for listener in self._listeners:
            listener.access("Store", self._func, element, self._operands.results[element].type, point, value)

    def _write(
        self,
        values: Values,
        memory: Memory,
        element: int,
        point: Sequence[Any],
        index: tuple[Any, ...],
        value: Any,
        state: Any,
        lane: int,
    ) -> None:
        races = self._operands.races
        if races.is_logged:
            for race in races.log(values, (element, *index), point, value, lane):
                # Poison may race with poison. The point is left poisoned, so that it is a finding only if it matters.
                if state == CLEAN and memory.shadows[element][index] <= CLEAN:
                    raise race()
                state = self._operands.poison.add(race)
        memory.arrays[element][index] = value
        memory.shadows[element][index] = state
        for d, tags in memory.tags.items():
            tags[index] = point[d]

    def _write_vector(
        self,
        values: Values,
        memory: Memory,
        element: int,
        point: list[Any],
        index: tuple[Any, ...],
        value: Any,
        state: Any,
        mask: Any,
        effective: Any,
    ) -> None:
        lanes = lane_count(values)
        columns = [
            each.tolist() if each.__class__ is np.ndarray else [each] * lanes
            for each in (mask, effective, state, *index, *point)
        ]
        reported = {}
        for lane, (on, takes_effect, lane_state, *where) in enumerate(zip(*columns, strict=True)):
            place = tuple(where[: len(index)])
            result = value[lane] if value.__class__ is np.ndarray else value
            if on and takes_effect:
                self._write(values, memory, element, where[len(index) :], place, result, lane_state, lane)
            if on and self._listeners:
                reported[lane] = result if takes_effect else memory.arrays[element][place]
        if reported:
            points = [np.broadcast_to(each, lanes)[list(reported)] for each in point]
            self._notify(element, points, np.array(list(reported.values())))
