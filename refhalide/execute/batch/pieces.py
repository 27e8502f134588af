"""Cutting a batch into boxes in which its indices are affine and its masks are the same throughout.

Tails, guards and warm-ups make an index piecewise affine. Between its breakpoints, an access is a strided view.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refhalide.execute.batch.indices import Affine

_MOST_PIECES = 48
_Window = tuple[slice, ...]
_ALL = slice(None)


class Piece:
    """A box of the batch. Its own axes are those of the batch along which it has more than one iteration."""

    def __init__(self, window: _Window, first_axis: int | None) -> None:
        self.starts = [part.start for part in window]
        self.axes = [axis for axis, part in enumerate(window) if part.stop - part.start > 1 and axis != first_axis]
        if first_axis is not None:
            self.axes.insert(0, first_axis)
        self.shape = tuple([window[axis].stop - window[axis].start for axis in self.axes])
        self._seen: dict[int, Any] = {}

    def local(self, value: Any) -> Any:
        """A control value of the batch as this piece sees it: an int, a bool or an Affine."""
        if value.__class__ is not np.ndarray:
            return value
        if id(value) not in self._seen:
            self._seen[id(value)] = self._measured(value)
        return self._seen[id(value)]

    def _measured(self, value: NDArray[Any]) -> Any:
        corner = [start if size > 1 else 0 for start, size in zip(self.starts, value.shape, strict=True)]
        base = value.item(*corner)
        if base.__class__ is bool:
            return base
        strides = []
        for axis, size in zip(self.axes, self.shape, strict=True):
            step = 1 if size > 1 and value.shape[axis] > 1 else 0
            corner[axis] += step
            strides.append(value.item(*corner) - base)
            corner[axis] -= step
        return Affine.of(base, strides, self.shape)

    def position(self, axis: int) -> Any:
        """The iteration's number along an axis of the batch."""
        return Affine.of(self.starts[axis], [int(each == axis) for each in self.axes], self.shape)


class Scattered:
    """The iterations that a mask picks, in a row and in order, for a batch that has too many breakpoints to cut."""

    def __init__(self, shape: Sequence[int], mask: Any) -> None:
        self._batch_shape = tuple(shape)
        self._mask = None if np.all(mask) else np.broadcast_to(mask, shape)
        self.shape = (int(np.prod(shape)) if self._mask is None else int(np.count_nonzero(self._mask)),)

    def local(self, value: Any) -> Any:
        """A control value of the batch at each of these iterations."""
        if value.__class__ is not np.ndarray:
            return value
        spread = np.broadcast_to(value, self._batch_shape)
        return spread.ravel() if self._mask is None else spread[self._mask]

    def position(self, axis: int) -> Any:
        """Each iteration's number along an axis of the batch."""
        return self.local(along(axis, np.arange(self._batch_shape[axis]), len(self._batch_shape)))


def along(axis: int, values: NDArray[Any], rank: int) -> NDArray[Any]:
    """A 1-D array laid along one of `rank` axes."""
    return values.reshape([-1 if each == axis else 1 for each in range(rank)])


def cut(
    shape: Sequence[int], masks: Sequence[Any], controls: Sequence[Any], first_axis: int | None
) -> list[Piece] | None:
    """The pieces in which every mask holds, or None if there would be too many."""
    if not all(mask for mask in masks if mask.__class__ is not np.ndarray):
        return []
    arrays = {id(value): value for value in (*masks, *controls) if value.__class__ is np.ndarray}
    is_mask = {id(mask) for mask in masks}
    pending = [(tuple([slice(0, size) for size in shape]), list(arrays.values()))]
    pieces: list[Piece] = []
    while pending:
        window, left = pending.pop()
        for position, array in enumerate(left):
            part = array[tuple([each if size > 1 else _ALL for each, size in zip(window, array.shape, strict=True)])]
            if part.dtype == bool and part.all():
                continue
            if part.dtype == bool and not part.any():
                if id(array) in is_mask:
                    break
                continue
            if found := _breakpoints(part):
                axis, ends = found
                if len(pending) + len(pieces) + len(ends) > _MOST_PIECES:
                    return None
                start = window[axis].start
                for low, high in reversed(list(zip([0, *ends], ends, strict=False))):
                    narrowed = (*window[:axis], slice(start + low, start + high), *window[axis + 1 :])
                    pending.append((narrowed, left[position:]))
                break
        else:
            pieces.append(Piece(window, first_axis))
    return pieces


def _breakpoints(part: NDArray[Any]) -> tuple[int, list[int]] | None:
    """The outermost axis along which `part` does not take even steps, and where its even runs end."""
    for axis, size in enumerate(part.shape):
        if size == 1:
            continue
        rows = part.swapaxes(0, axis).reshape(size, -1)
        steps = rows[1:] != rows[:-1] if part.dtype == bool else rows[1:] - rows[:-1]
        if (steps == (0 if part.dtype == bool else steps[0, 0])).all():
            continue
        even = ~steps.any(axis=1) if part.dtype == bool else (steps == steps[:, :1]).all(axis=1)
        changes = np.flatnonzero((steps[1:, 0] != steps[:-1, 0]) | (even[1:] != even[:-1])) + 1
        ends = [0]
        while ends[-1] < size and len(ends) <= _MOST_PIECES + 1:
            start = ends[-1]
            following = changes[np.searchsorted(changes, start, "right") :]
            alone = start == size - 1 or not even[start]
            ends.append(start + 1 if alone else int(following[0]) + 1 if len(following) else size)
        return axis, ends[1:]
    return None
