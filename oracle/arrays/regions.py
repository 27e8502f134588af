"""Sets of points: a box where they are dense, and a sorted list where they are not."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oracle.algorithm import Point
from oracle.arrays.values import Data, Lanes, Mask, Shape, Value

# A point of a list costs about as much as this many of a box.
_LIST_COST = 16
_ALWAYS_DENSE = 1 << 10
_MOST_WASTED = 1 << 25

# Where some lanes go in a region's arrays, and those lanes.
Block = tuple[tuple[slice, ...], Lanes]


@dataclass(frozen=True)
class Box:
    mins: tuple[int, ...]
    extents: tuple[int, ...]

    @cached_property
    def size(self) -> int:
        return math.prod(self.extents)

    @property
    def shape(self) -> Shape:
        return self.extents[::-1] or (1,)

    @property
    def hull(self) -> "Box":
        return self

    def holds(self, indices: Sequence[Value]) -> bool:
        return all(index.is_within(low, low + n - 1) for index, low, n in self._beside(indices))

    def inside(self, indices: Sequence[Value]) -> Mask:
        mask = np.ones(1, bool)
        for index, low, extent in self._beside(indices):
            mask = mask & (index.data >= low) & (index.data < low + extent)
        return mask

    def clipped(self, indices: Sequence[Value]) -> list[Value]:
        return [Value(np.clip(index.data, low, low + n - 1)) for index, low, n in self._beside(indices)]

    def locate(self, indices: Sequence[Value]) -> Data | None:
        """The flat position of each point, or None if one is outside."""
        if not self.holds(indices):
            return None
        kind: Any = np.intp if self.size < 1 << 62 else object
        terms, stride = [np.zeros(1, kind)], 1
        for index, low, extent in self._beside(indices):
            offset = np.subtract(index.data, low, dtype=kind)
            terms.append(offset if stride == 1 else np.multiply(offset, stride, out=offset))
            stride *= extent
        smallest, *others = sorted(terms[1:] or terms, key=np.size)
        return sum(others, smallest)

    def coordinates(self, positions: Data) -> list[Value]:
        found = []
        for low, extent in zip(self.mins, self.extents, strict=True):
            rest = positions // extent
            found.append(Value((positions - rest * extent + low).astype(np.int32), span=(low, low + extent - 1)))
            positions = rest
        return found

    def blocks(self, limit: int) -> Iterator[Block]:
        """Boxes of at most `limit` points, in scanline order."""
        cuts = []
        for extent in self.extents:
            cuts.append([slice(start, min(extent, start + limit)) for start in range(0, extent, limit)])
            limit = max(1, limit // extent)
        for key in itertools.product(*reversed(cuts)):
            axes = [
                np.arange(low + cut.start, low + cut.stop, dtype=np.int32).reshape(-1, *[1] * dimension)
                for dimension, (low, cut) in enumerate(zip(self.mins, reversed(key), strict=True))
            ]
            yield key, Lanes(list(map(Value, axes)), tuple(cut.stop - cut.start for cut in key) or (1,))

    def projected(self, dimensions: Sequence[int]) -> "Box":
        return Box(tuple(self.mins[d] for d in dimensions), tuple(self.extents[d] for d in dimensions))

    def halves(self, dimension: int) -> "list[Box]":
        low, extent = self.mins[dimension], self.extents[dimension]
        return [
            Box(_replaced(self.mins, dimension, start), _replaced(self.extents, dimension, length))
            for start, length in [(low, extent // 2), (low + extent // 2, extent - extent // 2)]
        ]

    def _beside(self, indices: Sequence[Value]) -> Iterator[tuple[Value, int, int]]:
        return zip(indices, self.mins, self.extents, strict=True)


@dataclass(frozen=True, eq=False)
class Points:
    """`positions` are flat positions in `hull`, sorted and distinct."""

    hull: Box
    positions: Data

    @property
    def size(self) -> int:
        return self.positions.size

    @property
    def shape(self) -> Shape:
        return self.positions.shape

    def locate(self, indices: Sequence[Value]) -> Data | None:
        wanted = self.hull.locate(indices)
        if wanted is None:
            return None
        found = np.minimum(np.searchsorted(self.positions, wanted), self.size - 1)
        return found if (self.positions[found] == wanted).all() else None

    def blocks(self, limit: int) -> Iterator[Block]:
        for start in range(0, self.size, limit):
            some = self.positions[start : start + limit]
            yield (slice(start, start + limit),), Lanes(self.hull.coordinates(some), some.shape)

    def projected(self, dimensions: Sequence[int]) -> "Region":
        whole = lanes_of(self).variables
        return _listed(self.hull.projected(dimensions), [[whole[d] for d in dimensions]])


Region = Box | Points


def lanes_of(region: Region) -> Lanes:
    [(_, lanes)] = region.blocks(region.size)
    return lanes


def point_in(region: Region, position: int) -> Point:
    if isinstance(region, Points):
        return point_in(region.hull, int(region.positions[position]))
    point = []
    for low, extent in zip(region.mins, region.extents, strict=True):
        position, offset = divmod(position, extent)
        point.append(low + offset)
    return tuple(point)


def covers(region: Region, other: Region) -> bool:
    if isinstance(region, Box):
        return _hull([region, other.hull]) == region
    return other.size <= region.size and region.locate(lanes_of(other).variables) is not None


def region_around(indices: Sequence[Value], need: int) -> Region:
    """A region with all of these points. `need` is about how many points are asked for in all."""
    spans = [index.measured for index in indices]
    hull = Box(tuple(low for low, _ in spans), tuple(high - low + 1 for low, high in spans))
    return hull if _is_dense(hull, need) else _listed(hull, [indices])


def union(regions: Sequence[Region], need: int) -> Region:
    hull = _hull([region.hull for region in regions])
    if _is_dense(hull, need) or hull in regions:
        return hull
    return _listed(hull, [lanes_of(region).variables for region in dict.fromkeys(regions)])


def _replaced(values: tuple[int, ...], position: int, value: int) -> tuple[int, ...]:
    return (*values[:position], value, *values[position + 1 :])


def _is_dense(hull: Box, need: int) -> bool:
    return hull.size <= _ALWAYS_DENSE + min(_LIST_COST * need, need + _MOST_WASTED)


def _hull(boxes: Sequence[Box]) -> Box:
    dimensions = range(len(boxes[0].mins))
    mins = tuple(min(box.mins[d] for box in boxes) for d in dimensions)
    return Box(mins, tuple(max(box.mins[d] + box.extents[d] for box in boxes) - mins[d] for d in dimensions))


def _listed(hull: Box, groups: Sequence[Sequence[Value]]) -> Region:
    positions = np.unique(np.concatenate([hull.locate(indices) for indices in groups], axis=None))
    return hull if positions.size == hull.size else Points(hull, positions)
