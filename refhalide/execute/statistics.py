"""What a replay counted."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from refhalide.ir.program import Function

# Mins and extents.
Region = tuple[tuple[int, ...], tuple[int, ...]]


@dataclass
class FuncStats:
    """`allocation` is the extents of the largest one, after folding. `computed` and `allocated` are the largest
    single regions, before folding. `needed` is the number of points in the box that the whole pipeline requires."""

    stores: int = 0
    loads: int = 0
    prefetched: int = 0
    allocation: tuple[int, ...] | None = None
    peak_bytes: int = 0
    computed: Region | None = None
    allocated: Region | None = None
    folds: dict[str, int] = field(default_factory=dict)
    needed: int = 0


@dataclass
class Replay:
    """`inputs` counts loads. `notes` explain the sliding and folding, and `caveats` belong in any verdict."""

    funcs: dict[str, FuncStats]
    inputs: dict[str, int]
    notes: dict[str, Sequence[str]]
    caveats: Sequence[str]
    engine: str
    _outline: Callable[[], str] = field(repr=False)

    @cached_property
    def outline(self) -> str:
        """The loop nest as text, with this run's sizes filled in."""
        return self._outline()


def _largest_region(mins: Sequence[Any], extents: Sequence[Any], active: Any) -> Region | None:
    """Of several iterations at once, the region of the first active one with the most points."""
    if active is True and not any(each.__class__ is np.ndarray for each in (*mins, *extents)):
        return tuple(mins), tuple([max(0, extent) for extent in extents])
    sizes = [np.maximum(0, extent) for extent in extents]
    points = np.where(active, math.prod(sizes), -1)
    if points.max() < 0:
        return None
    best = np.unravel_index(points.argmax(), points.shape)

    def there(value: Any) -> int:
        where = best or (0,) * np.ndim(value)
        return int(value[tuple(np.minimum(where, np.subtract(value.shape, 1)))] if np.ndim(value) else value)

    return tuple(map(there, mins)), tuple(map(there, sizes))


def larger(region: Region | None, mins: Sequence[Any], extents: Sequence[Any], active: Any = True) -> Region | None:
    """Whichever has more points: `region`, or the largest among the active iterations."""
    found = _largest_region(mins, extents, active)
    return region if found is None or (region and math.prod(region[1]) >= math.prod(found[1])) else found


def note_allocation(
    stats: FuncStats,
    function: Function,
    mins: Sequence[Any],
    extents: Sequence[Any],
    sizes: Sequence[Any],
    copies: int,
    active: Any = True,
) -> None:
    """`copies` counts the lanes and ring buffers that hold one each at the same time."""
    stats.allocated = larger(stats.allocated, mins, extents, active)
    if found := _largest_region((), sizes, active):
        _, largest = found
        points = math.prod(largest)
        if stats.allocation is None or points > math.prod(stats.allocation):
            stats.allocation = largest
        stats.peak_bytes = max(stats.peak_bytes, points * copies * sum(type_.bytes for type_ in function.types))
