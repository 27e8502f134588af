"""Where two arrays differ."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.tolerance import Tolerance, tolerances
from refhalide.ir.errors import show_point, show_region
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Array, Request
from refhalide.ir.types import ScalarType

POINTS_SHOWN = 5


@dataclass(frozen=True)
class Element:
    """One array to compare: an output, or an element of its Tuple."""

    name: str
    func: FuncSymbol
    index: int
    type: ScalarType
    tolerance: Tolerance | None

    @property
    def ulps(self) -> int:
        return self.tolerance.ulps if self.tolerance else 0

    def of(self, request: Request) -> Array:
        return request.outputs[self.func][self.index]


def elements(request: Request) -> Iterator[Element]:
    program = request.program
    allowed = tolerances(program)
    for func in request.outputs:
        types = program.functions[func].types
        for index, type_ in enumerate(types):
            name = program.names[func] + (f".{index}" if len(types) > 1 else "")
            yield Element(name, func, index, type_, allowed.get((func, index)))


def differing(expected: NDArray[Any], actual: NDArray[Any], type_: ScalarType, ulps: int = 0) -> NDArray[np.bool_]:
    """A mask of the values that disagree.

    Every NaN agrees with every other, since Halide defines neither its sign nor its payload. An infinity agrees only
    with itself. 0.0 and -0.0 disagree unless there is a tolerance.
    """
    if not type_.is_float:
        return np.asarray(expected != actual)
    agree = (expected == actual) & (np.signbit(expected) == np.signbit(actual))
    agree |= np.isnan(expected) & np.isnan(actual)
    if ulps:
        # bfloat16 is held in the upper half of a float32, so one of its steps is many of the array's.
        limit = ulps << 8 * expected.itemsize - type_.bits
        agree |= np.isfinite(expected) & np.isfinite(actual) & (_steps_apart(expected, actual) <= limit)
    return np.asarray(~agree)


def _steps_apart(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """Read as integers, the magnitudes of floats count the floats between them and zero."""
    m, n = (np.abs(each).view(f"u{each.itemsize}") for each in (a, b))
    return np.asarray(np.where(np.signbit(a) == np.signbit(b), np.maximum(m, n) - np.minimum(m, n), m + n))


def describe_mismatch(name: str, expected: Array, actual: Array, wrong: NDArray[np.bool_]) -> str:
    """The count, the bounding box and the first points in scanline order."""
    count = np.count_nonzero(wrong)
    axes = range(wrong.ndim)
    hit = [np.flatnonzero(wrong.any(axis=tuple(other for other in axes if other != axis))) for axis in axes]
    box = show_region(
        [low + int(found[0]) for low, found in zip(expected.mins, hit, strict=True)],
        [int(found[-1] - found[0]) + 1 for found in hit],
    )
    lines = [f"{name} differs at {count:,} of {wrong.size:,} points" + (f", within {box}:" if wrong.ndim else ":")]
    for position in np.flatnonzero(wrong.T)[:POINTS_SHOWN]:
        offsets = np.unravel_index(position, wrong.shape, order="F")
        point = [low + int(offset) for low, offset in zip(expected.mins, offsets, strict=True)]
        lines.append(f"  {show_point(name, point)}: expected {expected.data[offsets]!s}, got {actual.data[offsets]!s}")
    if count > POINTS_SHOWN:
        lines.append(f"  and {count - POINTS_SHOWN:,} more")
    return "\n".join(lines)
