"""Where two arrays differ."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.settings import Settings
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
    settings: Settings

    @property
    def ulps(self) -> int:
        if self.settings.ulp is not None:
            return self.settings.ulp * self.type.is_float
        return self.tolerance.ulps if self.tolerance else 0

    @property
    def leeway(self) -> str:
        """A sentence on what may differ and still agree, without its full stop. It is empty if nothing may."""
        limits = [f"{self.ulps} ULP"] * bool(self.ulps) + [f"{self.settings.atol:g}"] * bool(self.settings.atol)
        if not limits:
            return "0.0 and -0.0 count as equal under fast math" * (self.settings.fast_math and self.type.is_float)
        sentence = f"A tolerance of {' or '.join(limits)} is in force"
        if self.tolerance and self.settings.ulp is None:
            return f"{sentence}, since {self.name} depends on {', '.join(sorted(self.tolerance.causes))}"
        return f"{sentence} for {self.name}"

    def differences(self, expected: Array, actual: Array) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Masks of the values that are not the same, and of those that are beyond the tolerance."""
        a, b, atol = expected.data, actual.data, self.settings.atol
        inexact = differing(a, b, self.type)
        if not self.leeway or not inexact.any():
            return inexact, inexact
        return inexact, differing(a, b, self.type, self.ulps) & ~(distance(a, b) <= atol)

    def of(self, request: Request) -> Array:
        return request.outputs[self.func][self.index]


def elements(request: Request, settings: Settings) -> Iterator[Element]:
    program = request.program
    allowed = tolerances(program)
    for func in request.outputs:
        types = program.functions[func].types
        for index, type_ in enumerate(types):
            name = program.names[func] + (f".{index}" if len(types) > 1 else "")
            yield Element(name, func, index, type_, allowed.get((func, index)), settings)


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
        agree |= np.isfinite(expected) & np.isfinite(actual) & (steps_apart(expected, actual) <= limit)
    return np.asarray(~agree)


def distance(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """The absolute differences, which neither wrap nor lose an integer's low bits. They are NaN beside a NaN."""
    if a.dtype.kind == "f":
        with np.errstate(all="ignore"):
            return np.asarray(np.abs(a.astype(np.float64) - b))
    return np.asarray(np.subtract(np.maximum(a, b), np.minimum(a, b), dtype=np.uint64, casting="unsafe"))


def steps_apart(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """Read as integers, the magnitudes of floats count the floats between them and zero."""
    m, n = (np.abs(each).view(f"u{each.itemsize}") for each in (a, b))
    return np.asarray(np.where(np.signbit(a) == np.signbit(b), np.maximum(m, n) - np.minimum(m, n), m + n))


def describe_mismatch(element: Element, expected: Array, actual: Array, wrong: NDArray[np.bool_]) -> str:
    """The count, the bounding box and the first points in scanline order."""
    name, count = element.name, np.count_nonzero(wrong)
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
    a, b = expected.data[wrong], actual.data[wrong]
    finite = np.isfinite(a) & np.isfinite(b)
    if finite.any() and (count > POINTS_SHOWN or element.type.is_float):
        a, b, unused_bits = a[finite], b[finite], 8 * a.itemsize - element.type.bits
        steps = f", or {int(steps_apart(a, b).max()) >> unused_bits:,} ULP" if element.type.is_float else ""
        lines.append(f"The largest difference is {distance(a, b).max().item():{'.3g' if steps else ','}}{steps}.")
    return "\n".join(lines)
