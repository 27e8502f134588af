"""The state of one run: the slots being compiled, the live allocations, and who is listening."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from refhalide.execute.evaluation import Binding, Step, Values, constant_value, step_for
from refhalide.execute.memory import Budget, Memory
from refhalide.execute.sanitizer.findings import Finding
from refhalide.execute.sanitizer.races import RaceLog
from refhalide.execute.statistics import FuncStats
from refhalide.execute.tracing import Listener
from refhalide.ir.schedule import LoopKind
from refhalide.lower.graph import Target
from refhalide.lower.statements import For
from refhalide.symbolic import algebra as alg
from refhalide.symbolic.terms import Term

Run = Callable[[Values], None]
# The slot that numbers the lanes. It holds an array exactly when a vector loop is running them together.
LANES = 0


@dataclass
class Frame:
    """A loop being compiled. `steps` compute, once per iteration, the terms whose innermost variable is its own.

    `written` are the Funcs that it stores to and that are allocated outside it.
    """

    loop: For | None
    slot: int
    steps: list[tuple[int, Step]] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)
    races: RaceLog | None = None
    written: set[Target] = field(default_factory=set)


class Machine:
    def __init__(self, bind: Binding, sanitize: bool, listeners: Sequence[Listener]) -> None:
        self.bind, self.sanitize, self.listeners = bind, sanitize, listeners
        self.values: Values = [0]
        self.frames = [Frame(None, LANES)]
        self.memory: dict[Target, Memory] = {}
        self.lane_slots: dict[Target, int] = {}
        self.depths: dict[Target, int] = {}
        self.stats: dict[Target, FuncStats] = defaultdict(FuncStats)
        self.budget = Budget()
        self.poisons: list[Callable[[], Finding]] = []
        self._slots: dict[Term, int] = {}

    def new_slot(self, value: Any = None) -> int:
        self.values.append(value)
        return len(self.values) - 1

    def enter(self, loop: For) -> Frame:
        self.frames.append(Frame(loop, self.new_slot(), terms=[loop.var]))
        self._slots[loop.var] = self.frames[-1].slot
        return self.frames[-1]

    def leave(self) -> None:
        for term in self.frames.pop().terms:
            del self._slots[term]

    def slot(self, term: Term) -> int:
        """Where a term that reads no memory will be."""
        return self.bound_slot(self.bind(term))

    def bound_slot(self, term: Term) -> int:
        if term not in self._slots:
            if term.op == "const":
                self._slots[term] = self.new_slot(constant_value(term))
            else:
                step = step_for(term, [self.bound_slot(arg) for arg in term.args])
                frame = next(
                    frame for frame in reversed(self.frames) if frame.loop is None or frame.loop.var in term.free
                )
                self._slots[term] = self.new_slot()
                frame.steps.append((self._slots[term], step))
                frame.terms.append(term)
        return self._slots[term]

    def lanes_around(self) -> int:
        """The width of the vector loops that are being compiled."""
        loops = [f.loop for f in self.frames if f.loop and f.loop.loop.kind is LoopKind.VECTORIZED]
        return math.prod(max(1, int(alg.upper_limit(alg.extent(loop.min, loop.max)))) for loop in loops)

    def racing_over(self, target: Target) -> list[Frame]:
        """The loops being compiled whose iterations could race on `target`."""
        return [frame for frame in self.frames if frame.races and target in frame.written]

    def add_poison(self, describe: Callable[[], Finding]) -> int:
        """A number for the shadow to carry. The finding is worded only if the poison reaches an output."""
        self.poisons.append(describe)
        return len(self.poisons)


def lane_count(values: Values) -> int:
    """Zero outside a vector loop."""
    return len(values[LANES]) if values[LANES].__class__ is np.ndarray else 0


def all_lanes(mask: Any) -> Any:
    return mask.all() if mask.__class__ is np.ndarray else mask


def any_lane(mask: Any) -> Any:
    return mask.any() if mask.__class__ is np.ndarray else mask


def at_lane(value: Any, lane: int) -> Any:
    return value[lane].item() if value.__class__ is np.ndarray else value


def one_lane(values: Values, lane: int) -> Values:
    def scalar(vector: Any) -> Any:
        # Only indices are this wide before a store's own steps have run again.
        return int(vector[lane]) if vector.dtype == np.int64 else vector[lane]

    return [scalar(value) if value.__class__ is np.ndarray and lane < len(value) else value for value in values]
