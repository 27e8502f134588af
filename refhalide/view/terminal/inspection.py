"""Answers in words: about a pixel, about each Func's counts, and about several schedules."""

from collections.abc import Sequence

from refhalide.support.errors import show_point
from refhalide.support.wording import aligned
from refhalide.view.traces import labels
from refhalide.view.traces.cursor import Cursor
from refhalide.view.traces.events import Cell, State, Trace, Write

_MOST_LISTED = 12


def named(cell: Cell) -> str:
    return show_point(cell.grid, cell.point)


def _listed(items: Sequence[str], total: int) -> str:
    return ", ".join(items) + f" and {total - len(items):,} more" * (total > len(items))


def _values(write: Write) -> str:
    text = ", ".join(map(str, write.values))
    return text if len(write.values) == 1 else f"({text})"


def _value_before(cursor: Cursor, cell: Cell, position: int) -> str:
    grid = cursor.grids.get(cell.grid)
    if grid and grid.role == "input" and (index := grid.index(cell.point)) is not None:
        return str(grid.values[index])
    earlier = [write for at, write in cursor.history(cell) if at < position]
    return _values(earlier[-1]) if earlier else "unwritten"


def inspect(cursor: Cursor, cell: Cell) -> list[str]:
    """The cell must be one that is drawn."""
    if cursor.grids[cell.grid].role == "input":
        return [f"{named(cell)} = {_value_before(cursor, cell, 0)}, an input."]
    state = State(int(cursor.states[cell.grid][cursor.offsets(cell)]))
    history = list(cursor.history(cell))
    past = [(at, write) for at, write in history if at <= cursor.position]
    future = [at for at, _ in history[len(past) :]]
    lines = [f"{named(cell)} is {labels.STATE_NAMES[state]}."]
    if past:
        at, write = past[-1]
        point = "" if write.cell == cell else f" as {named(write.cell)}"
        lines.append(f"Step {at:,} wrote {_values(write)}{point}.")
        reads = [f"{named(each)} = {_value_before(cursor, each, at)}" for each in write.reads[:_MOST_LISTED]]
        lines.append(f"It read {_listed(reads, len(write.reads)) or 'nothing'}.")
    for verb, steps in (("was also", [at for at, _ in past[:-1]]), ("will be", future)):
        if steps:
            numbers = _listed([str(at) for at in steps[:_MOST_LISTED]], len(steps))
            lines.append(f"It {verb} written at step{'s' * (len(steps) > 1)} {numbers}.")
    return lines if history else [*lines, "Nothing writes it."]


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    rows = [[labels.printable(text) for text in row] for row in rows]
    return aligned(rows, "<" + ">" * (len(rows[0]) - 1))


def counts_table(cursor: Cursor) -> list[str]:
    names = [name for name, grid in cursor.grids.items() if grid.role != "memory"]
    rows = [[name, *(f"{number:,}" for number in cursor.counts[name])] for name in names]
    return _table([["so far", "stores", "loads", "live bytes"], *rows])


def totals_table(traces: Sequence[Trace], current: int | None = None) -> list[str]:
    rows = [["", "stores", "loads", "repeated", "wasted", "peak bytes", "tasks", "lanes"]]
    for at, trace in enumerate(traces):
        all_ = trace._totals
        numbers = all_.stores, all_.loads, all_.repeated, all_.wasted, all_.peak_bytes, all_.tasks, all_.lanes
        rows.append([f"{'>' if at == current else ' '}{at + 1} {trace.title}", *(f"{each:,}" for each in numbers)])
    return _table(rows)
