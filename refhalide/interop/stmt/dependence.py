"""Sees one iteration of a loop meet another in memory.

In a concurrent loop that is a race. In a serial loop that was run as a numpy axis, it shows that the loop must run in
order after all.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from refhalide.interop.stmt.memory import Plane
from refhalide.interop.stmt.survey import Contents
from refhalide.interop.stmt.syntax import For
from refhalide.interop.stmt.values import Rows, Value

# In place of an iteration's number, which counts from 1.
_NONE, _MANY = 0, -1
CONCURRENT = ("parallel", "gpu_block", "gpu_thread")


class Retry(Exception):
    """Something has been learnt of how to run, and the outermost loop that is an axis starts again."""


class Restart(Exception):
    """As Retry, for the whole run."""


@dataclass(frozen=True)
class Meetings:
    """Masks of the lanes of one store: another iteration wrote there `before`, writes there `now`, or `read` there."""

    before: Any
    now: Any
    read: Any


class LateStores:
    """Stores to an element that another iteration of a concurrent loop had already loaded.

    Such a load is harmless if its lane is dropped. So one run notes the stores, and the next poisons the loads. Both
    number alike the *spans*, which reach from the start of a loop or a barrier to the next.
    """

    def __init__(self, earlier: "LateStores | None" = None) -> None:
        self.spans = itertools.count()
        self.noted: dict[tuple[int, str], dict[int, int]] = {}
        self._known = earlier.noted if earlier else {}

    @property
    def has_news(self) -> bool:
        return bool(self.noted) and not self._known

    def note(self, span: int, memory: str, addresses: Any, numbers: Any) -> None:
        self.noted.setdefault((span, memory), {}).update(zip(addresses.tolist(), numbers.tolist(), strict=True))

    def overtaken(self, span: int, memory: str, addresses: Any, numbers: Any) -> Any:
        """Which lanes load what another iteration is going to store, or None."""
        writers = self._known.get((span, memory))
        if writers is None:
            return None
        loads = zip(addresses.tolist(), numbers.tolist(), strict=True)
        lanes = np.array([writers.get(address, number) != number for address, number in loads], bool)
        return lanes if lanes.any() else None


class Level:
    """One run of a loop. `numbers` tells its iterations apart, for the rows that are running."""

    def __init__(self, loop: For, contents: Contents, spans: Iterator[int]) -> None:
        self._spans = spans
        self.span = next(spans)
        self.loop = loop
        self.contents = contents
        self.is_concurrent = loop.kind in CONCURRENT
        self.numbers: tuple[Value, Rows]
        self._writers: dict[Plane, Any] = {}
        self._readers: dict[Plane, Any] = {}

    def forget(self) -> None:
        """At a barrier."""
        self.span = next(self._spans)
        self._writers.clear()
        self._readers.clear()

    def read(self, plane: Plane, addresses: Any, numbers: Any) -> Any:
        """Which lanes read what another iteration wrote, if any do."""
        foreign = None
        if plane in self._writers:
            writers = self._writers[plane][addresses]
            is_fresh = writers == _NONE
            foreign = ~is_fresh & (writers != numbers)
            if self.is_concurrent:
                # They all wrote one value, or it is poison by now. The reader is most likely one of them.
                foreign &= writers != _MANY
            addresses, numbers = addresses[is_fresh], numbers[is_fresh]
        _mark(self._readers, plane, addresses, numbers)
        return foreign if foreign is not None and foreign.any() else None

    def write(self, plane: Plane, addresses: Any, numbers: Any) -> Meetings | None:
        before, now = _mark(self._writers, plane, addresses, numbers)
        read = np.False_
        if plane in self._readers:
            readers = self._readers[plane][addresses]
            read = (readers != _NONE) & (readers != numbers)
        return Meetings(before, now, read) if before.any() or now.any() or read.any() else None


def _mark(shadows: dict[Plane, Any], plane: Plane, addresses: Any, numbers: Any) -> tuple[Any, Any]:
    """Returns the lanes that another iteration had marked before, and those that another marks now."""
    before = np.False_
    if plane in shadows:
        earlier = shadows[plane][addresses]
        before = (earlier != _NONE) & (earlier != numbers)
    else:
        shadows[plane] = np.zeros(plane.data.size, np.int32)
    shadow = shadows[plane]
    shadow[addresses] = numbers
    now = shadow[addresses] != numbers
    if (shared := before | now).any():
        shadow[addresses[shared]] = _MANY
    return before, now
