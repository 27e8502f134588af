"""Resampling along one axis. Positions are exact integers, and weights come from a table, so no backend needs `sin`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import refhalide as hl
from refhalide.operators.terms import c, total, x, y

# Twice the product of two sides must fit an int32, with room for halos.
MAX_SIDE = 16_384

Distances = NDArray[np.float64]


def _catmull_rom(d: Distances) -> Distances:
    return np.where(d < 1, (1.5 * d - 2.5) * d * d + 1, ((2.5 - 0.5 * d) * d - 4) * d + 2)


def _lanczos3(d: Distances) -> Distances:
    # sin(pi * n) is not quite 0 in floating point.
    return np.where(d % 1 == 0, d == 0, np.sinc(d) * np.sinc(d / 3))


# For each filter, the taps on either side, and the weight at a distance.
_KERNELS: dict[str, tuple[int, Callable[[Distances], Distances]]] = {
    "bilinear": (1, lambda d: 1 - d),
    "catmull_rom": (2, _catmull_rom),
    "lanczos3": (3, _lanczos3),
}
FILTERS = ("nearest", *_KERNELS)


def resampled(f: hl.Func, axis: int, old: int, new: int, filter: str) -> Any:
    """Output `o` lies at (o + 0.5) * old / new - 0.5, which is ((2 * o + 1) * old - new) / (2 * new)."""
    old, new = old // math.gcd(old, new), new // math.gcd(old, new)
    o = (x, y)[axis]

    def at(position: Any) -> Any:
        return f[x, position, c] if axis else f[position, y, c]

    if filter == "nearest":
        return at((o * (2 * old) + old) / (2 * new))
    reach, kernel = _KERNELS[filter]
    taps = range(1 - reach, reach + 1)
    fractions = ((2 * np.arange(new) + 1) * old - new) % (2 * new) / (2 * new)
    weights = kernel(np.abs(np.subtract.outer(fractions, taps)))
    table = hl.Buffer(hl.Float(32), [len(taps), new])
    np.asarray(table)[...] = weights / weights.sum(axis=1, keepdims=True)
    # Or Halide would not copy it to the GPU.
    table.set_host_dirty()
    before = (o * (2 * old) + (old - new)) / (2 * new)
    return total(table[hl.i32(index), o % new] * at(before + tap) for index, tap in enumerate(taps))
