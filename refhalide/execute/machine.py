"""The state of one run: the slots being compiled, the live allocations, and the counts."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from refhalide.execute.evaluation import Binding, Step, Values, constant_value, step_for
from refhalide.execute.memory import Budget, Memory
from refhalide.execute.statistics import FuncStats
from refhalide.ir.schedule import LoopKind
from refhalide.lower.graph import Target
from refhalide.lower.statements import For, Store
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import Term

Run = Callable[[Values], None]
# The slot that numbers the lanes. It holds an array exactly when a vector loop is running them together.
LANES = 0


@dataclass
class Frame:
    """A loop being compiled. `steps` compute, once per iteration, the terms whose innermost variable is its own.

    `slot` holds its variable, and `slots` has that and the terms.
    """

    loop: For | None
    slot: int
    steps: list[tuple[int, Step]] = field(default_factory=list)
    slots: dict[Term, int] = field(default_factory=dict)


class Machine:
    """What an engine compiles into and runs on. The first of `frames` stands for all that is outside any loop."""

    def __init__(self, bind: Binding, sanitize: bool) -> None:
        self.bind = bind
        self.sanitize = sanitize
        self.values: Values = [0]
        self.frames = [Frame(None, LANES)]
        self.memory: dict[Target, Memory] = {}
        self.lane_slots: dict[Target, int] = {}
        self.stats: dict[Target, FuncStats] = defaultdict(FuncStats)
        self.budget = Budget()
        self._slots: dict[Term, int] = {}

    def new_slot(self, value: Any = None) -> int:
        """Adds a slot that starts with this value, and returns its number."""
        self.values.append(value)
        return len(self.values) - 1

    def enter(self, loop: For) -> Frame:
        """Starts compiling the body of a loop."""
        slot = self._slots[loop.var] = self.new_slot()
        self.frames.append(Frame(loop, slot, slots={loop.var: slot}))
        return self.frames[-1]

    def leave(self) -> None:
        """Finishes the innermost loop, whose terms go out of scope."""
        for term in self.frames.pop().slots:
            del self._slots[term]

    def slot(self, term: Term) -> int:
        """Where a term that reads no memory will be."""
        return self.bound_slot(self.bind(term))

    def bound_slot(self, term: Term) -> int:
        """As `slot`, for a bound term. It is computed in the outermost loop that has all its variables."""
        if term not in self._slots:
            if term.op == "const":
                self._slots[term] = self.new_slot(constant_value(term))
            else:
                step = step_for(term, [self.bound_slot(arg) for arg in term.args])
                frame = next(
                    frame for frame in reversed(self.frames) if frame.loop is None or frame.loop.var in term.free
                )
                self._slots[term] = frame.slots[term] = self.new_slot()
                frame.steps.append((self._slots[term], step))
        return self._slots[term]

    def lanes_around(self) -> int:
        """The width of the vector loops that are being compiled."""
        loops = [f.loop for f in self.frames if f.loop and f.loop.loop.kind is LoopKind.VECTORIZED]
        return math.prod(max(1, int(alg.upper_limit(alg.extent(loop.min, loop.max)))) for loop in loops)

    def binding_in(self, store: Store) -> Callable[[Term], Term]:
        """As `bind`, for terms of the store's stage: its variables become expressions in the loop variables."""
        at_point = alg.Substitution({var: self.bind(value) for var, value in store.point.items()})
        return functools.cache(lambda term: self.bind(at_point(self.bind(term))))


def lane_count(values: Values) -> int:
    """Zero outside a vector loop."""
    return len(values[LANES]) if values[LANES].__class__ is np.ndarray else 0


def all_lanes(mask: Any) -> Any:
    """Whether a scalar or vector mask holds everywhere."""
    return mask.all() if mask.__class__ is np.ndarray else mask


def any_lane(mask: Any) -> Any:
    """Whether a scalar or vector mask holds anywhere."""
    return mask.any() if mask.__class__ is np.ndarray else mask


def at_lane(value: Any, lane: int) -> Any:
    """One lane of a vector as a Python number, or a scalar as it is."""
    return value[lane].item() if value.__class__ is np.ndarray else value


def one_lane(values: Values, lane: int) -> Values:
    """A copy of the slots in which only this lane runs, as scalars."""

    def scalar(vector: Any) -> Any:
        # Only indices are this wide before a store's own steps have run again.
        return int(vector[lane]) if vector.dtype == np.int64 else vector[lane]

    return [scalar(value) if value.__class__ is np.ndarray and lane < len(value) else value for value in values]
