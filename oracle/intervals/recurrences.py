"""Bounds for a recursive filter that reads several of its own earlier values.

Adding up their radii would grow without limit, even where the filter is stable, since their errors largely cancel. So
each step's fresh error is taken as a variable of its own, and the sums of products of the coefficients with which those
variables reach the last few values are carried along. By the Cauchy-Schwarz inequality, the error of a value is at most
the root of its sum of squares, times the root of the number of variables.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oracle.algorithm import Point, Stage
from oracle.arrays.regions import Region
from oracle.arrays.stores import Stores, Writer
from oracle.arrays.tables import Table
from oracle.arrays.values import Data, Lanes, Value
from oracle.intervals.evaluate import IntervalEvaluator
from oracle.intervals.values import FloatValue, as_float, summed
from refhalide.ir.expr import Call, Node

# An element of the Func's Tuple, and the coordinates that are not pure.
Slot = tuple[int, Point | None]
_LONGEST_MEMORY = 16


class RecurrenceWriter(Writer):
    """It must be given one step at a time."""

    def __init__(
        self, evaluator: IntervalEvaluator, stage: Stage, table: Table, pure: Region, reads: Sequence[Call]
    ) -> None:
        super().__init__(evaluator, stage, table, pure, prints=False)
        evaluator.followed[stage] = reads
        self._reads = reads
        self._moving = [d for d in range(len(stage.definition.args)) if d not in stage.pure_positions]
        self._probes = [node for read in reads for node in (read, *[read.args[d] for d in self._moving])]
        self._length = len(reads)
        self.restart()

    def restart(self) -> None:
        """For other values of the pure variables."""
        self._history: deque[Slot] = deque(maxlen=_LONGEST_MEMORY)
        # Row i has the products of the i-th newest value with itself and each older one.
        self._products: list[list[Data]] = []
        self._variables = 0

    def evaluate(self, lanes: Lanes, roots: Sequence[Node], is_trial: bool = False) -> Stores | None:
        stores = super().evaluate(lanes, [*roots, *self._probes], is_trial)
        if stores is None:
            return None
        if stores.lanes is not lanes:
            self.restart()
            return replace(stores, values=stores.values[: len(roots)])
        probes = iter(stores.values[len(roots) :])
        sources: dict[Node, tuple[int, Data]] = {}
        for read in self._reads:
            earlier = as_float(next(probes))
            age = self._age((read.index, _point([next(probes) for _ in self._moving])))
            if age is not None and read in earlier.shares:
                sources[read] = age, earlier.shares[read]
        site = _point([stores.site[d] for d in self._moving])
        values = list(stores.values[: len(roots)])
        newer = 0
        for index, value in enumerate(values):
            if isinstance(value, FloatValue):
                values[index] = self._push((index, site), value.settled, sources, newer)
                newer += 1
        if site is None:
            self.restart()
        del self._products[self._length :]
        return replace(stores, values=values)

    def _age(self, slot: Slot) -> int | None:
        """None if its products are not held. They will be from now on."""
        if slot[1] is None or slot not in self._history:
            return None
        age = self._history.index(slot)
        self._length = max(self._length, age + 1)
        return age if age < len(self._products) else None

    def _push(self, slot: Slot, value: FloatValue, sources: dict[Node, tuple[int, Data]], newer: int) -> FloatValue:
        """`newer` elements of this step have been pushed since the ages in `sources` were found."""
        zero = np.zeros(1)
        weights = [
            (age + newer, np.divide(value.shares[read], np.where(radius == 0, 1, radius), dtype=np.float64))
            for read, (age, radius) in sources.items()
            if read in value.shares
        ]
        fresh = summed([zero, value.radius, *[np.abs(s) for node, s in value.shares.items() if node not in sources]])
        assert fresh is not None
        row = [
            sum((weight * self._product(age, other) for age, weight in weights), zero)
            for other in range(len(self._products))
        ]
        square = sum((weight * row[age] for age, weight in weights), fresh * fresh)
        self._products.insert(0, [square, *row])
        self._history.appendleft(slot)
        self._variables += 1
        if value.total is None:
            return value
        radius = np.sqrt(np.abs(square) * self._variables).astype(value.total.dtype)
        return replace(value, radius=np.fmin(radius, value.total), shares={})

    def _product(self, a: int, b: int) -> Data:
        return self._products[min(a, b)][abs(a - b)]


def _point(indices: Sequence[Value]) -> Point | None:
    """None if they vary from lane to lane."""
    return tuple(each.data.item() for each in indices) if all(each.data.size == 1 for each in indices) else None
