"""What a piece of loop nest loads and stores, counted without its data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from refhalide.ir.expr import FuncSymbol
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.models.addresses import Layout, with_allocation
from refhalide.models.hexagon.figures import VECTOR_BYTES
from refhalide.models.iterations import Iterations, Run
from refhalide.symbolic.terms import Term

# The least and greatest coordinate in each dimension.
Box = tuple[tuple[int, int], ...]


def hull(a: Box | None, b: Box | None) -> Box | None:
    if a is None or b is None:
        return b if a is None else a
    return tuple((min(p[0], q[0]), max(p[1], q[1])) for p, q in zip(a, b, strict=True))


@dataclass
class Traffic:
    """`counts` has `bytes`, and the accesses that are `scalar`, `vector` or `gather`.

    Of the vectors, some are `short` of whole registers, `misaligned` as their row is, or only `shifted` along it.
    """

    counts: Counter[str] = field(default_factory=Counter)
    read: Box | None = None
    written: Box | None = None


@dataclass(eq=False)
class Work:
    """One stage's part of a piece of the nest. `operations` counts its arithmetic, a whole register at a time."""

    func: FuncSymbol
    on_dsp: bool
    operations: int = 0
    traffic: dict[Target, Traffic] = field(default_factory=dict)


class Tally:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._prepared: dict[st.Store, tuple[list[Term], list[Term], list[Term]]] = {}

    def __call__(
        self, statement: st.Statement, now: Iterations, layouts: Mapping[Target, Layout], on_dsp: bool
    ) -> list[Work]:
        found: dict[st.Store, Work] = {}

        def visit(body: st.Block, now: Iterations, layouts: Mapping[Target, Layout]) -> None:
            for each in body:
                if isinstance(each, st.Store):
                    self._add(found.setdefault(each, Work(each.stage.function.symbol, on_dsp)), each, now, layouts)
                    continue
                for part in now.entering(each):
                    visit(st.blocks_of(each)[0], part, with_allocation(self._run, each, layouts))

        visit([statement], now, layouts)
        return [work for work in found.values() if work.traffic]

    def _add(self, work: Work, store: st.Store, now: Iterations, layouts: Mapping[Target, Layout]) -> None:
        if store not in self._prepared:
            run = self._run
            self._prepared[store] = run.work(store), run.fixed_reads(store), run.placed(store, store.stage.site)
        terms, fixed, point = self._prepared[store]
        live = now.spread(now.of(store.live))
        loading = live & now.of(store.loads)
        for term in terms:
            if term.op == "load":
                _access(work, term.data[0], term.args, term.type.bytes, loading, now, layouts, is_store=False)
            else:
                work.operations += now.rows * -(-now.lanes * term.type.bytes // VECTOR_BYTES)
        if loading.any():
            for term in fixed:
                # It is hoisted out of every loop, but its buffer must still be on this side.
                traffic = work.traffic.setdefault(term.data[0], Traffic())
                traffic.read = hull(traffic.read, tuple((now.of(index),) * 2 for index in term.args))
        for type_ in store.stage.function.types:
            _access(work, work.func, point, type_.bytes, live, now, layouts, is_store=True)


def _access(
    work: Work,
    target: Target,
    point: Sequence[Term],
    size: int,
    active: Any,
    now: Iterations,
    layouts: Mapping[Target, Layout],
    *,
    is_store: bool,
) -> None:
    rows = active.any(axis=1)
    elements = int(np.count_nonzero(active))
    if not elements:
        return
    traffic = work.traffic.setdefault(target, Traffic())
    layout = layouts[target]
    traffic.counts["bytes"] += elements * size
    coordinates = [None if index.reads else now.of(index) for index in point]
    box = tuple(
        _span(at, d, layout, now, None if elements == active.size else active) for d, at in enumerate(coordinates)
    )
    if is_store:
        traffic.written = hull(traffic.written, box)
    else:
        traffic.read = hull(traffic.read, box)
    if now.lanes == 1 or any(at is None for at in coordinates):
        traffic.counts["scalar" if now.lanes == 1 else "gather"] += int(rows.sum())
        return
    parts = [
        offset * stride for offset, stride in zip(layout.offsets(coordinates, now), layout.strides(now), strict=True)
    ]
    address = now.spread(sum(parts))
    steps = np.diff(address, axis=1)
    is_dense = rows & (steps == 1).all(axis=1)
    is_single = rows & ~steps.any(axis=1)
    registers, spare = divmod(now.lanes * size, VECTOR_BYTES)
    row_start = now.spread(sum(parts[d] for d in layout.order[1:]))[:, 0] * size
    # A vector that is short of a register needs only to lie within one.
    unit = min(VECTOR_BYTES, now.lanes * size)
    is_off = is_dense & (address[:, 0] * size % unit != 0)
    for kind, found in (
        ("scalar", is_single),
        ("gather", rows & ~is_dense & ~is_single),
        ("vector", is_dense * (registers + bool(spare))),
        ("short", is_dense & bool(spare)),
        ("misaligned", is_off & (row_start % unit != 0)),
        ("shifted", is_off & (row_start % unit == 0)),
    ):
        traffic.counts[kind] += int(found.sum())


def _span(at: Any, dimension: int, layout: Layout, now: Iterations, active: Any) -> tuple[int, int]:
    """Where data decides the coordinate, it may be anywhere in the buffer."""
    if at is None:
        low = now.of(layout.mins[dimension])
        return int(np.min(low)), int(np.max(low + now.of(layout.sizes[dimension]))) - 1
    values = at if active is None else now.spread(at)[active]
    return int(np.min(values)), int(np.max(values))
