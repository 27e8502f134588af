"""Values, for many iterations at once.

The last axis of an array runs over the rows, which are the iterations that run together. A vector has its lanes on an
axis before that. What is the same in every row or in every lane leaves that axis out.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from refhalide.ir.types import I32, ScalarType

# Poison is a code for its cause. The greatest wins, and a store of UNDEF does nothing.
UNDEF = np.uint16(0xFFFF)


class CannotRun(Exception):
    """The statement has something that is not known here, or that makes no sense."""


@dataclass(eq=False, slots=True)
class Value:
    """A pointer or a string has no `type`. `poison` is None, or has 0 for each lane that is clean.

    A load from memory that nothing has written `is_untyped`, since Halide does not print its type.
    """

    data: Any
    type: ScalarType | None
    lanes: int = 1
    poison: Any = None
    is_untyped: bool = False

    def changed(self, change: Callable[[Any], Any], lanes: int) -> "Value":
        """With its data and its poison moved alike."""
        poison = None if self.poison is None else change(self.poison)
        return Value(change(self.data), self.type, lanes, poison, self.is_untyped)

    def typed(self, type_: ScalarType) -> "Value":
        return Value(type_.dtype.type(0), type_, self.lanes, self.poison) if self.is_untyped else self


def integer(number: Any) -> Value:
    return Value(np.int32(number), I32)


def varies_by_row(data: Any) -> bool:
    return type(data) is np.ndarray and (data.ndim == 1 or data.shape[1] > 1)


def worst(poisons: Iterable[Any]) -> Any:
    present = [each for each in poisons if each is not None]
    return reduce(np.maximum, present) if present else None


def poison_where(mask: Any, code: Any) -> Any:
    return (mask * code).astype(np.uint16) if mask.any() else None


def alike(values: Sequence[Value]) -> Sequence[Value]:
    """Operands of one type."""
    first = values[0]
    if all(each.type is first.type and not each.is_untyped for each in values):
        return values
    types = {each.type for each in values if not each.is_untyped}
    if len(types) > 1:
        raise CannotRun(f"one operator has operands of {' and '.join(sorted(map(str, types)))}")
    type_ = types.pop() if types else None
    return [each.typed(type_) for each in values] if type_ else values


class Rows:
    """Iterations that run together. `picks` has the row of the `parent` that each comes from."""

    def __init__(self, parent: "Rows | None" = None, picks: Any = None) -> None:
        self.size: int = 1 if picks is None else picks.size
        self._parent = parent
        self._picks = {parent: picks}
        self._views: dict[Value, Value] = {}

    def view(self, value: Value, home: "Rows") -> Value:
        """A value of the rows `home`, which these descend from."""
        if home is self or not (varies_by_row(value.data) or varies_by_row(value.poison)):
            return value
        if value not in self._views:
            picks = self._picks_in(home)
            self._views[value] = value.changed(lambda a: a.take(picks, -1) if varies_by_row(a) else a, value.lanes)
        return self._views[value]

    def _picks_in(self, home: "Rows") -> Any:
        if home not in self._picks:
            assert self._parent
            self._picks[home] = self._parent._picks_in(home)[self._picks[self._parent]]
        return self._picks[home]
