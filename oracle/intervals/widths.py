"""Which intervals are too wide to mean anything, and in which Func that began."""

from collections.abc import Sequence

import numpy as np

from oracle.arrays.tables import Table
from oracle.arrays.values import Data, Mask, Planes
from oracle.intervals.values import bounds_in
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Request

# An interval means nothing if it is wider than this share of its value, and of the Func's typical value.
_WIDEST = 0.1
# An output that is this much smaller than the inputs is all cancellation, so it cannot be its own yardstick.
_RESIDUE, _RESIDUE_YARDSTICK = 2.0**-20, 2.0**-13
# A stencil spreads one undecided point over many, so a producer with far fewer may still be the cause.
_SPREAD = 100
_SAMPLE = 4096


def width_of(planes: Planes) -> Data | None:
    """It is not finite where any value is allowed."""
    if "radius" in planes:
        return 2 * planes["radius"]
    return planes["below"] + planes["above"] if "below" in planes else None


def _typical(data: Data) -> float:
    """The 90th percentile of the magnitudes that are not zero."""
    sample = np.abs(data.flat[:: (data.size // _SAMPLE) | 1].astype(np.float64))
    sample = np.sort(sample[np.isfinite(sample) & (sample != 0)])
    return float(sample[sample.size * 9 // 10]) if sample.size else 0


class Widths:
    def __init__(self, request: Request) -> None:
        self._inputs = max([_typical(each.data) for each in request.inputs.values()], default=1)
        self._shares: dict[FuncSymbol, float] = {}
        self._producers: dict[FuncSymbol, Sequence[FuncSymbol]] = {}

    def undecided(self, planes: Planes) -> Mask | None:
        """None if no point is."""
        bounds = bounds_in(planes).values()
        if not bounds:
            return None
        typical = _typical(planes["data"])
        if "radius" in planes and typical < _RESIDUE * self._inputs:
            typical = _RESIDUE_YARDSTICK * self._inputs
        if all(2 * float(each.max()) <= _WIDEST * typical for each in bounds):
            return None
        width = width_of(planes)
        assert width is not None
        yardstick = np.fmax(np.abs(planes["data"].astype(width.dtype)), typical)
        return np.asarray(~(width <= _WIDEST * yardstick) | (width == np.inf))

    def note(self, func: FuncSymbol, table: Table, producers: Sequence[FuncSymbol]) -> None:
        counts = [np.count_nonzero(mask) for planes in table.elements if (mask := self.undecided(planes)) is not None]
        self._shares[func] = max(self._shares.get(func, 0), max(counts, default=0) / table.region.size)
        self._producers[func] = producers

    def origin(self, func: FuncSymbol) -> FuncSymbol:
        """Follows the undecided points of a Func back through its producers."""
        while True:
            worst = max(self._producers[func], key=lambda each: self._shares.get(each, 0), default=None)
            if worst is None or not self._shares.get(worst, 0) * _SPREAD > self._shares[func]:
                return func
            func = worst
