"""The terms of one Store that depend on memory: its loads, the arithmetic on them, and `print` and `require`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from refhalide.execute.evaluation import Step, Values, as_index, step_for, typed
from refhalide.execute.listeners import Listener
from refhalide.execute.machine import LANES, Machine, all_lanes, any_lane, at_lane, lane_count
from refhalide.execute.memory import CLEAN, Memory
from refhalide.execute.sanitizer.findings import Finding
from refhalide.execute.sanitizer.poison import Poison
from refhalide.execute.sanitizer.races import RaceLog, StoreRaces
from refhalide.execute.sanitizer.reporting import LazyFinding, Reporter
from refhalide.ir.operators import EFFECTS
from refhalide.ir.printing import show_message
from refhalide.lower.statements import Store
from refhalide.support.errors import HalideError
from refhalide.symbolic.algebra import conjuncts
from refhalide.symbolic.terms import TRUE, Term, walk


class Operands:
    """Computes what a Store needs, into `slots`. Terms that read no memory are left to the loops around it."""

    def __init__(
        self,
        machine: Machine,
        store: Store,
        listeners: Sequence[Listener],
        race_logs: Sequence[RaceLog],
        causes: list[LazyFinding],
    ) -> None:
        self._machine = machine
        self._listeners = listeners
        self._func = store.stage.function.symbol
        self.reporter = Reporter(store.stage, machine.frames)
        self.poison = Poison(self.reporter, causes)
        self.races = StoreRaces(store, race_logs, self.reporter)

        bind = machine.binding_in(store)
        self.site = [bind(term) for term in store.stage.site]
        self.results = [bind(term) for term in store.stage.values]
        self.defined = [bind(term) for term in store.stage.defined]
        self.enabled = bind(store.enabled)
        self.takes_effect = bind(store.takes_effect)
        self._load_mask = bind(store.loads)
        self.live_slot = machine.slot(store.live)
        self.slots: dict[Term, int] = {}
        self._steps: list[tuple[int, Step]] = []
        roots = [self.enabled, self._load_mask, self.takes_effect, *self.site, *self.results, *self.defined]
        for root in [self._load_mask, *roots]:
            self._slot(root)
        # A `where` that fails has still read memory, unless a condition that reads none had ruled the lane out.
        self._tested = {term for term in walk([self.enabled]) if term.op == "load"}
        conditions = [*conjuncts(self.enabled), *conjuncts(self.takes_effect)]
        guards = [self._load_mask, *(term for term in conditions if not term.reads)]
        self._guard_slots = [self._slot(term) for term in guards] if self._tested else []
        self._reading = [term for term in walk(roots) if term.reads]
        self._effects = [term for term in self._reading if term.op in EFFECTS]

    def evaluate(self, values: Values) -> Any:
        """Runs the loads, the arithmetic and the side effects. Returns the lanes in which the store is enabled."""
        self.poison.codes = {}
        self.races.reads = []
        for slot, step in self._steps:
            values[slot] = step(values)
        enabled = values[self.slots[self.enabled]] & values[self.live_slot]
        if self.poison.codes:
            self.poison.propagate(values, self.slots, self._reading)
        for effect in self._effects:
            self._run_effect(values, effect, enabled)
        if self._tested and self.races.reads:
            self._log_failed_tests(values, enabled)
        return enabled

    def _log_failed_tests(self, values: Values, enabled: Any) -> None:
        """The lanes that store have their reads logged with the store."""
        failed = np.logical_not(enabled) & values[self.live_slot]
        for slot in self._guard_slots:
            failed = failed & values[slot]
        failed = failed & (self.poison.of([self.enabled]) == CLEAN)
        for lane in np.flatnonzero(np.broadcast_to(failed, lane_count(values) or 1)).tolist():
            if races := self.races.log_reads(values, lane, self._tested):
                raise races[0]()

    def _slot(self, term: Term) -> int:
        if term not in self.slots:
            if not term.reads:
                self.slots[term] = self._machine.bound_slot(term)
                return self.slots[term]
            operands = [self._slot(arg) for arg in term.args]
            if term.op == "load":
                step = self._load_step(term, operands)
            elif term.op in EFFECTS:
                step = _identity_step(term, operands, 0 if term.op == "unsafe_promise_clamped" else 1)
            else:
                step = step_for(term, operands)
            self.slots[term] = self._machine.new_slot()
            self._steps.append((self.slots[term], step))
        return self.slots[term]

    def _load_step(self, term: Term, operands: list[int]) -> Step:
        machine = self._machine
        target, element = term.data
        stats = machine.stats[target]
        lane_slot = machine.lane_slots.get(target, LANES)
        is_gather = any(arg.reads for arg in term.args)
        mask_slot = None if self._load_mask is TRUE else self.slots[self._load_mask]
        race_logs = self.races.logs_for_load(target)

        def load(values: Values) -> Any:
            memory = machine.memory[target]
            point = [as_index(values[slot]) for slot in operands] if is_gather else [values[slot] for slot in operands]
            index, inside = memory.locate(point, values[lane_slot])
            active = True if mask_slot is None else values[mask_slot]
            if active is not True and not any_lane(active):
                self.poison.mask(values, term, point, True)
                return term.type.dtype.type(0)
            value = memory.arrays[element][index]
            if lanes := lane_count(values):
                stats.loads += int(np.count_nonzero(np.broadcast_to(active & values[self.live_slot], lanes)))
            else:
                stats.loads += 1
            if memory.shadows:
                self.poison.load(values, term, memory, point, index)
            if inside is not True and not all_lanes(inside):
                self._check_outside(values, term, memory, point, np.logical_not(inside) & active)
            if active is not True and not all_lanes(active):
                self.poison.mask(values, term, point, ~active)
                value = np.where(active, value, term.type.dtype.type(0))
            if race_logs:
                self.races.reads.append((term, race_logs, point, index))
            for listener in self._listeners:
                listener.access("Load", target, element, term.type, point, value)
            return value

        return load

    def _check_outside(self, values: Values, term: Term, memory: Memory, point: list[Any], outside: Any) -> None:
        """An index that is itself poison may be anything, so it only poisons the value."""
        earlier = self._reading[: self._reading.index(term)]
        self.poison.propagate(values, self.slots, earlier)
        wrong = outside & (self.poison.of(term.args) == CLEAN)
        if not any_lane(wrong):
            return
        # A broken promise is the better explanation.
        for each in earlier:
            if each.op == "unsafe_promise_clamped":
                self._run_effect(values, each, True)
        reason = f"outside its allocation {memory.region}"
        lane = int(np.argmax(wrong))
        raise self.reporter.finding(values, "out-of-bounds", "read", term.data[0], point, lane, reason)()

    def _run_effect(self, values: Values, term: Term, enabled: Any) -> None:
        text, source = term.data
        types = [arg.type for arg in term.args[2:]]
        trusted = enabled & (self.poison.of(term.args) == CLEAN)
        for lane in range(lane_count(values) or 1):
            first, second, *rest = (at_lane(values[self.slots[arg]], lane) for arg in term.args)
            if term.op == "print":
                if first and at_lane(enabled, lane):
                    print(show_message(text, types, rest))
            elif term.op == "require":
                if not first and at_lane(trusted, lane):
                    raise HalideError(f"Requirement failed: {show_message(text, types, rest)}", source)
            elif self._machine.sanitize and at_lane(trusted, lane) and not second <= first <= rest[0]:
                point = [0 if each.reads else values[self.slots[each]] for each in self.site]
                reason = f"where unsafe_promise_clamped promised [{second}, {rest[0]}] and the value is {first}"
                found = self.reporter.finding(values, "promise", "computed", self._func, point, lane, reason)()
                raise Finding(found.kind, found.message, source)


def _identity_step(term: Term, operands: list[int], position: int) -> Step:
    return lambda values: typed(term.args[position], values[operands[position]])
