"""Poison: the value of a read of what was never written. It is legal, and a finding only if it reaches an output.

A poison is a positive number, which stands for the finding that would explain it.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from refhalide.execute.evaluation import Values
from refhalide.execute.machine import any_lane
from refhalide.execute.memory import CLEAN, UNWRITTEN, Memory
from refhalide.execute.sanitizer.findings import Finding, Kind
from refhalide.execute.sanitizer.reporting import LazyFinding, Reporter
from refhalide.ir.expr import FuncSymbol
from refhalide.lower.graph import Target
from refhalide.support.errors import show_point
from refhalide.symbolic.terms import Term


def _first_poison(a: Any, b: Any) -> Any:
    return a + b * (a == CLEAN)


class Poison:
    """The poison that the terms of one Store carry, in `codes`. `causes` is the whole run's list of findings."""

    def __init__(self, reporter: Reporter, causes: list[LazyFinding]) -> None:
        self._reporter = reporter
        self._causes = causes
        self.codes: dict[Term, Any] = {}

    def add(self, cause: LazyFinding) -> int:
        """Returns a new poison that stands for `cause`."""
        self._causes.append(cause)
        return len(self._causes)

    def load(self, values: Values, term: Term, memory: Memory, point: list[Any], index: tuple[Any, ...]) -> None:
        """Gives a load the poison in its shadow, or new poison if the point is unwritten or was evicted by a fold."""
        target, element = term.data
        state = memory.shadows[element][index]
        for d, tags in memory.tags.items():
            evicted = (tags[index] != point[d]) & (state != UNWRITTEN)
            if any_lane(evicted):
                reason = "whose folded slot held another point's value"
                state = np.where(evicted, self._fresh(values, "fold", target, point, evicted, reason), state)[()]
        if any_lane(state):
            if any_lane(unwritten := state == UNWRITTEN):
                fresh = self._fresh(values, "poison", target, point, unwritten, "which nothing had written")
                state = np.where(unwritten, fresh, state)[()]
            self.codes[term] = state

    def mask(self, values: Values, term: Term, point: list[Any], masked: Any) -> None:
        """Poisons the lanes of a load that a predicate masked off."""
        fresh = self._fresh(values, "poison", term.data[0], point, masked, "which a predicate masked off")
        self.codes[term] = np.where(masked, fresh, self.codes.get(term, CLEAN))[()]

    def _fresh(self, values: Values, kind: Kind, target: Target, point: list[Any], where: Any, reason: str) -> Any:
        shape = np.broadcast(where, *point).shape if point else np.shape(where)
        codes = np.zeros(shape, np.int32)
        for lane in np.flatnonzero(np.broadcast_to(where, shape)).tolist():
            codes.flat[lane] = self.add(self._reporter.finding(values, kind, "read", target, point, lane, reason))
        return codes[()]

    def of(self, terms: Sequence[Term]) -> Any:
        """In each lane, the first poison that any of the terms carries, or CLEAN."""
        return reduce(_first_poison, [self.codes[term] for term in terms if term in self.codes], CLEAN)

    def propagate(self, values: Values, slots: Mapping[Term, int], terms: Sequence[Term]) -> None:
        """Poison follows the operands, except from an arm that is not chosen. `terms` has operands first."""
        codes = self.codes
        for term in terms:
            if not any(arg in codes for arg in term.args):
                continue
            if term.op in ("select", "mux"):
                selector = values[slots[term.args[0]]]
                arms = [codes.get(arg, CLEAN) for arg in term.args[1:]]
                cases = [selector == (1 if term.op == "select" else i) for i in range(len(arms) - 1)]
                chosen = np.select(cases, arms[:-1], arms[-1])[()] if cases else arms[0]
                codes[term] = _first_poison(codes.get(term.args[0], CLEAN), chosen)
            else:
                codes[term] = self.of([*term.args, term])


def check_output(func: FuncSymbol, shadow: Any, mins: Sequence[int], causes: Sequence[LazyFinding]) -> None:
    """Raises a Finding for the first point of an output that is poison or was never written."""
    if not shadow.any():
        return
    offset = np.argwhere(shadow.T)[0][::-1]
    where = show_point(func.label, (offset + np.array(mins, int)).tolist())
    code = shadow[tuple(offset)]
    if code == UNWRITTEN:
        raise Finding("poison", f"The output {where} was never written.", func.source)
    cause = causes[code - 1]()
    raise Finding(cause.kind, f"The output {where} is poison: {cause.message}", cause.source)
