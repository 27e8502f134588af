"""The steps of an update, numbered in order, as lanes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from oracle.arrays.regions import Box, point_in
from oracle.arrays.values import Lanes, Value

# Large enough to hide Python's cost for each node, and small enough that a few arrays stay in the cache.
BLOCK = 1 << 16


def domain_of(ranges: Sequence[range]) -> Box:
    return Box(tuple(each.start for each in ranges), tuple(len(each) for each in ranges))


@dataclass(frozen=True)
class Steps:
    """Each step runs in every lane of `pure`."""

    domain: Box
    pure: Lanes

    @property
    def width(self) -> int:
        return self.pure.size

    def lanes(self, start: int, stop: int) -> Lanes:
        """Two axes of steps come before the pure ones. Whole rows keep their shape, so that reads are views."""
        if stop == start + 1:
            reduction = [Value(np.array([each], np.int32)) for each in point_in(self.domain, start)]
            return Lanes([*self.pure.variables, *reduction], self.pure.shape)
        row, ones = self.domain.extents[0], (1,) * len(self.pure.shape)
        if start % row == 0 and stop % row == 0:
            shape = ((stop - start) // row, row)
            outer = self.domain.coordinates(np.arange(start, stop, row).reshape(-1, 1, *ones))[1:]
            reduction = [self.domain.coordinates(np.arange(row).reshape(-1, *ones))[0], *outer]
        else:
            shape = (1, stop - start)
            reduction = self.domain.coordinates(np.arange(start, stop).reshape(-1, *ones))
        reduction = [Value(r.data.reshape(-1)[:1]) if r.measured[0] == r.measured[1] else r for r in reduction]
        return Lanes([*self.pure.variables, *reduction], shape + self.pure.shape)

    def batches(self, start: int, stop: int, most_lanes: int) -> Iterator[tuple[int, int]]:
        """Consecutive ranges of steps, in whole rows where they can be."""
        size = max(1, most_lanes // self.width)
        row = self.domain.extents[0] if self.domain.extents else 1
        while start < stop:
            end = min(stop, start + size)
            if end < stop and end - end % row > start:
                end = start - start % row + row if start % row else end - end % row
            yield start, end
            start = end
