"""The allocations of a batch, and access to them through views."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from refhalide.execute.batch.indices import Affine, Clamped, combined, materialized, modulo
from refhalide.execute.batch.pieces import Piece, Scattered

_LEAST_MARGIN, _MOST_MARGIN = 8, 512


@dataclass
class Storage:
    """Each array has the Func's dimensions, x first, and then one for each of `axes`: every iteration of a batched
    loop has its own allocation. `poison` marks what is unwritten or poison, and `tags` what each folded slot holds."""

    arrays: Sequence[NDArray[Any]]
    mins: Sequence[Any]
    extents: Sequence[Any]
    axes: Sequence[int] = ()
    folds: Mapping[int, int] = field(default_factory=dict)
    poison: Sequence[NDArray[np.bool_]] = ()
    tags: Mapping[int, NDArray[np.int32]] = field(default_factory=dict)
    is_input: bool = False
    _padded: "Storage | None" = None

    def locate(self, point: Sequence[Any], piece: Piece | Scattered) -> tuple[list[Any], Any]:
        """The index into the arrays, and which points are outside the allocation, if any. Those get index zero."""
        index = []
        outside = None
        for d, coordinate in enumerate(point):
            low, extent = piece.local(self.mins[d]), piece.local(self.extents[d])
            if low.__class__ is int:
                offset = combined([coordinate], [1], -low)
            else:
                offset = combined([coordinate, low], [1, -1], 0)
            if offset.__class__ is Clamped:
                offset = materialized(offset)
            least, most = _ends(offset)
            fits = most < extent if extent.__class__ is int else _ends(combined([offset, extent], [1, -1], 0))[1] < 0
            if not fits or least < 0:
                beyond = (materialized(offset) < 0) | (materialized(offset) >= materialized(extent))
                offset = materialized(offset) * (1 - beyond)
                outside = beyond if outside is None else outside | beyond
            index.append(modulo(coordinate, self.folds[d]) if d in self.folds else offset)
        return [*index, *[piece.position(axis) for axis in self.axes]], outside

    def without_clamps(self, point: Sequence[Any]) -> tuple["Storage", Sequence[Any]]:
        """A read of an input that is clamped to its edges is a plain read of a copy with the edges repeated."""
        if not self.is_input:
            return self, point
        margins = [0] * len(point)
        for d, coordinate in enumerate(point):
            if coordinate.__class__ is Clamped:
                first, last = self.mins[d], self.mins[d] + self.extents[d] - 1
                margins[d] = max(first - coordinate.index.least, coordinate.index.most - last)
                lows = coordinate.low == first or (coordinate.low == -math.inf and coordinate.index.least >= first)
                highs = coordinate.high == last or (coordinate.high == math.inf and coordinate.index.most <= last)
                if not (lows and highs and margins[d] <= _MOST_MARGIN):
                    return self, point
        if not any(margins):
            return self, point
        have = [low - padded for low, padded in zip(self.mins, (self._padded or self).mins, strict=True)]
        if self._padded is None or any(want > got for want, got in zip(margins, have, strict=True)):
            margins = [
                max(got, 2 * want, _LEAST_MARGIN if d < 2 else 0)
                for d, (want, got) in enumerate(zip(margins, have, strict=True))
            ]
            padded = np.pad(self.arrays[0].T, [(margin, margin) for margin in margins[::-1]], "edge").T
            self._padded = Storage([padded], [low - m for low, m in zip(self.mins, margins, strict=True)], padded.shape)
        # The other dimensions are still held to the input's own bounds.
        for d, coordinate in enumerate(point):
            least, most = (self.mins[d],) * 2 if coordinate.__class__ is Clamped else _ends(coordinate)
            if least < self.mins[d] or most >= self.mins[d] + self.extents[d]:
                return self, point
        return self._padded, [each.index if each.__class__ is Clamped else each for each in point]


def _ends(value: Any) -> tuple[int, int]:
    if value.__class__ is Affine:
        return value.least, value.most
    return (int(value.min()), int(value.max())) if value.__class__ is np.ndarray else (value, value)


def _strides(array: NDArray[Any], index: Sequence[Any], rank: int) -> list[int]:
    """In bytes along each axis of the piece, from the affine part of the index."""
    strides = [0] * rank
    for each, step in zip(index, array.strides, strict=True):
        if each.__class__ is Affine:
            for axis, stride in enumerate(each.strides):
                strides[axis] += stride * step
    return strides


class Access:
    """One array at an index for each iteration of a piece.

    The affine dimensions become strides of a view. Any others, and those that share an axis with them, are gathered.
    With `in_turn`, the first axis is taken one iteration at a time.
    """

    def __init__(
        self, array: NDArray[Any], index: Sequence[Any], shape: Sequence[int], in_turn: bool, full: bool = False
    ) -> None:
        self._keys: list[Any] | None = None
        self._layout: list[int] | None = None
        self._inverse: list[int] | None = None
        self._key: Any = ...
        if in_turn or not all(each.__class__ in (int, Affine) for each in index):
            self._gather(array, list(index), shape, in_turn, full)
            return
        strides = _strides(array, index, len(shape))
        corner = [slice(each.base if each.__class__ is Affine else each, None) for each in index]
        sizes = shape if full else [size if stride else 1 for size, stride in zip(shape, strides, strict=True)]
        self._view = as_strided(array[tuple(corner)] if corner else array, sizes, strides)

    def _gather(self, array: NDArray[Any], index: list[Any], shape: Sequence[int], in_turn: bool, full: bool) -> None:
        gathered = {0} if in_turn else set()
        pending = True
        while pending:
            pending = False
            for d, each in enumerate(index):
                if each.__class__ is Affine and any(each.strides[axis] and shape[axis] > 1 for axis in gathered):
                    each = index[d] = materialized(each)
                if each.__class__ is np.ndarray:
                    varies = {axis for axis, size in enumerate(each.shape) if size > 1}
                    pending |= not varies <= gathered
                    gathered |= varies
        corner: Any = []
        strides = _strides(array, index, len(shape))
        picked = []
        for d, each in enumerate(index):
            if each.__class__ is np.ndarray and each.size > 1:
                picked.append(d)
            start = 0 if d in picked else each.base if each.__class__ is Affine else np.asarray(each).item()
            corner.append(slice(start, start + 1))
        order = sorted(gathered)
        lead = [axis for axis in range(order[0] if order else len(shape)) if axis not in gathered]
        trail = [axis for axis in range(len(shape)) if axis not in gathered and axis not in lead]
        sizes = [size if full or stride else 1 for size, stride in zip(shape, strides, strict=True)]
        self._view = as_strided(
            array[tuple(corner)] if corner else array,
            [*[sizes[a] for a in lead], *[array.shape[d] for d in picked], *[sizes[a] for a in trail]],
            [*[strides[a] for a in lead], *[array.strides[d] for d in picked], *[strides[a] for a in trail]],
        )
        keys = [index[d].reshape([index[d].shape[axis] for axis in order]) for d in picked]
        laid_out = [*lead, *order, *trail]
        if in_turn:
            laid_out = [axis - 1 for axis in laid_out[1:]]
        self._layout = None if laid_out == sorted(laid_out) else laid_out
        self._inverse = self._layout and np.argsort(self._layout).tolist()
        self._key = (*[slice(None)] * len(lead), *keys) if keys else ...
        if in_turn and keys:
            each_turn = [np.broadcast_to(key, (shape[0], *key.shape[1:])) for key in keys]
            self._keys = list(zip(*[key.tolist() if key.ndim == 1 else key for key in each_turn], strict=True))

    def read(self, turn: int) -> Any:
        """The values at the index: for the whole piece, or for this iteration of its first axis."""
        value = self._view[self._key if self._keys is None else self._keys[turn]]
        return value.transpose(self._inverse) if self._inverse else value

    def reader(self) -> Callable[[int], Any]:
        """As `read`, with less to do on each turn."""
        view, keys = self._view, self._keys
        return self.read if keys is None or self._inverse else lambda turn: view[keys[turn]]

    def write(self, turn: int, value: Any) -> None:
        """Stores where `read` would read."""
        if self._layout and value.__class__ is np.ndarray and value.ndim:
            value = value.transpose(self._layout)
        self._view[self._key if self._keys is None else self._keys[turn]] = value
