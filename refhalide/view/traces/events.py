"""A recorded replay. Everything that a viewer shows is decided here, so that viewers only draw."""

import enum
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Point = tuple[int, ...]
Kind = Literal["start", "loop", "allocate", "produce", "store", "skip", "free", "finding", "end"]


class State(enum.IntEnum):
    """What a cell is between events. Being read and being written belong to the current event."""

    UNALLOCATED = 0
    ALLOCATED = 1
    COMPUTED = 2
    RECOMPUTED = 3
    OVERCOMPUTED = 4
    MASKED = 5
    EVICTED = 6


class Cell(NamedTuple):
    """A point of the grid with this name, x first."""

    grid: str
    point: Point


class Write(NamedTuple):
    """`values` has one number for each element of a Tuple."""

    cell: Cell
    values: tuple[Any, ...]
    reads: tuple[Cell, ...]


class Region(NamedTuple):
    """A box of the grid with this name."""

    grid: str
    mins: Point
    extents: Point


@dataclass(slots=True)
class Event:
    """One step. `line` indexes `Trace.nest`, and `loops` has each live loop's name and value, outermost first.

    The counts are totals after this step. `task` numbers the parallel task, if there is one.
    """

    kind: Kind
    sentence: str
    line: int
    func: str
    loops: tuple[tuple[str, str], ...]
    task: int | None
    stores: int
    loads: int
    live_bytes: int
    writes: Sequence[Write] = ()
    # The rest is for viewers. Regions change before cells do, and `_slots` maps cells to their folded memory.
    _source: int | None = None
    _regions: Sequence[tuple[Region, State]] = ()
    _changes: Sequence[tuple[Cell, State]] = ()
    _slots: Mapping[Cell, Cell] = field(default_factory=dict)
    _counts: Sequence[tuple[str, int, int, int]] = ()
    # What the store had read when a finding stopped it.
    _suspects: Sequence[Cell] = ()
    # The cells that come into a model's cache, or leave it.
    _cached: Sequence[tuple[Cell, bool]] = ()

    @property
    def reads(self) -> list[Cell]:
        """Every cell that this step read, each once."""
        return list(dict.fromkeys([*(cell for write in self.writes for cell in write.reads), *self._suspects]))


@dataclass(frozen=True)
class Grid:
    """`memory_of` names the Func whose folded storage this is, and `folds` has that Func's factor by axis.

    An input's `values` are in the order of its cells, x fastest.
    """

    name: str
    role: Literal["input", "func", "output", "memory"]
    axes: tuple[str, ...]
    mins: Point
    extents: Point
    folds: Mapping[int, int] = field(default_factory=dict)
    memory_of: str | None = None
    values: Sequence[Any] = ()

    @property
    def cells(self) -> int:
        """How many points it has."""
        return math.prod(self.extents)

    def index(self, point: Point) -> int | None:
        """With x fastest, or None for a point outside."""
        index = 0
        for coordinate, low, extent in reversed(list(zip(point, self.mins, self.extents, strict=True))):
            if not low <= coordinate < low + extent:
                return None
            index = index * extent + coordinate - low
        return index


class Statement(NamedTuple):
    """Some of the user's source, with the names of the Funcs that it defines or schedules."""

    text: str
    funcs: tuple[str, ...]


@dataclass(frozen=True)
class Totals:
    """`repeated` and `wasted` count the stores that recomputed a point, and those past the region needed.

    `work` has how many points of each of the user's Funcs were worked out, whether or not they were stored.
    """

    stores: int
    loads: int
    repeated: int
    wasted: int
    peak_bytes: int
    tasks: int
    lanes: int
    work: Mapping[str, int]


@dataclass(frozen=True)
class TraceData:
    """Iterate over it for the events. `nest` is the loop nest's lines, as `refhalide explain` prints them."""

    title: str
    nest: Sequence[str]
    events: Sequence[Event] = field(repr=False)
    _grids: Sequence[Grid] = field(repr=False)
    _algorithm: Sequence[Statement] = field(repr=False)
    _schedule: Sequence[Statement] = field(repr=False)
    _totals: Totals = field(repr=False)

    def _lines_inside(self, line: int) -> range:
        """Those that are indented under it. Line -1 holds them all."""
        after = (at for at in range(line + 1, len(self.nest)) if line >= 0 and self._indent(at) <= self._indent(line))
        return range(line + 1, next(after, len(self.nest)))

    def _line_around(self, line: int) -> int:
        return next((at for at in reversed(range(line)) if self._indent(at) < self._indent(line)), -1)

    def _indent(self, line: int) -> int:
        return len(self.nest[line]) - len(self.nest[line].lstrip())

    def __iter__(self) -> Iterator[Event]:
        return iter(self.events)
