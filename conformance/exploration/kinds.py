"""The kinds of data on which wrong code tends to show."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.exploration.ranges import Range
from oracle.arrays.floats import rounded
from refhalide.ir.types import Scalar, ScalarType

Values = NDArray[Any]
_MOST_DRAWN = 1 << 14
_LONGEST_RUN = 24
# A band of a mixture is wider than most stencils, and narrow enough that a part of the image has every kind.
_BAND = 32


@dataclass(frozen=True)
class Canvas:
    """One buffer to be filled, x first. `first` is its first data, and `aims` are what the pipeline tests for."""

    type: ScalarType
    first: Values
    range: Range
    aims: Sequence[Scalar]
    random: np.random.Generator

    def pool(self, values: Sequence[Scalar] | Values) -> Values:
        """Those that are in range, or else its ends."""
        low, high = self.range
        if self.type.is_float:
            numbers = np.asarray(values, np.float64)
            numbers = numbers[(low <= numbers) & (numbers <= high)]
            return rounded(self.type, numbers if numbers.size else np.array(self.range, np.float64)) + 0
        return np.array([int(each) for each in values if low <= each <= high] or self.range, self.type.dtype)

    def drawn(self, values: Sequence[Scalar] | Values, shape: Sequence[int] | None = None) -> Values:
        pool = self.pool(values)
        shape = self.first.shape if shape is None else shape
        return np.asarray(pool[self.random.integers(pool.size, size=shape[::-1], dtype=np.uint16)].T)


@dataclass(frozen=True)
class Kind:
    """One that `is_bold` is first tried on the whole range, even if that leaves other kinds undefined."""

    name: str
    fill: Callable[[Canvas], Values]
    is_bold: bool = False


def _extremes(canvas: Canvas) -> Values:
    low, high = canvas.range
    if canvas.type.is_float:
        edges: list[Scalar] = [0, 1, -1, 0.5, -0.5, 255, 255.5, 256, 65535.5, 2**24, 2**31, -(2**31)]
        return canvas.drawn([*[low, high] * 3, *edges])
    # Where a narrower type would wrap.
    edges = [sign * 2**bits + step for bits in (7, 8, 15, 16, 31, 32) for sign in (1, -1) for step in (-1, 0)]
    inside = [each for each in edges if low <= each <= high]
    ends = [low, low, low + 1, high - 1, high, high, -1, 0, 1]
    return canvas.drawn([*ends * (1 + len(inside) // 5), *inside])


def _spread(canvas: Canvas, count: int) -> list[Scalar]:
    """A half is spread evenly over the range, and a half evenly over its magnitudes."""
    low, high = canvas.range
    shares = canvas.random.random((3, count))
    least = -8 if canvas.type.is_float else 0
    magnitudes = 2 ** (least + shares[1] * (math.log2(max(high, -low, 1)) - least))
    signed = np.where((shares[2] < 0.5) & (low < 0), -magnitudes, magnitudes)
    numbers: list[Scalar] = [*(low + shares[0] * (high - low)).tolist(), *signed.tolist()]
    if canvas.type.is_float:
        return numbers
    # A double holds 53 bits, so the lowest are drawn apart.
    noise = canvas.random.integers(1 << 11, size=2 * count).tolist()
    return [round(each) ^ (bits if abs(each) > 2**53 else 0) for each, bits in zip(numbers, noise, strict=True)]


def _large(canvas: Canvas) -> Values:
    return canvas.drawn(_spread(canvas, min(_MOST_DRAWN, canvas.first.size + 8) // 2))


def _small(canvas: Canvas) -> Values:
    if not canvas.type.is_float:
        return canvas.drawn([*range(-4, 9), *range(5)])
    # Quarters are the ties of rounding.
    tiny = [sign * 2.0**-bits for bits in (6, 10, 13) for sign in (1, -1)]
    return canvas.drawn([*(quarter / 4 for quarter in range(-16, 17)), *tiny])


def _flat(canvas: Canvas) -> Values:
    runs = []
    for extent in canvas.first.shape:
        length = canvas.random.integers(2, max(3, min(_LONGEST_RUN, extent)))
        runs.append(np.cumsum(canvas.random.random(extent) < 1 / length))
    patches = canvas.drawn([*canvas.range * 4, 0, 1, *_spread(canvas, 2)], [each.max(initial=0) + 1 for each in runs])
    return np.asarray(patches[np.ix_(*runs)])


def _at_end(end: int) -> Callable[[Canvas], Values]:
    return lambda canvas: canvas.drawn([canvas.range[end]])


def _constants(canvas: Canvas) -> Values:
    return canvas.drawn(canvas.aims) if canvas.aims else _small(canvas)


EXTREMES = Kind("the extremes and their neighbours", _extremes, is_bold=True)
CONSTANTS = Kind("the constants that the pipeline compares with", _constants, is_bold=True)
KINDS = (
    EXTREMES,
    Kind("negative and large values", _large),
    Kind("small values", _small),
    CONSTANTS,
    Kind("flat runs", _flat),
    Kind("the highest value everywhere", _at_end(1)),
    Kind("the lowest value everywhere", _at_end(0), is_bold=True),
)


def _mixed(canvas: Canvas) -> Values:
    """Bands across the last long dimension. In a buffer too small for bands, each point has a kind of its own."""
    shape = canvas.first.shape
    if max(shape, default=0) < len(KINDS):
        which = canvas.random.integers(len(KINDS), size=shape)
        return np.asarray(np.choose(which, [kind.fill(canvas) for kind in KINDS]))
    axis = max(range(len(shape)), key=lambda each: (min(shape[each], _BAND * len(KINDS)), each))
    bands = np.arange(shape[axis]) // min(_BAND, shape[axis] // len(KINDS)) % len(KINDS)
    mixed = np.empty_like(canvas.first)
    for number, kind in enumerate(KINDS):
        where = (*[slice(None)] * axis, bands == number)
        mixed[where] = kind.fill(replace(canvas, first=canvas.first[where]))
    return mixed


MIXED = Kind("a mixture of extremes, large and small values, constants and flat runs", _mixed)


def _among_the_first(canvas: Canvas) -> Values:
    is_kept = canvas.random.random(canvas.first.shape) < 0.5 if canvas.aims else True
    return np.where(is_kept, canvas.first, canvas.drawn(canvas.aims))


def _only_aims(canvas: Canvas) -> Values:
    return canvas.drawn(canvas.aims) if canvas.aims else canvas.first


def _one_aim(canvas: Canvas) -> Values:
    return canvas.drawn(canvas.drawn(canvas.aims, [1]).tolist()) if canvas.aims else canvas.first


# For a branch that is still open, from the most varied data to the least.
AIMED = (_among_the_first, _only_aims, _one_aim)
