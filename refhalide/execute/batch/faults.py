"""Where in a batch a fault lies, so that the stepping engine need run only that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from refhalide.execute.batch.indices import materialized
from refhalide.execute.batch.pieces import Piece, Scattered
from refhalide.execute.evaluation import Values
from refhalide.execute.machine import Machine
from refhalide.lower import statements as st


@dataclass(frozen=True)
class Place:
    """One run of a statement. For each loop around it: the variable's value, and the position along its axis."""

    statement: st.Store | st.Check
    indices: Sequence[tuple[st.For, int]]
    position: Sequence[int]


class NeedsStepping(Exception):
    """The batch engine cannot run this, or has seen a fault that the stepping engine must put into words.

    It has the fault's `places` if they are known. A race has two, in iterations of the loop `racing`.
    """

    def __init__(self, places: Sequence[Place] = (), racing: st.For | None = None) -> None:
        self.places = places
        self.racing = racing


class FaultAt(NeedsStepping):
    """In the iterations of a piece where `mask` holds."""

    def __init__(self, mask: Any) -> None:
        super().__init__()
        self.mask = mask


class Locator:
    """Finds the places of a statement that is being compiled."""

    def __init__(self, machine: Machine, statement: st.Store | st.Check) -> None:
        self._statement = statement
        self.loops = [(frame.loop, frame.slot) for frame in machine.frames if frame.loop]

    def indices(self, values: Values) -> list[Any]:
        """Of each loop, in the whole batch."""
        return [values[slot] for _, slot in self.loops]

    def place(self, indices: Sequence[Any], piece: Piece | Scattered, number: int) -> Place:
        """Of the piece's iteration with that number."""

        def there(local: Any) -> int:
            return int(np.broadcast_to(materialized(local), piece.shape).flat[number])

        position = [there(piece.position(axis)) for axis in range(len(self.loops))]
        found = [(loop, int(at_position(each, position))) for (loop, _), each in zip(self.loops, indices, strict=True)]
        return Place(self._statement, found, position)

    def first(self, values: Values, piece: Piece | Scattered, mask: Any) -> NeedsStepping:
        """For the first of the piece's iterations in which the mask holds."""
        number = int(np.argmax(np.broadcast_to(mask, piece.shape)))
        return NeedsStepping([self.place(self.indices(values), piece, number)])


def at_position(value: Any, position: Sequence[int]) -> Any:
    """A control value of the batch, in one iteration."""
    if value.__class__ is not np.ndarray:
        return value
    return value.item(*[position[axis] if size > 1 else 0 for axis, size in enumerate(value.shape)])
