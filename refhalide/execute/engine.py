"""What the two engines share: each statement becomes a function of the slots, once, and those are then called."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from refhalide.execute.evaluation import Values
from refhalide.execute.machine import Machine, Run
from refhalide.ir.schedule import PrefetchBoundStrategy
from refhalide.lower import statements as st
from refhalide.lower.stages import Box

BoxSlots = Sequence[tuple[int, int]]


class Engine(ABC):
    """Compiles a loop nest into closures. A subclass says how each kind of statement runs."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine

    def run(self, body: st.Block) -> None:
        """Compiles the nest and runs it."""
        run = self._block(body)
        values = self._machine.values
        for slot, step in self._machine.frames[0].steps:
            values[slot] = step(values)
        run(values)

    def _block(self, body: st.Block) -> Run:
        runs = [self._statement(statement) for statement in body]

        def block(values: Values) -> None:
            for run in runs:
                run(values)

        return runs[0] if len(runs) == 1 else block

    def _statement(self, statement: st.Statement) -> Run:
        match statement:
            case st.For():
                return self._for(statement)
            case st.If():
                condition = self._machine.bind(statement.condition)
                if condition.op == "const":
                    return self._block(statement.then if condition.data else statement.otherwise)
                assert not statement.otherwise, "only a specialization has an else, and it is decided for the run"
                return self._if(statement)
            case st.Realize():
                return self._realize(statement)
            case st.Produce() | st.Consume():
                return self._phase(statement)
            case st.Store():
                return self._store(statement)
            case st.Check():
                return self._check(statement)
            case st.Prefetch():
                return self._prefetch(statement)
        raise AssertionError("simplification leaves no Bounds")

    def _box(self, box: Box) -> BoxSlots:
        return [(self._machine.slot(low), self._machine.slot(high)) for low, high in box]

    def _layout(self, realize: st.Realize) -> tuple[BoxSlots, list[int], dict[int, int], int]:
        """The slots of an allocation's box and sizes, its fold factors, and how many copies are live together."""
        machine = self._machine
        function = realize.function
        folds = {d: machine.bind.number(fold) for d, fold in realize.folds.items()}
        machine.stats[function.symbol].folds |= {function.args[d]: fold for d, fold in folds.items()}
        copies = machine.bind.number(realize.copies) * machine.lanes_around()
        return self._box(realize.box), [machine.slot(size) for size in realize.extents], folds, copies

    @abstractmethod
    def _for(self, loop: st.For) -> Run: ...

    @abstractmethod
    def _if(self, branch: st.If) -> Run: ...

    @abstractmethod
    def _realize(self, realize: st.Realize) -> Run: ...

    @abstractmethod
    def _phase(self, phase: st.Produce | st.Consume) -> Run: ...

    @abstractmethod
    def _store(self, store: st.Store) -> Run: ...

    @abstractmethod
    def _check(self, check: st.Check) -> Run: ...

    @abstractmethod
    def _prefetch(self, prefetch: st.Prefetch) -> Run: ...


def mins_and_extents(box: BoxSlots, values: Values) -> tuple[list[Any], list[Any]]:
    """A box, from the slots of each dimension's min and max."""
    return [values[low] for low, _ in box], [values[high] - values[low] + 1 for low, high in box]


def prefetched(
    strategy: PrefetchBoundStrategy, box: BoxSlots, values: Values, mins: Sequence[Any], extents: Sequence[Any]
) -> Any:
    """How many elements a prefetch of `box` fetches from a buffer of this shape. It changes no value."""
    count = 1
    for (low, high), first, room in zip([(values[a], values[b]) for a, b in box], mins, extents, strict=True):
        start, stop = (np.clip(end, first, first + room - 1) for end in (low, high))
        if strategy is PrefetchBoundStrategy.Clamp:
            low, high = start, stop
        elif strategy is PrefetchBoundStrategy.GuardWithIf:
            count = count * ((start == low) & (stop == high))
        count = count * np.maximum(0, high - low + 1)
    return count
