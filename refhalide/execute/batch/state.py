"""The batch that is running."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from refhalide.execute.batch.races import BatchRaceLog
from refhalide.execute.batch.storage import Storage
from refhalide.ir.expr import FuncSymbol
from refhalide.lower.graph import Target


class CannotDefer(Exception):
    """The loop being planned must instead be planned an iteration at a time."""


@dataclass
class Deferral:
    """Work put off until a whole block of a sequential loop is planned. Each job covers some iterations of `axis`."""

    axis: int
    carried: frozenset[FuncSymbol]
    jobs: list[tuple[int, int, Callable[[int], None]]] = field(default_factory=list)
    counts: list[Callable[[], None]] = field(default_factory=list)


@dataclass
class Batch:
    """Each depth of loop has an axis, of length 1 where none is running. Iterations run where all `masks` hold."""

    shape: list[int]
    storage: dict[Target, Storage]
    tracks_poison: bool
    masks: list[Any] = field(default_factory=list)
    deferral: Deferral | None = None
    race_logs: list[BatchRaceLog] = field(default_factory=list)

    @property
    def size(self) -> int:
        """How many iterations are running together, masked or not."""
        return math.prod(self.shape)

    def active(self) -> Any:
        """The mask of the iterations that run."""
        return conjunction(self.masks)

    def count(self, add: Callable[[], None]) -> None:
        """Counts wait with the work, since a plan may be dropped."""
        if self.deferral:
            self.deferral.counts.append(add)
        else:
            add()


def conjunction(masks: Sequence[Any]) -> Any:
    """Where all the masks hold."""
    return reduce(operator.and_, masks, True)
