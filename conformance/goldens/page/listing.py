"""The first differing pixels as a table, which reads without scripts and without pictures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.goldens.page.embedding import Embedded, as_embedded
from conformance.images.difference import as_slices, differing_values

PIXELS_LISTED = 20
CHANNELS_LISTED = 4


class Listing:
    def __init__(self, expected: NDArray[Any], actual: NDArray[Any]) -> None:
        self._shape = expected.shape
        self._sides = as_slices(expected), as_slices(actual)
        self._wrong = as_slices(differing_values(expected, actual))
        pixels = self._wrong.any(axis=1)
        found = np.flatnonzero(pixels)
        self._count = len(found)
        self._total = pixels.size
        self._first = np.transpose(np.unravel_index(found[:PIXELS_LISTED], pixels.shape)).tolist()

    @property
    def first_point(self) -> tuple[int, int]:
        _, y, x = self._first[0] if self._first else (0, 0, 0)
        return x, y

    def html(self, embedded: Embedded | None) -> str:
        if not self._count:
            return '<p class="note">No value that both have differs.</p>'
        verb = "differs" if self._count == 1 else "differ"
        rest = f" These are the first {PIXELS_LISTED}." if self._count > PIXELS_LISTED else ""
        tally = f"{self._count:,} of {self._total:,} pixels {verb}, counting any change, however small.{rest}"
        rows = "\n".join(self._row(slice_, y, x, embedded) for slice_, y, x in self._first)
        return (
            f'<div class="listing"><p>{tally}</p>'
            '<div class="scroll"><table><thead><tr><th>Pixel</th><th>Expected</th><th>Actual</th></tr></thead>'
            f"<tbody>{rows}</tbody></table></div></div>"
        )

    def _row(self, slice_: int, y: int, x: int, embedded: Embedded | None) -> str:
        place = self._place(slice_, y, x)
        if embedded and x in embedded.xs and y in embedded.ys:
            place = f'<button data-pixel="{slice_},{y},{x}">{place}</button>'
        wrong = self._wrong[slice_, :, y, x]
        cells = "".join(f"<td>{_values(side[slice_, :, y, x], wrong)}</td>" for side in self._sides)
        return f"<tr><td>{place}</td>{cells}</tr>"

    def _place(self, slice_: int, y: int, x: int) -> str:
        outer = np.unravel_index(slice_, self._shape[:-3])[::-1]
        axes = [f"x={x}", f"y={y}"][: len(self._shape)] + [f"dim{3 + n}={at}" for n, at in enumerate(outer)]
        return ", ".join(axes) or "the value"


def _values(channels: NDArray[Any], wrong: NDArray[np.bool_]) -> str:
    values = as_embedded(channels)
    if len(values) <= CHANNELS_LISTED:
        return ", ".join(f"<b>{v!s}</b>" if differs else str(v) for v, differs in zip(values, wrong, strict=True))
    changed = np.flatnonzero(wrong)
    rest = f" and {len(changed) - CHANNELS_LISTED:,} more" if len(changed) > CHANNELS_LISTED else ""
    return ", ".join(f"c{c}: <b>{values[c]!s}</b>" for c in changed[:CHANNELS_LISTED]) + rest
