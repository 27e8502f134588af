"""The captions and numbers that both views put round a trace."""

from collections.abc import Sequence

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
    """A grid's title: its name with its axes, or the folds of a Func's memory."""
    if grid.role == "memory":
        folds = ", ".join(f"{grid.axes[axis]} % {factor}" for axis, factor in grid.folds.items())
        return f"{grid.memory_of} in memory ({folds})"
    return f"{grid.name}({', '.join(grid.axes)})" + ("" if grid.role == "func" else f", {grid.role}")


def grid_counts(grid: Grid, counts: tuple[int, ...]) -> str:
    """`counts` are those of the grid's Func or input."""
    stores, loads, live_bytes = counts
    if grid.role == "memory":
        return counted(live_bytes, "byte")
    if grid.role == "input":
        return counted(loads, "load")
    return f"{counted(stores, 'store')}, {counted(loads, 'load')}"


def show_values(values: Sequence[object]) -> str:
    """One value as it is, and a Tuple's in brackets."""
    return str(values[0]) if len(values) == 1 else f"({', '.join(map(str, values))})"


def running_counts(event: Event) -> str:
    """The stores, loads and live bytes after an event."""
    return f"{counted(event.stores, 'store')}, {counted(event.loads, 'load')}, {counted(event.live_bytes, 'byte')} live"


def progress(cursor: Cursor) -> str:
    """As in "step 3 of 40"."""
    return f"step {cursor.position:,} of {len(cursor.trace.events) - 1:,}"


def live_loops(event: Event) -> str:
    """The value of each loop around an event, and its task."""
    task = [] if event.task is None else [f"in task {event.task}"]
    return ", ".join([*(f"{name} = {value}" for name, value in event.loops), *task])


def plane_caption(grid: Grid, plane: tuple[int, ...]) -> str:
    """`plane` has the offsets along the axes after the first two."""
    return ", ".join(f"{axis} = {low + at}" for axis, low, at in zip(grid.axes[2:], grid.mins[2:], plane, strict=True))


def window(size: int, room: int, centre: int) -> range:
    """As much of `range(size)` as there is room for, round `centre`."""
    first = max(0, min(centre - room // 2, size - room))
    return range(first, min(size, first + room))
