"""A node's value in many lanes, and the lanes themselves."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Data = NDArray[Any]
Mask = NDArray[np.bool_]
Shape = tuple[int, ...]
Span = tuple[int, int]
# What is stored of a value: its `data`, and whatever else it has. A plane that is missing is all zeros.
Planes = dict[str, Data]


class Line(NamedTuple):
    """Integers that vary along one axis at most, counted from the last. `step` is None if they are uneven."""

    axis: int
    first: int
    step: int | None


class Value:
    """`flaw` is 0 where the value is defined, and elsewhere a code from `flaws`. There `data` means nothing."""

    __slots__ = ("_is_measured", "_line", "_span", "data", "flaw")

    def __init__(self, data: Data, flaw: Data | None = None, span: Span | None = None) -> None:
        self.data = data
        self.flaw = flaw
        self._span = span
        self._is_measured = False
        self._line: Line | None = None

    @property
    def span(self) -> Span:
        """Limits of integer data, perhaps loose. They spare most checks for overflow a pass over the data."""
        return self._span or self.measured

    @property
    def measured(self) -> Span:
        """The least and the greatest of integer data."""
        if not self._is_measured or self._span is None:
            if self.data.size == 1:
                self._span = (int(self.data.item()),) * 2
            else:
                self._span = int(self.data.min()), int(self.data.max())
            self._is_measured = True
        return self._span

    def is_within(self, low: int, high: int) -> bool:
        def fits(span: Span) -> bool:
            return low <= span[0] and span[1] <= high

        return fits(self.span) or fits(self.measured)

    @property
    def line(self) -> Line | None:
        if self._line is None and self.data.size in self.data.shape:
            self._line = _line_of(self.data)
        return self._line

    def planes(self) -> Planes:
        return {"data": self.data} if self.flaw is None else {"data": self.data, "flaw": self.flaw}


def _line_of(data: Data) -> Line:
    first = int(data.item(0))
    if data.size == 1:
        return Line(0, first, 0)
    step = int(data.item(1)) - first
    is_even = step != 0 and data.item(-1) == first + step * (data.size - 1) and (np.diff(data.ravel()) == step).all()
    return Line(data.shape.index(data.size) - data.ndim, first, step if is_even else None)


def selected(data: Data, shape: Shape, which: Data) -> Data:
    """The lanes at some flat positions. What is the same in all stays a single element."""
    return data.reshape(1) if data.size == 1 else np.broadcast_to(data, shape).reshape(-1)[which]


def flat(data: Data, shape: Shape) -> Data:
    return np.broadcast_to(data, shape).reshape(-1)


@dataclass(frozen=True)
class Lanes:
    """The values of a stage's variables, in its order. Lanes of an update are in the order of its steps."""

    variables: Sequence[Value]
    shape: Shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def where(self, mask: Mask) -> "Lanes":
        return self.at(np.flatnonzero(np.broadcast_to(mask, self.shape)))

    def at(self, which: Data) -> "Lanes":
        return Lanes([Value(selected(each.data, self.shape, which)) for each in self.variables], which.shape)

    def between(self, start: int, stop: int) -> "Lanes":
        """Of lanes that have one axis."""
        parts = [each if each.data.size == 1 else Value(each.data[start:stop]) for each in self.variables]
        return Lanes(parts, (stop - start,))

    def items(self, values: Iterable[Value], lane: Shape) -> list[Any]:
        """Python numbers, from one lane."""
        return [np.broadcast_to(each.data, self.shape).item(lane) for each in values]


def combined(flaws: Iterable[Data | None]) -> Data | None:
    """The worst in each lane."""
    worst = None
    for flaw in flaws:
        if flaw is not None:
            worst = flaw if worst is None else np.maximum(worst, flaw)
    return worst


def usable_indices(indices: Sequence[Value]) -> Sequence[Value] | None:
    """With each undefined index replaced by that of a lane in which all are defined. None if there is no such lane."""
    flaw = combined(index.flaw for index in indices)
    if flaw is None:
        return indices
    *columns, is_sound = np.broadcast_arrays(*[index.data for index in indices], flaw == 0)
    if not is_sound.any():
        return None
    first = int(np.argmax(is_sound))
    return [Value(np.where(is_sound, column, column.flat[first])) for column in columns]


def is_same(a: Mapping[str, Data], b: Mapping[str, Data]) -> Mask:
    """The lanes in which two values have the same bits in every plane."""
    same = np.ones(1, bool)
    for name in a.keys() | b.keys():
        left, right = (each[name].view(f"u{each[name].itemsize}") if name in each else 0 for each in (a, b))
        same = same & (left == right)
    return same
