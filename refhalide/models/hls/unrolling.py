"""A pipelined loop as hardware sees it: its inner loops unrolled into a fixed list of loads and stores."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refhalide.lower import statements as st
from refhalide.lower.banks import BankMap, banks_of
from refhalide.lower.graph import Target
from refhalide.models.addresses import Layout, given, with_allocation
from refhalide.models.iterations import Iterations, Run
from refhalide.support.errors import HalideError
from refhalide.symbolic.terms import Term

# Guards fail near the start of a loop and hold near its end, so both ends are kept of a loop that is too long.
FIRST_KEPT, LAST_KEPT = 256, 2048
MOST_UNROLLED = 4096
_ENTRIES_KEPT = 64


@dataclass(frozen=True)
class Memory:
    """One element of a buffer's Tuple. A `wire` is allocated inside the iteration, and so needs no memory."""

    target: Target
    element: int
    is_wire: bool = False


@dataclass(frozen=True)
class Access:
    """`banks` and `addresses` have an entry for each iteration, or are None where data decides the address.

    `cycles` is the latency from a load to the store that it serves.
    """

    memory: Memory
    active: list[bool]
    banks: list[int] | None
    addresses: list[int] | None
    cycles: int = 0


@dataclass(frozen=True)
class Operation:
    loads: list[Access]
    stores: list[Access]


@dataclass(frozen=True)
class Entry:
    """One run of a pipelined loop, together with the `flattened` loops around it, outermost first.

    `numbers` says which of its `trips` iterations the accesses have entries for.
    """

    flattened: list[st.For]
    trips: int
    numbers: list[int]
    operations: list[Operation]
    banks: Mapping[Target, BankMap | None]


