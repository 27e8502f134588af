"""An estimate of when each thread and each transfer is busy, in microseconds."""

import math
from collections import Counter
from typing import Literal, NamedTuple

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Program
from refhalide.lower.graph import Target
from refhalide.models.addresses import point_bytes
from refhalide.models.hexagon.figures import Figures
from refhalide.models.hexagon.offload import Offload
from refhalide.models.hexagon.transfers import Transfers
from refhalide.models.hexagon.walk import Allocation, Call, Production, Scope, Tasks, is_in_vtcm
from refhalide.models.hexagon.work import Work, hull

HOST = "host"
Activity = Literal["compute", "memory", "transfer", "copy", "call"]


class Span(NamedTuple):
    lane: str
    activity: Activity
    start: float
    end: float


class Timeline:
    """Without `overlaps`, every transfer waits until its consumer asks for it."""

    def __init__(
        self, program: Program, walk: Scope, offload: Offload, transfers: Transfers, figures: Figures, overlaps: bool
    ) -> None:
        self.spans: list[Span] = []
        self._program, self._offload, self._figures = program, offload, figures
        self._waits_for: dict[Production, Production] = {}
        if overlaps:
            for channel in transfers.channels:
                self._waits_for |= {step.production: channel[step.earliest].production for step in channel}
        self._begun: dict[Production, float] = {}
        self._engines: dict[tuple[int, FuncSymbol], float] = {}
        self._in_memory: set[Target] = {*program.images, *program.outputs}
        self.end = self._copy(None, self._run(walk, 0, 0, 1, None))

    def busy(self) -> Counter[str]:
        """The time of each activity, on the lane that has most of it."""
        by_lane = Counter[tuple[str, str]]()
        most = Counter[str]()
        for span in self.spans:
            by_lane[span.lane, span.activity] += span.end - span.start  # type: ignore[assignment]
        for (_, activity), time in by_lane.items():
            most[activity] = max(most[activity], time)
        return most

    def _add(self, lane: str, activity: Activity, start: float, length: float) -> float:
        if length > 0:
            self.spans.append(Span(lane, activity, start, start + length))
        return start + length

    def _copy(self, event: Call | Work | None, now: float) -> float:
        return self._add(HOST, "copy", now, self._offload.before[event] / (1e3 * self._figures.copy_gb_per_s))

    def _run(self, event: Scope | Work, now: float, thread: int, sharing: int, ready: float | None) -> float:
        """`sharing` threads divide the bandwidth. A transfer could have started at `ready`."""
        if isinstance(event, Work):
            return self._work(event, self._copy(event, now), thread, sharing, ready)
        if isinstance(event, Tasks) and sharing == 1:
            clocks = [now] * max(1, min(len(event.body), self._figures.hvx_threads))
            for task in event.body:
                idle = clocks.index(min(clocks))
                clocks[idle] = self._run(task, clocks[idle], idle, len(clocks), None)
            return max(clocks)
        if isinstance(event, Call):
            now = self._add(HOST, "call", self._copy(event, now), self._figures.call_us)
        elif isinstance(event, Allocation) and not is_in_vtcm(event.function):
            self._in_memory.add(event.function.symbol)
        elif isinstance(event, Production):
            self._begun[event] = now
            ready = self._begun[self._waits_for[event]] if event in self._waits_for else None
        for each in event.body:
            now = self._run(each, now, thread, sharing, ready)
        return now

    def _work(self, work: Work, now: float, thread: int, sharing: int, ready: float | None) -> float:
        figures = self._figures
        if self._program.functions[work.func].schedule.is_transfer and work.on_dsp:
            length = work.traffic[work.func].counts["bytes"] * sharing / (1e3 * figures.dma_gb_per_s)
            start = max(now if ready is None else ready, self._engines.get((thread, work.func), 0))
            end = self._add(f"DMA {thread}", "transfer", start, figures.dma_start_us + length)
            self._engines[thread, work.func] = end
            return max(now, end)
        cycles = float(work.operations)
        moved = 0
        for target, traffic in work.traffic.items():
            is_slow = isinstance(target, FuncSymbol) and is_in_vtcm(self._program.functions[target])
            counts = traffic.counts
            cycles += counts["vector"] + counts["misaligned"] + counts["shifted"]
            cycles += counts["scalar"] * (figures.scalar_vtcm_cycles if is_slow else 1)
            cycles += counts["gather"] * figures.gather_cycles
            # The cache brings each byte of memory in once for a piece of work.
            if target in self._in_memory and (box := hull(traffic.read, traffic.written)) is not None:
                footprint = math.prod(high - low + 1 for low, high in box) * point_bytes(self._program, target)
                moved += min(footprint, counts["bytes"])
        if not work.on_dsp:
            return self._add(HOST, "compute", now, cycles / figures.host_mhz)
        now = self._add(f"HVX {thread}", "memory", now, moved * sharing / (1e3 * figures.memory_gb_per_s))
        return self._add(f"HVX {thread}", "compute", now, cycles / figures.dsp_mhz)
