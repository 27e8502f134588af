"""Suspects a race from the addresses of a batch, which runs a concurrent loop as if it were serial."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refhalide.execute.batch.faults import Locator, NeedsStepping, Place
from refhalide.execute.batch.indices import materialized
from refhalide.execute.batch.pieces import Piece, Scattered
from refhalide.execute.evaluation import Values, as_index
from refhalide.ir.schedule import Role
from refhalide.lower.statements import For

# A log is checked when it first has this many accesses, and each time that they double.
_FIRST_CHECK = 1 << 22


@dataclass(frozen=True)
class _Accesses:
    """One load or the store of a piece, with an entry for each of its iterations."""

    sites: NDArray[np.int64]
    iterations: NDArray[np.int64]
    is_write: bool
    locator: Locator
    indices: Sequence[Any]
    piece: Piece | Scattered


class BatchRaceLog:
    """The accesses of one run of `loop` to the Funcs that it writes. Its iterations lie along `axis`."""

    def __init__(self, loop: For, axis: int) -> None:
        self.loop = loop
        # The number of the iteration at the start of the axis.
        self.start = 0
        self._axis = axis
        self._accesses: list[_Accesses] = []
        self._count = 0
        self._next_check = _FIRST_CHECK

    def note(
        self,
        locator: Locator,
        values: Values,
        piece: Piece | Scattered,
        shape: Sequence[int],
        accesses: Sequence[tuple[Sequence[Any], bool]],
    ) -> None:
        """`accesses` has each index into an array of that shape, and whether it is written."""
        indices = locator.indices(values)
        iterations = _spread(piece.position(self._axis), piece) + self.start
        # Runs of the loop for two steps of a reduction around it may be in one batch, and those cannot race.
        run: Any = 0
        for axis, (outer, _) in enumerate(locator.loops[: self._axis]):
            if outer.loop.role is Role.ORDERED_REDUCTION and np.ndim(indices[axis]):
                run = run * indices[axis].shape[axis] + materialized(piece.position(axis))
        for index, is_write in accesses:
            site = run
            for each, size in reversed(list(zip(index, shape, strict=True))):
                site = site * size + as_index(materialized(each))
            self._accesses.append(_Accesses(_spread(site, piece), iterations, is_write, locator, indices, piece))
            self._count += math.prod(piece.shape)
        if self._count > self._next_check:
            self._next_check = 2 * self._count
            self.check()

    def check(self) -> None:
        """Raises NeedsStepping if one iteration writes a site that another touches."""
        if not self._accesses:
            return
        sites = np.concatenate([each.sites for each in self._accesses])
        order = np.argsort(sites, kind="stable")
        starts = np.flatnonzero(np.diff(sites[order], prepend=-1))
        iterations = np.concatenate([each.iterations for each in self._accesses])[order]
        is_write = np.concatenate([np.full(each.sites.size, each.is_write) for each in self._accesses])[order]
        is_shared = np.minimum.reduceat(iterations, starts) != np.maximum.reduceat(iterations, starts)
        suspects = np.flatnonzero(is_shared & np.logical_or.reduceat(is_write, starts))
        if suspects.size:
            group = np.arange(starts[suspects[0]], np.append(starts, sites.size)[suspects[0] + 1])
            writer = group[np.argmax(is_write[group])]
            rival = group[np.argmax(iterations[group] != iterations[writer])]
            raise NeedsStepping([self._place(int(order[each])) for each in (writer, rival)], self.loop)

    def _place(self, number: int) -> Place:
        for each in self._accesses:
            if number < each.sites.size:
                return each.locator.place(each.indices, each.piece, number)
            number -= each.sites.size
        raise AssertionError("there is no such access")


def _spread(value: Any, piece: Piece | Scattered) -> NDArray[np.int64]:
    return np.broadcast_to(materialized(value), piece.shape).ravel()
