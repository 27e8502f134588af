"""Running the steps of an update in as few batches as give the same values."""

from collections.abc import Callable
from functools import partial

import numpy as np

from oracle.arrays import accumulations
from oracle.arrays.regions import Box
from oracle.arrays.steps import BLOCK, Steps
from oracle.arrays.stores import Writer
from oracle.arrays.values import Lanes, flat, is_same
from oracle.arrays.waves import addresses_of, wave_numbers, waves

# With this many lanes in each step, running one step at a time costs little more than the arithmetic.
WIDE = 1 << 10
# The lanes whose addresses are compared at once.
_WINDOW = 1 << 20
# Waves are worth their cost if they hold this many steps on average.
_LEAST_WAVE = 2
_FIRST_GUESS = 16


class Update:
    """`tick` is told each number of lanes done."""

    def __init__(self, writer: Writer, domain: Box, tick: Callable[[int], None]) -> None:
        self._writer = writer
        self._domain = domain
        self._tick = tick
        stage = writer.stage
        self._reads_itself = bool(accumulations.own_reads(stage, stage.guard + stage.body))
        self._folds = accumulations.as_fold(stage)
        # A scan reads its sites before it writes them, so it would meet traps that the steps overwrite first.
        self._scans = None if writer.has_traps else accumulations.as_scan(stage)

    def run(self, start: int, stop: int) -> None:
        """The steps in that range, for every value of the pure variables."""
        for _, pure in self._writer.pure.blocks(BLOCK):
            steps = Steps(self._domain, pure)
            if steps.width >= WIDE or stop - start < 2:
                self._one_by_one(steps, start, stop)
            elif not self._reads_itself:
                for batch in steps.batches(start, stop, BLOCK):
                    self._apply(steps.lanes(*batch))
            elif self._folds:
                for batch in steps.batches(start, stop, BLOCK):
                    self._in_halves(partial(accumulations.fold, self._writer, self._folds), steps, *batch)
            else:
                for batch in steps.batches(start, stop, _WINDOW):
                    self._recurrence(steps, *batch)

    def _apply(self, lanes: Lanes) -> None:
        self._writer.apply(lanes)
        self._tick(lanes.size)

    def _one_by_one(self, steps: Steps, start: int, stop: int) -> None:
        for step in range(start, stop):
            self._apply(steps.lanes(step, step + 1))

    def _in_halves(self, attempt: Callable[[Lanes], bool], steps: Steps, start: int, stop: int) -> None:
        """Narrows down on the steps that `attempt` declines."""
        if stop - start == 1:
            self._one_by_one(steps, start, stop)
        elif attempt(lanes := steps.lanes(start, stop)):
            self._tick(lanes.size)
        else:
            self._in_halves(attempt, steps, start, (start + stop) // 2)
            self._in_halves(attempt, steps, (start + stop) // 2, stop)

    def _recurrence(self, steps: Steps, start: int, stop: int) -> None:
        lanes = steps.lanes(start, stop)
        addresses = addresses_of(self._writer, lanes)
        if addresses and self._scans and addresses.is_chain(steps.width):
            return self._in_halves(partial(self._scan, steps.width), steps, start, stop)
        numbers = wave_numbers(addresses, lanes, len(steps.pure.variables)) if addresses else None
        if numbers is None or (numbers.max() + 1) * _LEAST_WAVE > stop - start:
            return self._speculate(steps, start, stop)
        for wave in waves(lanes, numbers):
            self._apply(wave)

    def _scan(self, width: int, lanes: Lanes) -> bool:
        assert self._scans
        return accumulations.scan(self._writer, self._scans, lanes, width)

    def _speculate(self, steps: Steps, start: int, stop: int) -> None:
        """For an update that seldom changes anything, as a search does. The steps up to a change can run together."""
        guess = _FIRST_GUESS
        while start < stop:
            end = self._after_first_change(steps, start, min(stop, start + guess))
            self._apply(steps.lanes(start, end))
            guess = min(2 * (end - start), max(2, BLOCK // steps.width))
            if end - start == 1:
                # It changes often, so trials are wasted for a while.
                self._one_by_one(steps, end, end := min(stop, end + _FIRST_GUESS))
            start = end

    def _after_first_change(self, steps: Steps, start: int, stop: int) -> int:
        writer = self._writer
        stores = writer.evaluate(steps.lanes(start, stop), writer.stage.definition.values, is_trial=True)
        if stores is None:
            return stop
        where, lanes = writer.elements_at(stores.site), stores.lanes
        same = np.ones(lanes.shape, bool)
        for index, value in enumerate(stores.values):
            same &= is_same(value.planes(), writer.table.read(index, where))
        if same.all():
            return stop
        numbers = self._domain.locate(lanes.variables[len(steps.pure.variables) :])
        assert numbers is not None
        return int(flat(numbers, lanes.shape)[np.argmin(same)]) + 1