def entries(run: Run, latency: Callable[[Term], int]) -> Iterator[Entry]:
    """The first, middle and last run of each pipelined loop that no other one encloses."""

    def visit(body: st.Block, now: Iterations, layouts: Mapping[Target, Layout]) -> Iterator[Entry]:
        for each in [each for each in body if any(map(is_pipelined, st.within([each])))]:
            if isinstance(each, st.For) and (path := _flattened(each)):
                for row in sorted({0, now.rows // 2, now.rows - 1}):
                    yield from _Unroller(run, latency).entry(path, now.picked([row]), dict(layouts))
            elif isinstance(each, st.For | st.If):
                for part in now.entering(each, as_lanes=False):
                    kept = np.unique(np.linspace(0, part.rows - 1, _ENTRIES_KEPT).astype(int))
                    yield from visit(st.blocks_of(each)[0], part.picked(kept), layouts)
            else:
                yield from visit(st.blocks_of(each)[0], now, with_allocation(run, each, layouts))

    return visit(run.body(), Iterations(run.bind), given(run))


def is_pipelined(statement: st.Statement) -> bool:
    return isinstance(statement, st.For) and statement.loop.interval is not None


def _flattened(loop: st.For) -> list[st.Statement]:
    """The statements down to a pipelined loop, if nothing else runs between its runs, so that it never drains."""
    path: list[st.Statement] = [loop]
    while not is_pipelined(path[-1]):
        blocks = st.blocks_of(path[-1])
        if isinstance(path[-1], st.If) or len(blocks[0]) != 1:
            return []
        path.append(blocks[0][0])
    return path


class _Unroller:
    def __init__(self, run: Run, latency: Callable[[Term], int]) -> None:
        self._run, self._latency = run, latency
        self._operations: list[Operation] = []
        self._banks: dict[Target, BankMap | None] = {}
        self._wires: set[Target] = set()

    def entry(self, path: list[st.Statement], now: Iterations, layouts: Mapping[Target, Layout]) -> Iterator[Entry]:
        *outer, loop = path
        assert isinstance(loop, st.For)
        parts = [now]
        for each in outer:
            layouts = with_allocation(self._run, each, layouts)
            if isinstance(each, st.For):
                parts = [inner for part in parts for inner in part.inside(each, as_lanes=False)]
        counts = [part.trips(loop) for part in parts]
        if not (trips := int(sum(each.sum() for each in counts))):
            return
        numbers = np.unique(np.r_[: min(trips, FIRST_KEPT), max(0, trips - LAST_KEPT) : trips])
        starts = np.cumsum([0, *np.concatenate(counts)])
        rows = np.searchsorted(starts, numbers, side="right") - 1
        variables = {
            var: np.concatenate([part.spread(part.variables[var]) for part in parts])[rows]
            for var in parts[0].variables
        }
        now = Iterations(self._run.bind, variables, len(numbers))
        now = now.at(loop.var, now.of(loop.min) + (numbers - starts[rows])[:, None])
        self._block(loop.body, now, layouts, np.ones((now.rows, 1), bool), loop)
        loops = [each for each in path if isinstance(each, st.For)]
        yield Entry(loops, trips, numbers.tolist(), self._operations, self._banks)

    def _block(
        self, body: st.Block, now: Iterations, layouts: Mapping[Target, Layout], active: Any, top: st.For
    ) -> None:
        if not active.any():
            return
        for each in body:
            if isinstance(each, st.For):
                for offset in range(int(now.trips(each).max())):
                    inner = now.at(each.var, now.of(each.min) + offset)
                    self._block(each.body, inner, layouts, active & (inner.of(each.var) <= now.of(each.max)), top)
            elif isinstance(each, st.If):
                self._block(each.then, now, layouts, active & now.of(each.condition), top)
            elif isinstance(each, st.Store):
                self._store(each, now, layouts, active & now.of(each.live), top)
            else:
                if isinstance(each, st.Realize):
                    self._wires.add(each.function.symbol)
                self._block(st.blocks_of(each)[0], now, with_allocation(self._run, each, layouts), active, top)

    def _store(
        self, store: st.Store, now: Iterations, layouts: Mapping[Target, Layout], active: Any, top: st.For
    ) -> None:
        if len(self._operations) >= MOST_UNROLLED:
            raise HalideError(
                f"Pipelining {top.title} unrolls the loops inside it, past the limit of {MOST_UNROLLED:,} stores. "
                "Pipeline an inner loop.",
                top.loop.source,
            )
        terms = self._run.work(store)
        func = store.stage.function.symbol
        remaining = dict.fromkeys(terms, 0)
        for term in reversed(terms):
            for arg in [arg for arg in term.args if arg.reads]:
                remaining[arg] = max(remaining[arg], remaining[term] + self._latency(term))
        loading = active & now.of(store.loads)
        loads = [
            self._access(t.data[0], t.data[1], t.args, now, layouts, loading, remaining[t])
            for t in terms
            if t.op == "load"
        ]
        loads += [self._access(t.data[0], 0, t.args, now, layouts, loading) for t in self._run.fixed_reads(store)]
        point = self._run.placed(store, store.stage.site)
        elements = range(len(store.stage.values))
        self._operations.append(
            Operation(loads, [self._access(func, e, point, now, layouts, active) for e in elements])
        )

    def _access(
        self,
        target: Target,
        element: int,
        point: Any,
        now: Iterations,
        layouts: Mapping[Target, Layout],
        active: NDArray[np.bool_],
        cycles: int = 0,
    ) -> Access:
        layout = layouts[target]
        memory = Memory(target, element, target in self._wires)
        sizes = [max(1, int(np.max(now.of(size)))) for size in layout.sizes]
        if target not in self._banks:
            self._banks[target] = banks_of(self._run.request.program, target, sizes)
        if any(index.reads for index in point):
            return Access(memory, active[:, 0].tolist(), None, None, cycles)
        offsets = layout.offsets([now.of(index) for index in point], now)
        index = tuple(now.spread(np.clip(at, 0, size - 1))[:, 0] for at, size in zip(offsets, sizes, strict=True))
        addresses = np.ravel_multi_index(index, sizes) if index else 0
        banks = self._banks[target]
        bank = 0 if banks is None or memory.is_wire else banks.bank[index]
        in_banks, at_addresses = (np.broadcast_to(each, now.rows).tolist() for each in (bank, addresses))
        return Access(memory, active[:, 0].tolist(), in_banks, at_addresses, cycles)
