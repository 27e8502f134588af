"""From a loop nest to the amount of each kind of work that each stage does."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from refhalide.ir.schedule import LoopKind, MemoryType
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.lower.stages import Stage
from refhalide.models.addresses import point_bytes
from refhalide.models.cpu.caches import PAGE_BYTES, LoopMemory, fetching, footprints
from refhalide.models.cpu.figures import HEADINGS, Machine
from refhalide.models.cpu.instructions import Counting
from refhalide.models.cpu.sampling import Sample, sampled
from refhalide.models.iterations import Run

_LARGEST_ON_THE_STACK = 16 << 10
# malloc gives a block this large back to the system when it is freed, so its pages are new each time.
_SMALLEST_MAPPED = 1 << 20


@dataclass(eq=False)
class StageCost:
    """`work` is by kind, already shared among the cores. `working_set` is for one iteration of its outermost loop."""

    stage: Stage
    points: float = 0
    operations: float = 0
    lanes_used: float = 0
    gathers: float = 0
    allocations: float = 0
    tasks: float = 0
    threads: float = 1
    working_set: float = 0
    strides: dict[Target, float | None] = field(default_factory=dict)
    work: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, kind: str, amount: float, threads: float) -> None:
        self.work[kind] += amount / threads

    def by_heading(self, machine: Machine) -> dict[str, float]:
        """In milliseconds, the largest first."""
        found = dict.fromkeys(HEADINGS.values(), 0.0)
        for kind, amount in self.work.items():
            found[HEADINGS[kind]] += machine.milliseconds(kind, amount)
        return dict(sorted(found.items(), key=lambda each: -each[1]))

    def milliseconds(self, machine: Machine) -> float:
        return sum(self.by_heading(machine).values())


class Costs:
    """`stages` has the dearest first."""

    def __init__(self, run: Run, machine: Machine) -> None:
        self.program = run.request.program
        self.machine = machine
        self._run = run
        self._of: dict[Stage, StageCost] = {}
        self._memory: dict[st.For, LoopMemory] = {}
        self._outermost: list[LoopMemory] = []
        for statement, outer, inner in sampled(run):
            if isinstance(statement, st.For):
                self._loop(statement, outer, inner)
            elif isinstance(statement, st.Realize):
                self._allocation(statement, inner)
            elif isinstance(statement, st.Store):
                self._store(statement, outer)
        self._misses()
        self.stages = sorted(self._of.values(), key=lambda each: -each.milliseconds(machine))
        self.milliseconds = sum(each.milliseconds(machine) for each in self.stages)

    def _cost(self, stage: Stage) -> StageCost:
        return self._of.setdefault(stage, StageCost(stage))

    def _owners(self, body: st.Block, funcs: tuple[Target, ...]) -> list[StageCost]:
        stores = [each for each in st.within(body) if isinstance(each, st.Store)]
        return [self._cost(each.stage) for each in stores if each.stage.function.symbol in funcs]

    def _threads(self, sample: Sample) -> float:
        """Fewer tasks than cores leave some idle, and so does a last round that is not full."""
        tasks = math.prod(each.trips for each in sample.loops if each.loop.loop.kind is LoopKind.PARALLEL)
        return max(1, tasks / math.ceil(tasks / self.machine.cores))

    def _loop(self, loop: st.For, outer: Sample, inner: Sample) -> None:
        one = footprints(self.program, self.machine, loop.touched, inner)
        in_all = footprints(self.program, self.machine, loop.touched_in_all, outer)
        memory = self._memory[loop] = LoopMemory(loop, outer.count, sum(each.pressure for each in one.values()), in_all)
        (self._memory[outer.loops[-1].loop].inner if outer.loops else self._outermost).append(memory)
        lanes = math.prod(each.trips for each in outer.vectors)
        for cost in self._owners(loop.body, loop.writes)[:1]:
            if loop.loop.kind is LoopKind.PARALLEL:
                cost.tasks += inner.count / lanes
                cost.add("task", inner.count / lanes, 1)
                cost.add("launch", outer.count / lanes, self._threads(outer))
            elif loop.loop.kind is LoopKind.SERIAL and inner.count > outer.count:
                cost.add("iteration", inner.count / lanes, self._threads(outer))
                cost.add("loop", outer.count / lanes, self._threads(outer))

    def _allocation(self, realize: st.Realize, sample: Sample) -> None:
        func = realize.function
        points = math.prod(np.asarray(sample.now.of(each), float) for each in realize.extents)
        size = sample.mean(points) * point_bytes(self.program, func.symbol)
        for each in sample.loops:
            self._memory[each.loop].working_set += size
        is_small = size <= _LARGEST_ON_THE_STACK and all(each.op == "const" for each in realize.extents)
        if is_small or func.schedule.memory in (MemoryType.Stack, MemoryType.Register):
            return
        for cost in self._owners(realize.body, (func.symbol,))[:1]:
            cost.allocations += sample.count
            cost.add("allocation", sample.count, self._threads(sample))
            if size >= _SMALLEST_MAPPED:
                cost.add("fresh_page", sample.count * size / PAGE_BYTES, self._threads(sample))

    def _store(self, store: st.Store, sample: Sample) -> None:
        cost, found = self._cost(store.stage), Counting(self._run, self.machine, store, sample).counted()
        cost.points += found.points
        cost.operations += found.operations
        cost.gathers += found.gathers
        cost.lanes_used = found.lanes_used
        cost.threads = self._threads(sample)
        cost.strides |= found.strides
        own = [each.loop for each in sample.loops if store.stage.function.symbol in each.loop.writes and each.trips > 1]
        cost.working_set = self._memory[own[0]].working_set if own else 0
        for kind, amount in found.work.items():
            cost.add(kind, amount, cost.threads)

    def _misses(self) -> None:
        """What fits a cache whole is taken to be there from the run before."""
        whole: dict[Target, float] = {}
        for each in self._outermost:
            whole |= {target: max(whole.get(target, 0), part.lines) for target, part in each.in_all.items()}
        for level, capacity in self.machine.caches.items():
            if sum(whole.values()) * self.machine.line_bytes > capacity:
                for memory in fetching(self._outermost, capacity):
                    self._fetch(memory, level)

    def _fetch(self, memory: LoopMemory, level: str) -> None:
        stages = [each.stage for each in st.within(memory.loop.body) if isinstance(each, st.Store)]
        for target, part in memory.in_all.items():
            users = [self._cost(stage) for stage in stages if target in self._cost(stage).strides]
            for cost in users[:1]:
                is_scattered = (cost.strides[target] or 0) >= self.machine.line_bytes
                jumps = part.lines if is_scattered else part.runs
                cost.add(f"{level}_jump", memory.entries * jumps, cost.threads)
                cost.add(f"{level}_line", memory.entries * (part.lines - jumps), cost.threads)
