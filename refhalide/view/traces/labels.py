"""The captions and numbers that both views put round a trace."""

from refhalide.support.wording import counted
from refhalide.view.traces.cursor import Cursor
from refhalide.view.traces.events import Event, Grid, State

STATE_NAMES = {
    State.UNALLOCATED: "not allocated",
    State.ALLOCATED: "allocated",
    State.COMPUTED: "computed",
    State.RECOMPUTED: "recomputed",
    State.OVERCOMPUTED: "overcomputed by a tail",
    State.MASKED: "masked off",
    State.EVICTED: "evicted by a fold",
}
READING, WRITING = "being read", "being written"


def printable(text: str) -> str:
    """Names come from the user's file, and a terminal would obey a control character in one."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def heading(grid: Grid) -> str:
    if grid.role == "memory":
        folds = ", ".join(f"{grid.axes[axis]} % {factor}" for axis, factor in grid.folds.items())
        return f"{grid.memory_of} in memory ({folds})"
    return f"{grid.name}({', '.join(grid.axes)})" + ("" if grid.role == "func" else f", {grid.role}")


def grid_counts(grid: Grid, counts: tuple[int, ...]) -> str:
    """`counts` are those of the grid's Func or input."""
    stores, loads, live_bytes = counts
    if grid.role == "memory":
        return counted(live_bytes, "byte")
    return ", ".join([counted(stores, "store")] * (grid.role != "input") + [counted(loads, "load")])


def running_counts(event: Event) -> str:
    return f"{counted(event.stores, 'store')}, {counted(event.loads, 'load')}, {counted(event.live_bytes, 'byte')} live"


def progress(cursor: Cursor) -> str:
    return f"step {cursor.position:,} of {len(cursor.trace.events) - 1:,}"


def live_loops(event: Event) -> str:
    task = [] if event.task is None else [f"in task {event.task}"]
    return ", ".join([*(f"{name} = {value}" for name, value in event.loops), *task])


def plane_caption(grid: Grid, plane: tuple[int, ...]) -> str:
    """`plane` has the offsets along the axes after the first two."""
    return ", ".join(f"{axis} = {low + at}" for axis, low, at in zip(grid.axes[2:], grid.mins[2:], plane, strict=True))


def window(size: int, room: int, centre: int) -> range:
    """As much of `range(size)` as there is room for, round `centre`."""
    first = max(0, min(centre - room // 2, size - room))
    return range(first, min(size, first + room))
