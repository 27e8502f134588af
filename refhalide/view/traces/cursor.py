"""A place in a trace, the moves from it, and what the grids look like there."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from refhalide.view.traces.events import Cell, Event, Point, State, TraceData, Write

NO_TASK = -1


class Cursor:
    """`states` and `tasks` have an array for each grid, x first. `counts` has its stores, loads and live bytes."""

    def __init__(self, trace: TraceData) -> None:
        self.trace = trace
        self.grids = {grid.name: grid for grid in trace._grids}
        self._rewind()
        self.go(0)

    def _rewind(self) -> None:
        self.position = -1
        self.states: dict[str, NDArray[np.uint8]] = {}
        self.tasks: dict[str, NDArray[np.int32]] = {}
        self.counts: dict[str, tuple[int, ...]] = dict.fromkeys(self.grids, (0, 0, 0))
        for name, grid in self.grids.items():
            self.states[name] = np.full(grid.extents, State.COMPUTED if grid.role == "input" else 0, np.uint8)
            self.tasks[name] = np.full(grid.extents, NO_TASK, np.int32)

    @property
    def event(self) -> Event:
        """The event at the current position."""
        return self.trace.events[self.position]

    @property
    def current_line(self) -> int | None:
        """The line of the nest that is running: None at the start and the end."""
        return None if self.event.kind in ("start", "end") else self.event.line

    def state_and_task(self, grid: str, offsets: Point) -> tuple[State, int]:
        """The state of a cell, and the task that wrote it or NO_TASK."""
        return State(int(self.states[grid][offsets])), int(self.tasks[grid][offsets])

    def offsets(self, cell: Cell) -> Point | None:
        """Its index in the grid's arrays, or None if it is not drawn."""
        grid = self.grids.get(cell.grid)
        if grid is None or grid.index(cell.point) is None:
            return None
        return tuple(at - low for at, low in zip(cell.point, grid.mins, strict=True))

    def go(self, position: int) -> None:
        """Going back plays forwards from the start, so it cannot leave anything behind."""
        position = max(0, min(position, len(self.trace.events) - 1))
        if position < self.position:
            self._rewind()
        for event in self.trace.events[self.position + 1 : position + 1]:
            for region, state in event._regions:
                sides = zip(region.mins, self.grids[region.grid].mins, region.extents, strict=True)
                window = tuple(slice(low - first, low - first + extent) for low, first, extent in sides)
                # What was masked off lies outside the allocation, and goes with it.
                self.states[region.grid][...] = State.UNALLOCATED
                self.states[region.grid][window] = state
                self.tasks[region.grid][...] = NO_TASK
            for cell, state in event._changes:
                if (index := self.offsets(cell)) is not None:
                    self.states[cell.grid][index] = state
                    is_empty = state in (State.MASKED, State.EVICTED)
                    self.tasks[cell.grid][index] = NO_TASK if event.task is None or is_empty else event.task
            self.counts |= {name: tuple(numbers) for name, *numbers in event._counts}
        self.position = position

    def reading(self) -> list[Cell]:
        """The cells that the current event reads, and their slots in folded memory."""
        return self._with_slots(self.event.reads)

    def writing(self) -> list[Cell]:
        """The cells that the current event writes, and their slots in folded memory."""
        return self._with_slots([write.cell for write in self.event.writes])

    def _with_slots(self, cells: list[Cell]) -> list[Cell]:
        return [*cells, *(self.event._slots[cell] for cell in cells if cell in self.event._slots)]

    def next_where(self, test: Callable[[Event], bool]) -> int:
        """The position of the next such event, or of the last event."""
        events = self.trace.events
        return next((at for at in range(self.position + 1, len(events)) if test(events[at])), len(events) - 1)

    def over(self) -> int:
        """Past everything inside the current line: to the next iteration, or to whatever follows it."""
        return self._past(self.event.line)

    def out(self) -> int:
        """Past the rest of the loop or the Func that holds the current line."""
        return self._past(self.trace._line_around(self.event.line))

    def _past(self, line: int) -> int:
        inside = self.trace._lines_inside(line)
        return self.next_where(lambda event: event.line not in inside)

    def history(self, cell: Cell) -> Iterator[tuple[int, Write]]:
        """Every write to the cell in the whole trace, with its position. A slot of memory has its points' writes."""
        for position, event in enumerate(self.trace.events):
            yield from ((position, each) for each in event.writes if cell in (each.cell, event._slots.get(each.cell)))
