"""Asking the oracle about data of our own making, within a budget of work.

The budget is counted and not timed, so a check tries the same data on any machine.
"""

import contextlib
import io
from dataclasses import replace
from typing import Any

from conformance.backends.halide.jit import has_floats
from conformance.support import progress
from conformance.support.settings import Settings
from conformance.verdict.data_sets import Coverage, DataSet
from conformance.verdict.reference import reference_for
from oracle.arrays.errors import Unfinished
from oracle.coverage.watching import Watch
from refhalide.ir.program import Array, Request

# In the oracle's units, of about a nanosecond: half of the time that real Halide takes to start and compile.
ALLOWANCE = 400_000_000
# To make one value of a buffer, hand it to a backend, and compare it.
_WORK_OF_A_VALUE = 12
_WORK_OF_A_RUN = 3_000_000
# Floats also need their intervals.
_WORK_WITH_INTERVALS = 3
_PROBED_SIDE = 8
_FAILED_SEARCHES_ALLOWED = 2


class Trier:
    def __init__(self, first: DataSet, settings: Settings, allowance: int = ALLOWANCE) -> None:
        self._first = first
        self._settings = settings
        self._left = allowance
        self._left_to_search = allowance
        self._failed_searches = 0
        request = first.request
        self._handling = _WORK_OF_A_RUN + _WORK_OF_A_VALUE * sum(array.data.size for array in request.arrays)
        self._run = self._handling + first.watch.work * (_WORK_WITH_INTERVALS if has_floats(request.program) else 1)
        self._probe = self._run
        # A part of a large output shows most data that is undefined, at a part of the cost.
        self._probes_a_part = self._run > allowance // 8

    def affords(self, runs: int) -> bool:
        return runs * self._run <= self._left

    def affords_a_probe(self) -> bool:
        return self._probe <= self._left + self._run

    def affords_a_search(self, is_promising: bool) -> bool:
        """A promising search goes on, whatever it costs, for as long as coverage grows."""
        return self._run <= self._left_to_search or (is_promising and self._failed_searches < _FAILED_SEARCHES_ALLOWED)

    def note_search(self, has_found: bool) -> None:
        if not has_found:
            self._failed_searches += 1
            self._left_to_search -= 2 * self._run

    def data_set(self, title: str, request: Request, coverage: Coverage) -> DataSet:
        """Raises what the oracle does, also for a NaN or an infinity where the first data had none."""
        if self._probes_a_part:
            self._probe_a_part(request, coverage)
        watch = self._watch(coverage, 4 * self._first.watch.work + ALLOWANCE // 16)
        try:
            with progress.hidden(), contextlib.redirect_stdout(io.StringIO()):
                reference = reference_for(request, self._settings, watch)
        finally:
            self._left -= watch.work + self._handling
        self._left -= self._run - self._handling - self._first.watch.work
        return replace(self._first, title=title, request=request, reference=reference, watch=watch)

    def _probe_a_part(self, request: Request, coverage: Coverage) -> None:
        watch = self._watch(coverage, self._first.watch.work // 4)
        outputs = {func: tuple(map(_strip_of, arrays)) for func, arrays in request.outputs.items()}
        try:
            with progress.hidden(), contextlib.redirect_stdout(io.StringIO()):
                reference_for(replace(request, outputs=outputs), self._settings, watch)
        except Unfinished:
            # Each point needs much of the pipeline, as in a pyramid.
            self._probes_a_part = False
        finally:
            self._left -= watch.work
            self._probe = watch.work + self._handling if self._probes_a_part else self._run

    def _watch(self, coverage: Coverage, most_work: int) -> Watch:
        return Watch(set(coverage.reached), self._first.watch.non_finite, most_work)


def _strip_of(array: Array) -> Array:
    """Along its last long dimension, which crosses every band of a mixture."""
    shape = array.data.shape
    longest = max(range(len(shape)), key=lambda axis: (min(shape[axis], 256), axis), default=0)
    window: Any = [slice(256 if axis == longest else _PROBED_SIDE) for axis in range(len(shape))]
    return Array(array.data[(*window, ...)], array.mins)
