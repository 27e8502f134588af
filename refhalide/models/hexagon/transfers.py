"""DMA: how far each transfer may run ahead, whether anything is used in flight, and what must be flushed first."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Program
from refhalide.lower.graph import Target
from refhalide.models.hexagon.walk import Allocation, Production, Scope, in_order, is_in_vtcm
from refhalide.models.hexagon.work import Box, Work, hull

SEEDED_TIMINGS = 4


@dataclass(eq=False)
class Step:
    """One transfer, and what its consumer reads before the next. `turn` counts the allocations before its own.

    It may start as soon as step number `earliest` has.
    """

    production: Production
    allocation: Allocation
    turn: int
    earliest: int
    written: Box | None = None
    read: Box | None = None


# The transfers that share one buffer, or one ring of them.
Channel = list[Step]


@dataclass
class Transfers:
    """`flushes` counts, for each source and each Func that copies it, the times that a core had written it."""

    channels: list[Channel] = field(default_factory=list)
    counts: Counter[FuncSymbol] = field(default_factory=Counter)
    bytes: Counter[FuncSymbol] = field(default_factory=Counter)
    flushes: Counter[tuple[Target, FuncSymbol]] = field(default_factory=Counter)


def transfers_of(program: Program, walk: Scope) -> Transfers:
    found = Transfers()
    channels: dict[tuple[FuncSymbol, Scope], Channel] = {}
    current: dict[Target, tuple[Allocation, Channel]] = {}
    cached: set[Target] = {image for image in program.images if image.role == "input"}
    # When each buffer was last written, and when each step began, as positions in the run.
    changed: dict[Target, int] = {}
    begun: dict[Step, int] = {}
    for moment, event in enumerate(in_order(walk)):
        if isinstance(event, Allocation) and event.function.schedule.is_transfer:
            ring = event.hoist if event.function.schedule.ring_buffer and event.hoist else event
            current[event.function.symbol] = event, channels.setdefault((event.function.symbol, ring), [])
        elif isinstance(event, Production) and event.function.symbol in current:
            allocation, channel = current[event.function.symbol]
            turn = channel[-1].turn + (channel[-1].allocation is not allocation) if channel else 0
            channel.append(Step(event, allocation, turn, 0))
            begun[channel[-1]] = moment
        elif isinstance(event, Work):
            is_transfer = program.functions[event.func].schedule.is_transfer
            for target, traffic in event.traffic.items():
                if target in current and (channel := current[target][1]):
                    channel[-1].written = hull(channel[-1].written, traffic.written)
                    channel[-1].read = hull(channel[-1].read, traffic.read)
                if is_transfer and target is not event.func:
                    found.flushes[target, event.func] += target in cached
                    cached.discard(target)
                    if event.func in current:
                        _wait_for_source(current[event.func][1], begun, changed.get(target, -1))
            changed[event.func] = moment
            if is_transfer:
                found.counts[event.func] += 1
                found.bytes[event.func] += event.traffic[event.func].counts["bytes"]
            elif not is_in_vtcm(program.functions[event.func]):
                cached.add(event.func)
    found.channels = list(channels.values())
    found.flushes = +found.flushes
    for channel in found.channels:
        _wait_for_room(channel)
    return found


def _wait_for_source(channel: Channel, begun: Mapping[Step, int], changed: int) -> None:
    step = channel[-1]
    last = len(channel) - 1
    step.earliest = channel[-2].earliest if last else 0
    while step.earliest < last and begun[channel[step.earliest]] < changed:
        step.earliest += 1


def _wait_for_room(channel: Channel) -> None:
    """The rule of Halide's semaphores: a free buffer in the ring, or room in the fold for the rows still needed."""
    needed: list[Box | None] = [None] * (len(channel) + 1)
    for position in reversed(range(len(channel))):
        needed[position] = channel[position].read or needed[position + 1]

    def has_room(running: int, step: Step) -> bool:
        if channel[running].turn != step.turn:
            return step.turn - channel[running].turn < step.allocation.copies
        both = hull(needed[running], step.written)
        return both is None or all(both[d][1] - both[d][0] < fold for d, fold in step.allocation.folds.items())

    earliest = 0
    for position, step in enumerate(channel):
        earliest = max(earliest, step.earliest) if step.production.function.schedule.is_async else position
        while earliest < position and not has_room(earliest, step):
            earliest += 1
        step.earliest = earliest


def uses_in_flight(channel: Channel) -> tuple[list[int], tuple[int, int] | None]:
    """Runs the transfers at the earliest moments, at seeded ones, and at the latest.

    Returns, for each of these timings, how often a consumer read memory that a transfer was writing, and the first
    such consumer and transfer.
    """
    positions = np.arange(len(channel))
    earliest = np.array([step.earliest for step in channel])
    drawn = np.random.default_rng(0).integers(earliest, positions + 1, (SEEDED_TIMINGS, len(channel)))
    # Transfers start in order, and each is in flight until its consumer waits for it.
    starts = np.vstack([earliest, np.maximum.accumulate(drawn, axis=1), positions])
    has_read, reads = _offsets(channel, "read")
    has_written, writes = _offsets(channel, "written")
    slots = np.array([step.turn % step.allocation.copies for step in channel])
    counts = np.zeros(len(starts), int)
    first = None
    for position, step in enumerate(channel):
        running = positions[step.earliest : position]
        running = running[(slots[running] == slots[position]) & has_read[running] & has_written[position]]
        for d in range(len(step.allocation.mins)):
            (low, high), (start, stop) = reads[running, d].T, writes[position, d]
            if fold := step.allocation.folds.get(d):
                running = running[((start - low) % fold <= high - low) | ((low - start) % fold <= stop - start)]
            else:
                running = running[(low <= stop) & (start <= high)]
        counts += (running >= starts[:, position, None]).sum(axis=1)
        first = first or ((int(running[-1]), position) if running.size else None)
    return counts.tolist(), first


def _offsets(channel: Channel, which: str) -> tuple[Any, Any]:
    """Whether each step has such a box, and the box within its allocation."""
    rank = len(channel[0].allocation.mins)
    boxes = [getattr(step, which) for step in channel]
    spans = np.array([box or ((0, 0),) * rank for box in boxes], int).reshape(len(channel), rank, 2)
    mins = np.array([step.allocation.mins for step in channel], int).reshape(len(channel), rank, 1)
    return np.array([box is not None for box in boxes]), spans - mins
