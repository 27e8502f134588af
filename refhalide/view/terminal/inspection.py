"""Answers in words: about a pixel, about each Func's counts, and about several schedules."""

from collections.abc import Sequence
from dataclasses import astuple

from refhalide.support.errors import show_point
from refhalide.support.wording import aligned
from refhalide.view.traces import labels
from refhalide.view.traces.cursor import Cursor
from refhalide.view.traces.events import Cell, State, TraceData

_MOST_LISTED = 12


def named(cell: Cell) -> str:
    """A cell as `f(3, 2)`."""
    return show_point(cell.grid, cell.point)


def _listed(items: Sequence[str], total: int) -> str:
    more = f" and {total - len(items):,} more" if total > len(items) else ""
    return ", ".join(items) + more


def _value_before(cursor: Cursor, cell: Cell, position: int) -> str:
    grid = cursor.grids.get(cell.grid)
    if grid and grid.role == "input" and (index := grid.index(cell.point)) is not None:
        return str(grid.values[index])
    earlier = [write for at, write in cursor.history(cell) if at < position]
    return labels.show_values(earlier[-1].values) if earlier else "unwritten"


def inspect(cursor: Cursor, cell: Cell) -> list[str]:
    """Sentences on a cell's value, what it read, and when it is written. The cell must be one that is drawn."""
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
        lines.append(f"Step {at:,} wrote {labels.show_values(write.values)}{point}.")
        reads = [f"{named(each)} = {_value_before(cursor, each, at)}" for each in write.reads[:_MOST_LISTED]]
        lines.append(f"It read {_listed(reads, len(write.reads)) or 'nothing'}.")
    for verb, steps in (("was also", [at for at, _ in past[:-1]]), ("will be", future)):
        if steps:
            numbers = _listed([str(at) for at in steps[:_MOST_LISTED]], len(steps))
            lines.append(f"It {verb} written at step{'s' if len(steps) > 1 else ''} {numbers}.")
    return lines if history else [*lines, "Nothing writes it."]


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    rows = [[labels.printable(text) for text in row] for row in rows]
    return aligned(rows, "<" + ">" * (len(rows[0]) - 1))


def counts_table(cursor: Cursor) -> list[str]:
    """Each Func's and input's counts up to the cursor."""
    names = [name for name, grid in cursor.grids.items() if grid.role != "memory"]
    rows = [[name, *(f"{number:,}" for number in cursor.counts[name])] for name in names]
    return _table([["so far", "stores", "loads", "live bytes"], *rows])


def totals_table(traces: Sequence[TraceData], current: int | None = None) -> list[str]:
    """A row of totals for each trace, with a mark on the `current` one."""
    rows = [["", "work", "stores", "loads", "repeated", "wasted", "peak bytes", "tasks", "lanes"]]
    for at, trace in enumerate(traces):
        *others, work = astuple(trace._totals)
        numbers = [sum(work.values()), *others]
        rows.append([f"{'>' if at == current else ' '}{at + 1} {trace.title}", *(f"{each:,}" for each in numbers)])
    return _table(rows)
