"""Allocations, with a shadow that says which values can be trusted."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refhalide.ir.program import Function
from refhalide.lower.banks import BankMap, function_banks
from refhalide.support.errors import HalideError, show_region
from refhalide.support.limits import MAX_ELEMENTS, memory_limit, past_memory_limit

# A shadow holds CLEAN, UNWRITTEN, or the positive number of the poison that was stored there.
CLEAN, UNWRITTEN = 0, -1
# Fresh memory is not zero, so that a read too early gives a wrong answer and not a lucky one.
_FILL = 0x55


def fresh_arrays(function: Function, sizes: Sequence[int], copies: Sequence[int]) -> list[NDArray[Any]]:
    """An array for each element of the Func, laid out in its storage order, with `copies` as outer axes."""
    order = [function.args.index(dim.var) for dim in function.schedule.storage]
    order += range(len(sizes), len(sizes) + len(copies))
    shape = [[*sizes, *copies][d] for d in order]
    axes = [order.index(d) for d in range(len(order))]
    return [np.full(shape, _FILL, type_.dtype, order="F").transpose(axes) for type_ in function.types]


class Budget:
    """Refuses an allocation that would take the live ones past the memory limit."""

    def __init__(self) -> None:
        self._live = 0
        self._limit = memory_limit()

    @contextmanager
    def holding(self, function: Function, sizes: Sequence[int], copies: int) -> Iterator[None]:
        """Counts an allocation as live while the block runs."""
        size = math.prod(sizes) * copies * sum(type_.dtype.itemsize for type_ in function.types)
        if math.prod(sizes) > MAX_ELEMENTS or self._live + size > self._limit:
            what = f"An allocation of {' x '.join(map(str, sizes))} for {function.symbol.label}"
            raise HalideError(past_memory_limit(what, self._live + size), function.symbol.source)
        self._live += size
        try:
            yield
        finally:
            self._live -= size


class Memory:
    """One array for each element of a Tuple, x first. In a vector loop, each lane has its own along a last axis.

    A folded dimension is indexed modulo its fold, and `tags` remembers which coordinate each slot holds.
    """

    def __init__(self, arrays: Sequence[NDArray[Any]], mins: Sequence[Any], shadow: int | None) -> None:
        self.arrays = arrays
        self.shadows = [] if shadow is None else [np.full(array.shape, shadow, np.int32) for array in arrays]
        self.mins = mins
        self.extents = list(arrays[0].shape[: len(mins)])
        self.folds: Mapping[int, int] = {}
        self.tags: dict[int, NDArray[np.int64]] = {}
        self.has_lanes = False
        self.holds: Sequence[tuple[int, int]] | None = None
        # As the program sees it, whether or not it is divided into banks.
        self.shape: tuple[int, ...] = arrays[0].shape
        self._places: NDArray[np.int64] | None = None
        self._undivided = arrays

    @staticmethod
    def allocate(
        function: Function,
        mins: Sequence[Any],
        extents: Sequence[int],
        sizes: Sequence[int],
        folds: Mapping[int, int],
        lanes: int,
    ) -> "Memory":
        """`extents` may be accessed, and `sizes` is the room that each dimension gets."""
        arrays = fresh_arrays(function, sizes, [lanes] if lanes else [])
        memory = Memory(arrays, mins, UNWRITTEN)
        memory.extents = list(extents)
        memory.folds = folds
        memory.has_lanes = bool(lanes)
        memory.tags = {d: np.zeros(arrays[0].shape, np.int64) for d in folds}
        memory.divide(function_banks(function, sizes))
        return memory

    def divide(self, banks: BankMap | None) -> None:
        """From now on each array is its banks end to end, and a point is found by its bank and its address there."""
        if banks is None:
            return
        self._places = places = banks.bank * banks.depth + banks.address

        def divided(array: NDArray[Any]) -> NDArray[Any]:
            made = np.zeros((banks.count * banks.depth, *array.shape[len(self.mins) :]), array.dtype)
            made[places] = array
            return made

        self.arrays = [divided(array) for array in self.arrays]
        self.shadows = [divided(shadow) for shadow in self.shadows]
        self.tags = {d: divided(tags) for d, tags in self.tags.items()}

    def reunite(self) -> None:
        """Puts the values back in the arrays that it was made from."""
        if self._places is not None:
            for whole, array in zip(self._undivided, self.arrays, strict=True):
                whole[...] = array[self._places]
            self.shadows = [np.asarray(shadow[self._places]) for shadow in self.shadows]
            self.arrays = self._undivided
            self._places = None

    def poison(self, site: Sequence[int | None], lane: int, code: int) -> None:
        """Poisons every point that has these coordinates. None stands for any."""
        index, _ = self._offsets([at or 0 for at in site], lane)
        window = tuple(slice(None) if at is None else offset for at, offset in zip(site, index, strict=True))
        for shadow in self.shadows:
            shadow[self._placed(window, lane)] = code

    def remember(self, bounds: Sequence[tuple[int, int]]) -> None:
        """Notes that a memoized Func need not compute this region again, unless some of it is poison."""
        if self.has_lanes:
            return
        sides = zip(bounds, self.mins, strict=True)
        window = tuple([slice(low - first, low - first + extent) for (low, extent), first in sides])
        self.holds = None if any(shadow[self._placed(window, 0)].any() for shadow in self.shadows) else bounds

    def locate(self, point: Sequence[Any], lane: Any) -> tuple[tuple[Any, ...], Any]:
        """The index of a point, or of a vector of points, and whether each is inside. One outside gets index zero."""
        index, inside = self._offsets(point, lane)
        if self._places is None and not self.has_lanes:
            return tuple(index), inside
        return self._placed(tuple(index), lane), inside

    def _placed(self, index: tuple[Any, ...], lane: Any) -> tuple[Any, ...]:
        index = index if self._places is None else (self._places[index],)
        return (*index, lane) if self.has_lanes else index

    def _offsets(self, point: Sequence[Any], lane: Any) -> tuple[list[Any], Any]:
        index = []
        inside = True
        for d, coordinate in enumerate(point):
            low = self.mins[d]
            offset = coordinate - (low[lane] if low.__class__ is np.ndarray else low)
            fits = (offset >= 0) & (offset < self.extents[d])
            inside = inside & fits
            index.append(coordinate % self.folds[d] if d in self.folds else offset * fits)
        return index, inside

    @property
    def region(self) -> str:
        """The region that may be accessed, as text."""
        return show_region([int(np.min(low)) for low in self.mins], self.extents)
