"""Loops, with as many iterations running together as turn out not to depend on each other.

A batch of iterations goes through the body a statement at a time. Its accesses show whether that was sound. If it was
not, memory is put back, and that loop runs in order from then on.
"""

from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any

import numpy as np

from refhalide.interop.stmt import syntax as sx
from refhalide.interop.stmt.dependence import CONCURRENT, Level, Retry
from refhalide.interop.stmt.expressions import evaluate
from refhalide.interop.stmt.memory import Saved
from refhalide.interop.stmt.scope import WARP, Scope
from refhalide.interop.stmt.values import CannotRun, Rows, Value, worst
from refhalide.ir.types import I32, I64
from refhalide.support.errors import HalideError, UnsupportedError

# A statement yields False while it waits for a semaphore, and True when it has released one.
Steps = Generator[bool, None, None]
# With this many lanes already, a further axis saves less than its checks cost.
_ENOUGH_LANES = 1 << 14
_THREADS_EXPECTED = 64
_MOST_THREADS = 1 << 24
_WARP_SIZE = 32


class Loop:
    """One run of a loop, for every row of the scope around it."""

    def __init__(self, loop: sx.For, scope: Scope, run_block: Callable[[sx.Block, Scope], Steps]) -> None:
        self._loop = loop
        self._run_block = run_block
        self._survey = scope.machine.survey
        self._contents = self._survey.of(loop)
        low, extent = (evaluate(each, scope).typed(I32) for each in (loop.min, loop.extent))
        self._low, self._extent = low.data, extent.data
        self._longest = int(extent.data.max())
        self._scope = scope.under(worst([low.poison, extent.poison]))
        self._done = 0

    def run(self) -> Steps:
        if self._loop.kind in CONCURRENT and self._longest > 1:
            yield from self._retried(self._all_concurrently)
        while self._done < self._longest:
            self._scope.machine.reach(self._loop.line)
            if self._batch_size() == 1 or self._loop.kind == "gpu_lane":
                yield from self._batch(self._scope, None)
            else:
                yield from self._retried(self._batch_on_trial)

    def _retried(self, attempt: Callable[[Scope], Steps]) -> Steps:
        """Only the outermost loop that is an axis can start again, since those around have seen the accesses too."""
        if self._scope.levels or self._contents.is_stateful:
            return (yield from attempt(self._scope))
        start = self._done
        while True:
            saved: Saved = {}
            try:
                return (yield from attempt(replace(self._scope, saved=saved)))
            except Retry:
                self._done = start
                for memory, planes in saved.items():
                    memory.planes = planes

    def _all_concurrently(self, scope: Scope) -> Steps:
        level = Level(self._loop, self._contents, scope.machine.late_stores.spans)
        while self._done < self._longest:
            scope.machine.reach(self._loop.line)
            yield from self._batch(scope, level)

    def _batch_on_trial(self, scope: Scope) -> Steps:
        if self._batch_size() == 1:
            # A retry has found the loop to be serial.
            return
        try:
            yield from self._batch(scope, Level(self._loop, self._contents, scope.machine.late_stores.spans))
        except HalideError as error:
            # It may come of a value that an earlier iteration had yet to store.
            if isinstance(error, UnsupportedError) or not self._contents.carried:
                raise
            self._survey.serial.add(self._loop)
            raise Retry from None

    def _batch_size(self) -> int:
        kind, contents, left = self._loop.kind, self._contents, self._longest - self._done
        lanes = self._scope.rows.size * contents.lanes
        if contents.synchronizes and kind in ("gpu_thread", "gpu_lane"):
            if left * self._scope.rows.size > _MOST_THREADS:
                raise CannotRun(f"a kernel has over {_MOST_THREADS:,} threads at once")
            return left
        if contents.is_stateful:
            return 1
        if kind == "gpu_block":
            lanes *= _THREADS_EXPECTED
        elif kind not in (*CONCURRENT, "gpu_lane") and (
            contents.synchronizes or self._loop in self._survey.serial or lanes >= _ENOUGH_LANES
        ):
            return 1
        return max(1, min(left, self._survey.most_lanes // lanes))

    def _batch(self, scope: Scope, level: Level | None) -> Steps:
        loop, start, size = self._loop, self._done, self._batch_size()
        rows, parents, steps = self._rows(start, size)
        low = self._low[parents] if self._low.ndim and rows is not scope.rows else self._low
        levels = (*scope.levels, level) if level else scope.levels
        is_on_device = scope.is_on_device or loop.device not in ("", "Host")
        inner = scope.inner(rows=rows, loops=(*scope.loops, loop.name), levels=levels, is_on_device=is_on_device)
        inner.bind(loop.name, Value(low + steps, I32))
        if level:
            level.numbers = Value((steps * scope.rows.size + parents + 1).astype(np.int32), I32), rows
        if loop.kind == "gpu_lane":
            inner.bind(WARP, Value(parents * _WARP_SIZE + steps, I64))
        yield from self._run_block(loop.body, inner)
        self._done = start + size

    def _rows(self, start: int, size: int) -> tuple[Rows, Any, Any]:
        """With the parent of each, and how far into the loop it is."""
        outer = self._scope.rows
        everyone = np.arange(outer.size)
        if size == 1 and self._extent.min() > start:
            return outer, everyone, np.int32(start)
        counts = np.broadcast_to(np.clip(self._extent.astype(np.int64) - start, 0, size), outer.size)
        parents = everyone.repeat(counts)
        steps = np.arange(start, start + parents.size) - (np.cumsum(counts) - counts).repeat(counts)
        return Rows(outer, parents), parents, steps.astype(np.int32)
