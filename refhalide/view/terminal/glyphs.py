"""A grid as lines of characters. Each state has a glyph of its own, so colour only helps."""

import itertools
import math
from collections.abc import Sequence

import click

from refhalide.view.traces import labels
from refhalide.view.traces.cursor import NO_TASK, Cursor
from refhalide.view.traces.events import Cell, Grid, Point, State

# Long enough to span an inner loop, so that a cropped grid stays put while another is written.
_LOOK_BACK = 300
_INPUT = click.style(":", dim=True)
_READ, _WRITTEN = click.style("R", fg="black", bg="bright_yellow"), click.style("W", bold=True, reverse=True)
_STATES = {
    State.UNALLOCATED: click.style(".", dim=True),
    State.ALLOCATED: "o",
    State.COMPUTED: click.style("#", fg="bright_blue"),
    State.RECOMPUTED: click.style("+", fg="yellow", bold=True),
    State.OVERCOMPUTED: click.style("^", fg="magenta", bold=True),
    State.MASKED: click.style("x", fg="red"),
    State.EVICTED: click.style("/", dim=True),
}
_TASK_COLOURS = ("cyan", "green", "bright_blue", "bright_magenta", "bright_green")
_TASKS = [click.style(str(task), fg=_TASK_COLOURS[task % len(_TASK_COLOURS)]) for task in range(10)]


def visible_length(text: str) -> int:
    """The length of the text without its colour codes."""
    return len(click.unstyle(text))


def beside(columns: Sequence[Sequence[str]], widths: Sequence[int]) -> list[str]:
    """Sets columns of lines side by side, each padded to its width."""
    return [
        "".join(text + " " * (width - visible_length(text)) for text, width in zip(row, widths, strict=False)).rstrip()
        for row in itertools.zip_longest(*columns, fillvalue="")
    ]


def legend(width: int) -> list[str]:
    """What each glyph means, in lines of at most `width`."""
    entries = [(_INPUT, "input"), *((_STATES[state], name) for state, name in labels.STATE_NAMES.items())]
    entries += [(_READ, labels.READING), (_WRITTEN, labels.WRITING), (f"{_TASKS[0]}-{_TASKS[9]}", "task")]
    lines: list[str] = []
    for entry in map(" ".join, entries):
        if lines and visible_length(f"{lines[-1]}  {entry}") <= width:
            lines[-1] += f"  {entry}"
        else:
            lines.append(entry)
    return lines


def _focus(cursor: Cursor, grid: Grid) -> Point:
    """The offsets of the cell that was touched last."""
    for event in reversed(cursor.trace.events[max(0, cursor.position - _LOOK_BACK) : cursor.position + 1]):
        for write in event.writes[len(event.writes) // 2 :][:1]:
            for touched in (write.cell, *write.reads):
                for cell in (touched, event._slots.get(touched, touched)):
                    if cell.grid == grid.name and (offsets := cursor.offsets(cell)) is not None:
                        return offsets
    return (0,) * len(grid.extents)


class Crop:
    """What fits of a grid in a box of characters, under a heading. A cell takes `pitch` columns."""

    def __init__(self, grid: Grid, width: int, height: int, pitch: int) -> None:
        self._grid = grid
        self._width = width
        self._pitch = pitch
        axis = min(1, len(grid.extents) - 1)
        ends = [grid.mins[axis], grid.mins[axis] + grid.extents[axis] - 1] if grid.extents else []
        self._gutter = max((len(str(end)) + 1 for end in ends), default=0)
        across, down, *rest = (*grid.extents, 1, 1)
        self._columns = max(1, min(across, (width - self._gutter) // pitch))
        if len(grid.extents) == 1:
            # A row of ten or twenty is easier to count along.
            self._columns -= self._columns % 10 if 10 < self._columns < across else 0
            down = math.ceil(across / self._columns)
        self._down = down
        self._all_planes = math.prod(rest)
        self._rows = max(1, min(down, height - min(3, max(1, len(grid.extents)))))
        caption = len(labels.plane_caption(grid, tuple(extent - 1 for extent in grid.extents[2:])))
        self._plane_width = max(self._gutter + self._columns * pitch, caption) + 1
        self._planes = max(1, min(self._all_planes, (width + 1) // self._plane_width))
        self.share = min(1.0, self._columns * self._rows * self._planes / max(1, grid.cells))

    def lines(self, cursor: Cursor) -> list[str]:
        """The heading and the cells at the cursor, around the cell that was touched last."""
        grid = self._grid
        note = " (part)" if self.share < 1 else ""
        heading = labels.printable(labels.heading(grid))
        if len(heading + note) > self._width:
            heading = labels.printable(grid.name)[: max(1, self._width - len(note))]
        marks = dict.fromkeys(cursor.reading(), _READ) | dict.fromkeys(cursor.writing(), _WRITTEN)
        focus = _focus(cursor, grid)
        number = 0
        for at, extent in zip(focus[:1:-1], grid.extents[:1:-1], strict=True):
            number = number * extent + at
        shown = labels.window(self._all_planes, self._planes, number) if grid.cells else range(0)
        strides = [math.prod(grid.extents[2:axis]) for axis in range(2, len(grid.extents))]
        planes = [tuple(n // s % e for s, e in zip(strides, grid.extents[2:], strict=True)) for n in shown]
        texts = [self._plane(cursor, marks, focus, plane) for plane in planes]
        return [click.style(heading + note, bold=True), *beside(texts, [self._plane_width] * len(texts))]

    def _plane(self, cursor: Cursor, marks: dict[Cell, str], focus: Point, plane: Point) -> list[str]:
        grid = self._grid

        def row(label: object, cells: list[Point]) -> str:
            glyphs = (" " * (self._pitch - 1)).join(self._glyph(cursor, marks, at) for at in cells)
            return click.style(f"{label} ".rjust(self._gutter), dim=True) + glyphs if self._gutter else glyphs

        if not grid.extents:
            return [row("", [()])]
        if len(grid.extents) == 1:
            starts = [n * self._columns for n in labels.window(self._down, self._rows, focus[0] // self._columns)]
            spans = [range(start, min(grid.extents[0], start + self._columns)) for start in starts]
            return [row(grid.mins[0] + span.start, [(x,) for x in span]) for span in spans]
        xs = labels.window(grid.extents[0], self._columns, focus[0])
        ys = labels.window(self._down, self._rows, focus[1])
        caption = [labels.printable(labels.plane_caption(grid, plane))[: self._width]] if plane else []
        return [*caption, self._ruler(xs), *(row(grid.mins[1] + y, [(x, y, *plane) for x in xs]) for y in ys)]

    def _ruler(self, xs: range) -> str:
        text = ""
        for column, x in enumerate(self._grid.mins[0] + at for at in xs):
            start = column * self._pitch
            is_free = start > len(text) and start + len(str(x)) <= len(xs) * self._pitch
            if not column or (is_free and x % 4 == 0):
                text = text.ljust(start) + str(x)
        return " " * self._gutter + click.style(text, dim=True)

    def _glyph(self, cursor: Cursor, marks: dict[Cell, str], offsets: Point) -> str:
        grid = self._grid
        if mark := marks.get(Cell(grid.name, tuple(map(sum, zip(offsets, grid.mins, strict=True))))):
            return mark
        if grid.role == "input":
            return _INPUT
        state, task = cursor.state_and_task(grid.name, offsets)
        return _TASKS[task % len(_TASKS)] if state is State.COMPUTED and task != NO_TASK else _STATES[state]
