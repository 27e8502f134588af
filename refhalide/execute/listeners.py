"""How to watch the stepping engine without changing what it does."""

from collections import ChainMap
from collections.abc import Sequence
from typing import Any

from refhalide.execute.evaluation import Values, constant_value
from refhalide.execute.machine import Machine, Run, lane_count
from refhalide.ir.types import ScalarType
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.symbolic.terms import Term

# Each dimension's min and extent.
Bounds = Sequence[tuple[int, int]]


class Scope:
    """The `loops` around a running statement, outermost first, and the values that they have computed."""

    def __init__(self, machine: Machine) -> None:
        self.loops = [frame.loop for frame in machine.frames if frame.loop]
        self.values: Values = []
        self._bind = machine.bind
        self._slots = ChainMap(*[frame.slots for frame in reversed(machine.frames)])

    def __getitem__(self, term: Term) -> Any:
        """The value of a loop variable, a loop bound, a guard, or a part of a store that reads no memory."""
        term = self._bind(term)
        return constant_value(term) if term.op == "const" else self.values[self._slots[term]]

    @property
    def lanes(self) -> int:
        """How many iterations are running together: 1 outside a vector loop."""
        return lane_count(self.values) or 1


class Listener:
    """Hears a replay's events, in order. Every method does nothing until it is overridden.

    Coordinates and values are arrays where the lanes of a vector go together.
    """

    def begin(self, machine: Machine, nest: st.LoopNest) -> None:
        """Called once the inputs and outputs are in `machine.memory`, before anything runs."""

    def enter(self, statement: st.Statement, scope: Scope) -> None:
        """Called before a statement runs: for a loop, before each iteration, and for an atomic store, each lane."""

    def leave(self, statement: st.Statement, scope: Scope) -> None:
        """Called after whatever `enter` announced, unless it raised."""

    def access(
        self, event: str, target: Target, element: int, type_: ScalarType, point: Sequence[Any], value: Any
    ) -> None:
        """`event` is "Load" or "Store"."""

    def region(self, event: str, target: Target, bounds: Bounds) -> None:
        """`event` is "Begin realization", "Produce", "End produce", "Consume", "End consume" or "End realization"."""

    def end(self) -> None:
        """Called once the whole nest has run."""


def announcing(listeners: Sequence[Listener], machine: Machine, statement: st.Statement, run: Run) -> Run:
    """Wraps `run` in calls of `enter` and `leave`. With no listener it is returned as it is, and costs nothing."""
    if not listeners:
        return run
    scope = Scope(machine)

    def announced(values: Values) -> None:
        scope.values = values
        for listener in listeners:
            listener.enter(statement, scope)
        run(values)
        for listener in listeners:
            listener.leave(statement, scope)

    return announced
