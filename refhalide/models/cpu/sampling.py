"""A sample of each statement's iterations, so that a large image costs the model no more than a small one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refhalide.ir.schedule import LoopKind
from refhalide.lower import statements as st
from refhalide.lower.graph import Target
from refhalide.models.addresses import Layout, given, with_allocation
from refhalide.models.iterations import Iterations, Run

_ROWS = 512
_GOLDEN_RATIO = 0.6180339887498949


@dataclass(frozen=True)
class Entered:
    """A loop around a statement. It starts `entries` times, and runs `iterations` times in all."""

    loop: st.For
    entries: float
    iterations: float

    @property
    def trips(self) -> float:
        return self.iterations / self.entries


@dataclass(frozen=True)
class Sample:
    """Each row of `now` stands for as many iterations as its weight. A lane that a guard masks off is not `active`."""

    now: Iterations
    weights: NDArray[np.float64]
    active: NDArray[np.bool_]
    loops: tuple[Entered, ...]
    layouts: Mapping[Target, Layout]

    @property
    def count(self) -> float:
        return float(self.weights.sum())

    @property
    def vectors(self) -> list[Entered]:
        return [each for each in self.loops if each.loop.loop.kind is LoopKind.VECTORIZED]

    def column(self, value: Any) -> NDArray[Any]:
        return self.now.spread(value)[:, 0]

    def mean(self, value: Any) -> float:
        return float(self.column(value) @ self.weights) / self.count

    def _picked(self, rows: NDArray[Any]) -> "Sample":
        return replace(self, now=self.now.picked(rows), weights=self.weights[rows], active=self.active[rows])

    def where(self, holds: Any) -> "Sample":
        if self.vectors:
            return replace(self, active=self.active & self.column(holds))
        return self._picked(np.flatnonzero(self.column(holds)))

    def inside(self, loop: st.For) -> "Sample":
        """Every iteration if they are few. Otherwise one from each of some equal parts of the loop."""
        trips = self.now.trips(loop)
        taken = np.minimum(trips, max(1, _ROWS // self.now.rows))
        rows = np.repeat(np.arange(self.now.rows), taken)
        part = np.arange(len(rows)) - np.repeat(np.cumsum(taken) - taken, taken)
        jitter = (np.arange(1, len(rows) + 1) * _GOLDEN_RATIO * (1 + len(self.loops)) ** 0.5) % 1
        share = trips[rows] / taken[rows]
        inner = self._picked(rows)
        offsets = ((part + jitter) * share).astype(np.int64)
        weights = inner.weights * share
        now = inner.now.at(loop.var, inner.now.of(loop.min) + offsets[:, None])
        entered = Entered(loop, self.count, float(weights.sum()))
        return replace(inner, now=now, weights=weights, loops=(*self.loops, entered))


def sampled(run: Run) -> Iterator[tuple[st.Statement, Sample, Sample]]:
    """Each statement that runs, before those inside it, with a sample of its own runs and one of its body's."""

    def visit(body: st.Block, sample: Sample) -> Iterator[tuple[st.Statement, Sample, Sample]]:
        for each in body:
            inner = replace(sample, layouts=with_allocation(run, each, sample.layouts))
            if isinstance(each, st.For):
                inner = sample.inside(each)
            elif isinstance(each, st.If) and not each.condition.reads:
                inner = sample.where(sample.now.of(each.condition))
            if inner.now.rows:
                yield each, sample, inner
                yield from visit(next(iter(st.blocks_of(each)), ()), inner)

    return visit(run.body(), Sample(Iterations(run.bind), np.ones(1), np.ones(1, bool), (), given(run)))
