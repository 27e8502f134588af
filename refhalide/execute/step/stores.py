"""Running one Store: its loads, its arithmetic, and the write."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from refhalide.execute.evaluation import Step, Values, as_index, step_for, typed
from refhalide.execute.machine import LANES, Frame, Machine, all_lanes, any_lane, at_lane, lane_count, one_lane
from refhalide.execute.memory import CLEAN, Memory
from refhalide.execute.sanitizer.findings import Finding
from refhalide.execute.step.poison import Poison
from refhalide.ir.printing import show_message
from refhalide.lower.graph import Target
from refhalide.lower.statements import Store
from refhalide.support.errors import HalideError
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import EFFECTS, TRUE, Term, walk


class StoreRunner:
    def __init__(self, machine: Machine, store: Store) -> None:
        self._machine, self._store, self._stage = machine, store, store.stage
        self._func = store.stage.function.symbol
        for frame in machine.frames[machine.depths.get(self._func, 1) :] if not store.atomic else ():
            frame.written.add(self._func)
        self._logs = [] if store.atomic else machine.racing_over(self._func)
        self._is_logged = bool(self._logs)
        at_point = alg.Substitution({var: machine.bind(value) for var, value in store.point.items()})

        def lowered(terms: Sequence[Term]) -> list[Term]:
            return [machine.bind(at_point(machine.bind(term))) for term in terms]

        self._site, self._results, self._defined = (
            lowered(self._stage.site),
            lowered(self._stage.values),
            lowered(self._stage.defined),
        )
        self._enabled, self._loads, self._takes_effect = masks = lowered(
            [store.enabled, store.loads, store.takes_effect]
        )
        self._slots: dict[Term, int] = {}
        self._steps: list[tuple[int, Step]] = []
        self._shared_reads: list[tuple[Term, list[Frame], Sequence[Any], tuple[Any, ...]]] = []
        self._live, self._lane_slot = machine.slot(store.live), machine.lane_slots.get(self._func, LANES)
        self._slot(self._loads)
        for root in [*masks, *self._site, *self._results, *self._defined]:
            self._slot(root)
        self._reading = [term for term in walk([*masks, *self._site, *self._results, *self._defined]) if term.reads]
        self._poison = Poison(machine, self._stage, self._slots, self._reading)
        self._effects = [term for term in self._reading if term.op in EFFECTS]

    def _slot(self, term: Term) -> int:
        if term not in self._slots:
            if not term.reads:
                self._slots[term] = self._machine.bound_slot(term)
                return self._slots[term]
            operands = [self._slot(arg) for arg in term.args]
            if term.op == "load":
                step = self._load_step(term, operands)
            elif term.op in EFFECTS:
                step = _passing(term, operands, 0 if term.op == "unsafe_promise_clamped" else 1)
            else:
                step = step_for(term, operands)
            self._slots[term] = self._machine.new_slot()
            self._steps.append((self._slots[term], step))
        return self._slots[term]

    def _load_step(self, term: Term, operands: list[int]) -> Step:
        machine, (target, element) = self._machine, term.data
        stats, lane_slot = machine.stats[target], machine.lane_slots.get(target, LANES)
        from_data, mask_slot = (
            any(arg.reads for arg in term.args),
            None if self._loads is TRUE else self._slots[self._loads],
        )
        logs = self._logs if target is self._func else machine.racing_over(target)
        self._is_logged |= bool(logs)

        def load(values: Values) -> Any:
            memory = machine.memory[target]
            point = [as_index(values[slot]) for slot in operands] if from_data else [values[slot] for slot in operands]
            index, inside = memory.locate(point, values[lane_slot])
            active = True if mask_slot is None else values[mask_slot]
            if active is not True and not any_lane(active):
                self._poison.codes[term] = self._poison.fresh(
                    values, "poison", target, point, True, "which a predicate masked off"
                )
                return term.type.dtype.type(0)
            value = memory.arrays[element][index]
            lanes = lane_count(values)
            stats.loads += int(np.count_nonzero(np.broadcast_to(active & values[self._live], lanes))) if lanes else 1
            if memory.shadows:
                self._poison.inspect(values, term, memory, point, index)
            if inside is not True and not all_lanes(inside):
                self._outside(values, term, memory, point, np.logical_not(inside) & active)
            if active is not True and not all_lanes(active):
                masked = self._poison.fresh(values, "poison", target, point, ~active, "which a predicate masked off")
                self._poison.codes[term] = np.where(active, self._poison.codes.get(term, CLEAN), masked)
                value = np.where(active, value, term.type.dtype.type(0))
            if logs:
                self._shared_reads.append((term, logs, point, index))
            for listener in machine.listeners:
                listener.access("Load", target, element, term.type, point, value)
            return value

        return load

    def _outside(self, values: Values, term: Term, memory: Memory, point: list[Any], outside: Any) -> None:
        """An index that is itself poison may be anything, so it only poisons the value."""
        self._poison.spread(values, stop=term)
        wrong = outside & (self._poison.of(term.args) == CLEAN)
        if any_lane(wrong):
            for effect in self._effects:
                if effect.op == "unsafe_promise_clamped" and self._reading.index(effect) < self._reading.index(term):
                    self._effect(values, effect, True)
            reason = f"outside its allocation {memory.region}"
            raise self._poison.describer(
                values, "out-of-bounds", "read", term.data[0], point, int(np.argmax(wrong)), reason
            )()

    def run(self, values: Values) -> None:
        slots, lanes = self._slots, lane_count(values)
        if lanes and self._store.atomic:
            for lane in range(lanes):
                self.run(one_lane(values, lane))
            return
        if not any_lane(values[self._live]):
            return
        poison = self._poison.codes = {}
        self._shared_reads = []
        for slot, step in self._steps:
            values[slot] = step(values)
        enabled = values[slots[self._enabled]] & values[self._live]
        if poison:
            self._poison.spread(values)
        for effect in self._effects:
            self._effect(values, effect, enabled)
        machine = self._machine
        memory = machine.memory[self._func]
        point = [as_index(values[slots[term]]) for term in self._site]
        index, inside = memory.locate(point, values[self._lane_slot])
        if poison and any_lane(doubt := self._poison.of([*self._site, self._enabled, *self._defined])):
            self._poison.spoil_slice(values, memory, point, doubt, self._lane_slot)
            enabled = enabled & (doubt == CLEAN)
        if inside is not True and any_lane(wrong := np.logical_not(inside) & enabled):
            reason = f"outside its allocation {memory.region}"
            raise self._poison.describer(
                values, "out-of-bounds", "stored to", self._func, point, int(np.argmax(wrong)), reason
            )()
        effective, stored = values[slots[self._takes_effect]], np.False_
        for element, term in enumerate(self._results):
            mask = enabled if self._defined[element] is TRUE else enabled & values[slots[self._defined[element]]]
            value, state = typed(term, values[slots[term]]), poison.get(term, CLEAN)
            if lanes:
                self._write_vector(values, memory, element, point, index, value, state, mask, effective)
            elif mask:
                if effective:
                    self._write(values, memory, element, point, index, value, state, 0)
                self._tell(element, point, value if effective else memory.arrays[element][index])
            stored = stored | mask
        machine.stats[self._func].stores += int(np.broadcast_to(stored, lanes).sum()) if lanes else bool(stored)

    def _tell(self, element: int, point: Sequence[Any], value: Any, happens: bool = True) -> None:
        for listener in self._machine.listeners if happens else ():
            listener.access("Store", self._func, element, self._results[element].type, point, value)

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
        for describe in self._races(values, (element, *index), point, value, lane) if self._is_logged else ():
            # Junk may race with junk. Such a site is left poisoned, so that it is a finding only if it matters.
            if state == CLEAN and memory.shadows[element][index] <= CLEAN:
                raise describe()
            state = self._machine.add_poison(describe)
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
        wide = [
            each.tolist() if each.__class__ is np.ndarray else [each] * lanes
            for each in (mask, effective, state, *index, *point)
        ]
        active, shown = [], []
        for lane, (on, takes_effect, lane_state, *where) in enumerate(zip(*wide, strict=True)):
            place, result = tuple(where[: len(index)]), value[lane] if value.__class__ is np.ndarray else value
            if on and takes_effect:
                self._write(values, memory, element, where[len(index) :], place, result, lane_state, lane)
            if on and self._machine.listeners:
                active.append(lane)
                shown.append(result if takes_effect else memory.arrays[element][place])
        self._tell(
            element,
            [np.broadcast_to(each, lanes)[active] for each in point] if active else [],
            np.array(shown),
            bool(active),
        )

    def _races(
        self, values: Values, site: tuple[Any, ...], point: Sequence[Any], value: Any, lane: int
    ) -> Iterator[Callable[[], Finding]]:
        """Logs one lane's reads and its store to `site`, and describes each clash with another iteration."""
        clashes: list[tuple[Frame, int | None, str, Target, Sequence[Any]]] = []
        for load, frames, at, place in self._shared_reads:
            address = (*load.data, *[at_lane(each, lane) for each in place])
            for frame in frames:
                rival = frame.races.read(address, at_lane(values[frame.slot], lane)) if frame.races else None
                clashes.append((frame, rival, "read", load.data[0], at))
        for frame in self._logs:
            address = (self._func, *site)
            rival = frame.races.write(address, at_lane(values[frame.slot], lane), value) if frame.races else None
            clashes.append((frame, rival, "stored to", self._func, point))
        for frame, rival, verb, target, at in clashes:
            if rival is not None and frame.loop:
                reason = f"racing with iteration {rival} of the {frame.loop.loop.kind.value} loop {frame.loop.title}"
                yield self._poison.describer(values, "race", verb, target, at, lane, reason)

    def _effect(self, values: Values, term: Term, enabled: Any) -> None:
        (text, source), operands = term.data, [values[self._slots[arg]] for arg in term.args]
        trusted = enabled & (self._poison.of(term.args) == CLEAN)
        for lane in range(lane_count(values) or 1):
            first, second, *rest = (at_lane(operand, lane) for operand in operands)
            if term.op == "unsafe_promise_clamped":
                if self._machine.sanitize and at_lane(trusted, lane) and not second <= first <= rest[0]:
                    point = [values[self._slots[each]] if not each.reads else 0 for each in self._site]
                    reason = f"where unsafe_promise_clamped promised [{second}, {rest[0]}] and the value is {first}"
                    raise Finding(
                        "promise",
                        self._poison.describer(
                            values, "promise", "computed", self._func, point, lane, reason
                        )().message,
                        source,
                    )
            elif bool(first) == (term.op == "print") and at_lane(enabled if term.op == "print" else trusted, lane):
                message = show_message(text, [arg.type for arg in term.args[2:]], rest)
                if term.op == "require":
                    raise HalideError(f"Requirement failed: {message}", source)
                print(message)


def _passing(term: Term, operands: list[int], position: int) -> Step:
    return lambda values: typed(term.args[position], values[operands[position]])
