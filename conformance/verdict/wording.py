"""The sentences of a comparison."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.support.differences import POINTS_SHOWN, distance, steps_apart
from conformance.support.settings import Settings
from oracle.intervals.outputs import Intervals
from refhalide.ir.program import Array, Element
from refhalide.support.errors import show_point, show_region
from refhalide.support.wording import counted

_SAMPLE = 1 << 16


def mismatch(
    element: Element, expected: Array, actual: Array, wrong: NDArray[np.bool_], allowed: Intervals | None
) -> list[str]:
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
        right, got = expected.data[offsets], actual.data[offsets]
        line = f"  {show_point(name, point)}: expected {right!s}, got {got!s}"
        if allowed:
            low, high = (end.astype(right.dtype) for end in allowed.ends(offsets))
            line += f", which is outside [{low!s}, {high!s}] and off by {_amount(distance(right, got))}"
        lines.append(line)
    if count > POINTS_SHOWN:
        lines.append(f"  and {count - POINTS_SHOWN:,} more")
    a, b = expected.data[wrong], actual.data[wrong]
    finite = np.isfinite(a) & np.isfinite(b)
    if finite.any() and (count > POINTS_SHOWN or element.type.is_float):
        a, b = a[finite], b[finite]
        steps = ""
        if element.type.is_float and not allowed:
            unused_bits = 8 * a.itemsize - element.type.bits
            steps = f", or {int(steps_apart(a, b).max()) >> unused_bits:,} ULP"
        lines.append(f"The largest difference is {_amount(distance(a, b).max())}{steps}.")
    return lines


def _amount(number: Any) -> str:
    return f"{number.item():{'.3g' if number.dtype.kind == 'f' else ','}}"


def tolerance(element: Element, settings: Settings, needed: int) -> list[str]:
    limits = []
    if settings.ulp and element.type.is_float:
        limits.append(f"{settings.ulp} ULP")
    if settings.atol:
        limits.append(f"{settings.atol:g}")
    if not limits:
        return []
    return [f"A tolerance of {' or '.join(limits)} is in force for {element.name}. Points that needed it: {needed:,}."]


def intervals(element: Element, allowed: Intervals, needed: int, undecided: int) -> list[str]:
    """Why there are intervals, and how wide they are in the output's own units."""
    widths = allowed.widths if allowed.undecided is None else allowed.widths[~allowed.undecided]
    widest = widths.max(initial=0)
    start = f"Its intervals allow for {', '.join(sorted(allowed.causes))}"
    if not widths.size:
        lines = [f"{start}."]
    elif widest == 0:
        lines = [
            f"{start}, and each that is decided holds one value." if undecided else f"{start}, and hold one value."
        ]
    else:
        if element.type.is_float:
            sample = widths.flat[:: (widths.size // _SAMPLE) | 1]
            size = f"Half are at most {np.median(sample):.2g} wide, and the widest is {widest:.2g}"
        else:
            several = counted(int(np.count_nonzero(widths)), "point")
            size = f"They hold more than one value at {several}, and the widest is {widest:,.0f} from end to end"
        lines = [f"{start}. {size}. Points that needed one: {needed:,}."]
    if allowed.estimated:
        lines.append(
            f"At {counted(allowed.estimated, 'point')}, the interval was estimated by trial, since the bound that "
            f"could be proved blows up in {allowed.origin.label}."
        )
    if undecided:
        origin = allowed.origin
        lines.append(
            f"{counted(undecided, 'point')} could not be judged, as rounding may change too much there. The intervals "
            f"blow up in {origin.label}."
        )
        lines += [f"  at {origin.source}"] if origin.source else []
    return lines
