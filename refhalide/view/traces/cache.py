"""Follows a trace's accesses through a cache that evicts the line which was used longest ago."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from refhalide.models.report import Cache
from refhalide.support.errors import show_point
from refhalide.support.wording import counted
from refhalide.view.traces.events import Cell, Event, TraceData

_MOST_LINES_NAMED = 2


def with_cache(trace: TraceData, cache: Cache) -> list[Event]:
    """A line is known by its first cell. Each row of a buffer is taken to start one."""
    grids = {grid.name: grid for grid in trace._grids}
    held: dict[Cell, None] = {}

    def cells_of(cell: Cell) -> list[Cell]:
        grid = grids[cell.grid]
        if not cell.point:
            return [cell]
        axis, size = cache.layouts[grid.memory_of or grid.name]
        width, low = max(1, cache.line_bytes // size), grid.mins[axis]
        first = cell.point[axis] - (cell.point[axis] - low) % width
        along = range(first, min(first + width, low + grid.extents[axis]))
        return [Cell(cell.grid, (*cell.point[:axis], at, *cell.point[axis + 1 :])) for at in along]

    def touched(event: Event) -> Iterator[Cell]:
        for cell in [*event.reads, *(write.cell for write in event.writes)]:
            place = event._slots.get(cell, cell)
            if place.grid in grids and grids[place.grid].index(place.point) is not None:
                yield cells_of(place)[0]

    events = []
    misses = 0
    for event in trace.events:
        loaded, evicted, changes = [], [], list[tuple[Cell, bool]]()
        for line in dict.fromkeys(touched(event)):
            if line not in held:
                loaded.append(line)
                changes += [(cell, True) for cell in cells_of(line)]
            held.pop(line, None)
            held[line] = None
            if len(held) > cache.lines:
                evicted.append(next(iter(held)))
                del held[evicted[-1]]
                changes += [(cell, False) for cell in cells_of(evicted[-1])]
        misses += len(loaded)
        said = f" The cache loads {_named(loaded)}" if loaded else ""
        said += f", and evicts {_named(evicted)}." if evicted else "." * bool(loaded)
        said += f" The cache loaded {counted(misses, 'line')}." * (event.kind == "end")
        events.append(replace(event, sentence=event.sentence + said, _cached=changes))
    return events


def _named(lines: Sequence[Cell]) -> str:
    if len(lines) > _MOST_LINES_NAMED:
        return counted(len(lines), "line")
    return f"the line{'s' * (len(lines) > 1)} at {' and '.join(show_point(*each) for each in lines)}"
