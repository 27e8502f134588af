"""An output held to its expected values, and the words for a mismatch."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from conformance.support.differences import POINTS_SHOWN, differing, distance, steps_apart
from conformance.support.settings import Settings
from conformance.verdict.tolerance import Tolerance, tolerances
from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Array, Request
from refhalide.ir.types import ScalarType
from refhalide.support.errors import show_point, show_region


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
