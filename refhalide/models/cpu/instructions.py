"""The instructions that one store takes, with all that is inlined into it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from refhalide.ir.operators import Trait, having
from refhalide.ir.schedule import LoopKind
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.models.cpu.figures import Machine
from refhalide.models.cpu.sampling import Entered, Sample
from refhalide.models.iterations import Run
from refhalide.symbolic.terms import Term, walk

_FREE = having(Trait.HINT) | {"const", "symbol", "param", "field", "at_most", "reinterpret", "load"}
# In simple operations. Halide has vector code for these, and calls the C library a lane at a time for the others.
_HEAVY = {"sqrt": 10, "exp": 30, "log": 30, "pow": 70, "erf": 50, "lerp": 3, "random": 12}
_LIBRARY_CALL = 80
_FAST_FUNCTION = 12
_FLOAT_DIVISION, _DIVISION_BY_A_CONSTANT, _INTEGER_DIVISION = 8, 3, 25
_FLOAT_LATENCY, _STORE_TO_LOAD_LATENCY = 4, 5
_LONGEST_SHUFFLED_STRIDE = 4
_CLAMPS = ("min", "max", "select")
_ROWS_FOR_A_STRIDE = 16


@dataclass
class Instructions:
    """`work` is by kind. `strides` has the bytes from one access of a buffer to the next, or None if data decides."""

    points: float = 0
    operations: float = 0
    lanes_used: float = 0
    gathers: float = 0
    work: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    strides: dict[Target, float | None] = field(default_factory=dict)


class Counting:
    """Of one store. Each term is counted as often as the innermost loop that moves it runs."""

    def __init__(self, run: Run, machine: Machine, store: st.Store, sample: Sample) -> None:
        self._machine = machine
        self._sample = sample
        self._stage = stage = store.stage
        self._site = run.placed(store, stage.site)
        self._values = run.placed(store, [store.enabled, *stage.values])
        self._terms = walk([*self._site, *self._values])
        self._few = sample.now.picked(np.unique(np.linspace(0, sample.now.rows - 1, _ROWS_FOR_A_STRIDE).astype(int)))
        self._moved = {
            each.loop.var: self._few.at(each.loop.var, self._few.of(each.loop.var) + 1) for each in self._moving
        }
        self._found = Instructions(float(sample.weights @ (sample.active & sample.column(sample.now.of(store.live)))))

    @property
    def _moving(self) -> list[Entered]:
        """The loops that take more than one step, innermost first."""
        return [each for each in reversed(self._sample.loops) if each.trips > 1]

    def counted(self) -> Instructions:
        found, func = self._found, self._stage.function
        for term in self._terms:
            if term.op == "load" and term.reads:
                self._access(term.data[0], term.args, term.type.bytes, is_store=False)
            elif weight := self._weight(term):
                self._operation(term, weight)
        for type_ in func.types:
            self._access(func.symbol, self._site, type_.bytes, is_store=True)
        lanes = self._lanes(self._sample.vectors)
        size = max(type_.bytes for type_ in func.types)
        register = self._machine.vector_bytes
        found.lanes_used = found.points * size / (self._sample.count / lanes * self._registers(lanes, size) * register)
        found.work["latency"] += self._sample.count / lanes * self._carried_latency()
        return found

    @staticmethod
    def _lanes(vectors: Sequence[Entered]) -> float:
        return math.prod(each.trips for each in vectors)

    def _registers(self, lanes: float, size: int) -> int:
        return math.ceil(lanes * size / self._machine.vector_bytes)

    def _issues(self, free: frozenset[Term], is_hoisted: bool = True) -> tuple[float, float]:
        """How often something of these variables is worked out, and in how many lanes."""
        loops = list(self._sample.loops)
        while is_hoisted and loops and loops[-1].loop.var not in free:
            loops.pop()
        times = self._sample.count if len(loops) == len(self._sample.loops) else loops[-1].iterations if loops else 1
        vectors = [each for each in loops if each.loop.loop.kind is LoopKind.VECTORIZED]
        return times / self._lanes(vectors), self._lanes([each for each in vectors if each.loop.var in free])

    def _weight(self, term: Term) -> float:
        """Addresses come with a load, and partitioning takes a boundary condition out of the steady state."""
        if term.op in _FREE or not (term.free or term.reads):
            return 0
        if term.op == "linear":
            return sum(arg.reads for arg in term.args)
        if not term.reads and self._stage.interior and (term.op in _CLAMPS or term.type.is_bool):
            return 0
        if term.op in ("div", "mod"):
            divisor = term.args[1]
            if divisor.op != "const":
                return _FLOAT_DIVISION if term.type.is_float else _INTEGER_DIVISION
            return 1 if term.type.is_float or math.log2(abs(divisor.data) or 1) % 1 == 0 else _DIVISION_BY_A_CONSTANT
        if term.op in having(Trait.INEXACT) - _HEAVY.keys():
            return _FAST_FUNCTION if term.op.startswith("fast") else _LIBRARY_CALL
        return _HEAVY.get(term.op, 1)

    def _operation(self, term: Term, weight: float) -> None:
        times, lanes = self._issues(term.free, is_hoisted=not term.reads or bool(term.free))
        self._found.operations += times * lanes
        if lanes == 1 and term.op in _CLAMPS:
            self._found.work["choice"] += times
        elif lanes == 1 or weight in (_LIBRARY_CALL, _INTEGER_DIVISION):
            self._found.work["operation"] += times * lanes * weight
        else:
            size = max(each.type.bytes for each in (term, *term.args))
            self._found.work["vector_operation"] += times * weight * self._registers(lanes, size)

    def _access(self, target: Target, point: Sequence[Term], size: int, is_store: bool) -> None:
        free = frozenset(var for index in point for var in index.free)
        times, lanes = self._issues(free, is_hoisted=not is_store and target is not self._stage.function.symbol)
        found = self._found
        if mover := next((each for each in self._moving if each.loop.var in free), None):
            stride = self._stride(target, point, mover.loop.var)
            found.strides.setdefault(target, None if stride is None else stride * size)
        if lanes == 1:
            found.work["access"] += times
            return
        var = next(each.loop.var for each in reversed(self._sample.vectors) if each.loop.var in free)
        stride = self._stride(target, point, var)
        is_clamped = not self._stage.interior and any(t.op in _CLAMPS and var in t.free for t in walk(point))
        if stride is None or is_clamped or stride > (1 if is_store else _LONGEST_SHUFFLED_STRIDE):
            found.gathers += times
            found.work["gathered_lane" if stride is None or is_clamped else "strided_lane"] += times * lanes
        else:
            found.work["access"] += times * self._registers(lanes, size) * max(1, stride)
            found.work["vector_operation"] += times * self._registers(lanes, size) * (0 if stride == 1 else 1 + stride)

    def _stride(self, target: Target, point: Sequence[Term], var: Term) -> float | None:
        """In elements. Clamps hold the edges still, so the longest step of the usual kind is taken."""
        if any(index.reads and var in index.free for index in point) or var not in self._moved:
            return None
        strides = self._sample.layouts[target].strides(self._few)
        steps = sum(
            (self._moved[var].of(index) - self._few.of(index)) * stride
            for index, stride in zip(point, strides, strict=True)
            if var in index.free
        )
        return float(np.quantile(np.abs(steps), 0.75, method="higher"))

    def _carried_latency(self) -> float:
        """The cycles that an iteration of the innermost loop waits for the one before."""
        serial = [each for each in self._moving if each.loop.loop.kind is LoopKind.SERIAL]
        if not self._stage.index or not serial:
            return 0
        var = serial[0].loop.var
        is_scan = any(var in index.free for index in self._site)
        waits: dict[Term, float] = {}
        for term in self._terms:
            if term.op == "load" and term.data[0] is self._stage.function.symbol:
                moved = [a for a, b in zip(term.args, self._site, strict=True) if a is not b and var in a.free]
                if moved or not is_scan:
                    waits[term] = _STORE_TO_LOAD_LATENCY if moved else 0
            elif earlier := [waits[arg] for arg in term.args if arg in waits]:
                waits[term] = max(earlier) + (_FLOAT_LATENCY if term.type.is_float else 1)
        return max(waits.get(each, 0) for each in self._values)
