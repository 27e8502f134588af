"""The poison that the terms of one Store carry, and the words for where it came from."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from refhalide.execute.evaluation import Values
from refhalide.execute.machine import Machine, any_lane, at_lane
from refhalide.execute.memory import CLEAN, UNWRITTEN, Memory
from refhalide.execute.sanitizer.findings import Finding, Kind
from refhalide.lower.graph import Target
from refhalide.lower.stages import Stage
from refhalide.support.errors import show_point
from refhalide.symbolic.terms import Term


def _first_poison(a: Any, b: Any) -> Any:
    return a + b * (a == CLEAN)


class Poison:
    """Reading what was never written is legal: it gives poison, which is a finding only if it reaches an output."""

    def __init__(self, machine: Machine, stage: Stage, slots: Mapping[Term, int], reading: Sequence[Term]) -> None:
        """`reading` has the terms that depend on memory, operands first."""
        self._machine, self._stage, self._slots, self._reading = machine, stage, slots, reading
        self._frames = machine.frames[1:]
        self.codes: dict[Term, Any] = {}

    def inspect(self, values: Values, term: Term, memory: Memory, point: list[Any], index: tuple[Any, ...]) -> None:
        target, element = term.data
        state = memory.shadows[element][index]
        for d, tags in memory.tags.items():
            evicted = (tags[index] != point[d]) & (state != UNWRITTEN)
            if any_lane(evicted):
                reason = "whose folded slot held another point's value"
                state = np.where(evicted, self.fresh(values, "fold", target, point, evicted, reason), state)[()]
        if any_lane(state):
            if any_lane(unwritten := state == UNWRITTEN):
                fresh = self.fresh(values, "poison", target, point, unwritten, "which nothing had written")
                state = np.where(unwritten, fresh, state)[()]
            self.codes[term] = state

    def fresh(self, values: Values, kind: Kind, target: Target, point: list[Any], where: Any, reason: str) -> Any:
        shape = np.broadcast(where, *point).shape if point else np.shape(where)
        codes = np.zeros(shape, np.int32)
        for lane in np.flatnonzero(np.broadcast_to(where, shape)).tolist():
            codes.flat[lane] = self._machine.add_poison(
                self.describer(values, kind, "read", target, point, lane, reason)
            )
        return codes[()]

    def describer(
        self, values: Values, kind: Kind, verb: str, target: Target, point: Sequence[Any], lane: int, reason: str
    ) -> Callable[[], Finding]:
        indices, coordinates = (
            [at_lane(values[frame.slot], lane) for frame in self._frames],
            [at_lane(c, lane) for c in point],
        )

        def describe() -> Finding:
            loops = ", ".join(
                f"{frame.loop.title} = {i}" for frame, i in zip(self._frames, indices, strict=True) if frame.loop
            )
            what = f"{self._stage.title} {verb} {show_point(target.label, coordinates)}, {reason}"
            return Finding(kind, f"{what}, at {loops}." if loops else f"{what}.", self._stage.definition.source)

        return describe

    def of(self, terms: Sequence[Term]) -> Any:
        return reduce(_first_poison, [self.codes[term] for term in terms if term in self.codes], CLEAN)

    def spread(self, values: Values, stop: Term | None = None) -> None:
        """Poison follows the operands, except from an arm that is not chosen."""
        poison = self.codes
        for term in self._reading if poison else ():
            if term is stop:
                return
            if not any(arg in poison for arg in term.args):
                continue
            if term.op in ("select", "mux"):
                which, arms = values[self._slots[term.args[0]]], [poison.get(arg, CLEAN) for arg in term.args[1:]]
                cases = [which == (1 if term.op == "select" else i) for i in range(len(arms) - 1)]
                chosen = np.select(cases, arms[:-1], arms[-1])[()] if cases else arms[0]
                poison[term] = _first_poison(poison.get(term.args[0], CLEAN), chosen)
            else:
                poison[term] = self.of([*term.args, term])

    def spoil_slice(self, values: Values, memory: Memory, point: Sequence[Any], doubt: Any, lane_slot: int) -> None:
        """When junk decides where or whether to store, any site with these pure coordinates may have been hit."""
        for lane in np.flatnonzero(doubt).tolist():
            site = [at_lane(at, lane) if d in self._stage.pure else None for d, at in enumerate(point)]
            memory.poison(site, at_lane(values[lane_slot], lane), at_lane(doubt, lane))
