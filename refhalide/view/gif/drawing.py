"""One moment of some traces, as a picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from refhalide.support.errors import UsageError
from refhalide.view.gif import layout
from refhalide.view.gif.layout import AXIS_LINE, AXIS_TEXT, Arrangement, Block, Patch
from refhalide.view.gif.lettering import shortened, width_of, wrapped, write
from refhalide.view.gif.tiles import ALARM, CURRENT_LINE, INK, MUTED, PAPER, RULE, TASK_FILLS, Look, swatch, tile
from refhalide.view.traces import labels
from refhalide.view.traces.cursor import Cursor
from refhalide.view.traces.events import Cell, State, TraceData

MOST_HEIGHT = 6000
_MARGIN = 16
_INDENT = 6
# The size of each kind of text, and the height of its line.
_TITLE_TEXT, _TITLE_HEIGHT = 24, 42
_TEXT, _LINE = 18, 23
_NEST_TEXT, _NEST_LINE = 16, 21
_LEGEND_TEXT, _LEGEND_CELL = 15, 18
_MOST_NEST_LINES, _MOST_SENTENCE_LINES = 18, 8
_WIDE_GRID = 40
# A cell's size, and how tall the grids may be at that size. A taller picture is better than cells with no texture.
_SCALES = (
    *((cell, 380) for cell in (32, 28, 24, 22, 20, 18, 16)),
    *((cell, 600) for cell in (16, 14, 12)),
    *((cell, 800) for cell in (10, 8, 5, 4, 3)),
    (8, 1400),
    (3, 2400),
    (2, 2400),
    (1, MOST_HEIGHT),
)


def picture(traces: Sequence[TraceData], positions: Sequence[int]) -> Image.Image:
    """Each trace at the event with that index, side by side. A negative position counts from the end."""
    return Scene(traces).draw(positions)


class Scene:
    """The layout is fixed once, so that nothing jumps between frames. `cell` is the side of a cell, in pixels."""

    def __init__(self, traces: Sequence[TraceData]) -> None:
        if not traces:
            raise ValueError("A picture needs at least one trace.")
        self._cursors = [Cursor(trace) for trace in traces]
        is_wide = _widest_plane(traces) > _WIDE_GRID
        self._room = {1: 1400 if is_wide else 960, 2: 800 if is_wide else 600}.get(len(traces), 460)
        self._nest_lines = min(_MOST_NEST_LINES, max(len(trace.nest) for trace in traces))
        nest_height = self._nest_lines * _NEST_LINE + 14
        if len(traces) == 1 and not is_wide:
            self._nest_room = max(200, min(400, max(map(_nest_width, traces[0].nest)) + 30))
            self._grids_left, self._grids_top = self._nest_room + _MARGIN, _MARGIN + _TITLE_HEIGHT
        else:
            self._nest_room = self._room
            self._grids_left, self._grids_top = 0, _MARGIN + _TITLE_HEIGHT + nest_height
        self.cell, self._arrangements = _fitted(traces, self._room - self._grids_left)
        grids_bottom = self._grids_top + max(each.height for each in self._arrangements)
        self._status_top = max(grids_bottom, _MARGIN + _TITLE_HEIGHT + nest_height) + 18
        longest = [text for trace in traces for text in sorted({each.sentence for each in trace}, key=len)[-20:]]
        lines = max(len(wrapped(text, _TEXT, self._room - self._grids_left)) for text in longest)
        self._sentence_lines = min(_MOST_SENTENCE_LINES, lines)
        self._background = self._draw_background(traces)
        self.size = self._background.size

    def _left(self, panel: int) -> int:
        return _MARGIN + panel * (self._room + 2 * _MARGIN)

    def corner(self, panel: int, cell: Cell) -> tuple[int, int]:
        """The top left pixel of a cell of the trace with that index."""
        offsets = self._cursors[panel].offsets(cell)
        if offsets is None:
            raise ValueError(f"{cell} is not drawn.")
        column, row, *_ = (*offsets, 0, 0)
        block = next(each for each in self._arrangements[panel].blocks if each.grid.name == cell.grid)
        patch = next(each for each in block.patches if column in each.columns and each.plane == offsets[2:])
        left, top = self._origin(panel, block)
        return left + patch.left + (column - patch.columns.start) * self.cell, top + patch.top + row * self.cell

    def _origin(self, panel: int, block: Block) -> tuple[int, int]:
        return self._left(panel) + self._grids_left + block.left, self._grids_top + block.top

    def _draw_background(self, traces: Sequence[TraceData]) -> Image.Image:
        width = self._left(len(traces)) - _MARGIN
        legend_top = self._status_top + (self._sentence_lines + 2) * _LINE + 24
        entries = _legend(traces)
        sizes = [(len(looks) * _LEGEND_CELL + 6 + width_of(name, _LEGEND_TEXT), 14) for looks, name in entries]
        corners = list(layout.flow(sizes, width - 2 * _MARGIN, 14))
        image = Image.new("RGB", (width, legend_top + corners[-1][1] + _LEGEND_CELL + _MARGIN), PAPER)
        draw = ImageDraw.Draw(image)
        for top in (self._status_top - 7, legend_top - 14):
            draw.line((_MARGIN, top, width - _MARGIN, top), RULE)
        for (looks, name), (left, top) in zip(entries, corners, strict=True):
            for at, look in enumerate(looks):
                corner = _MARGIN + left + at * _LEGEND_CELL, legend_top + top
                image.paste(swatch(look, self.cell, _LEGEND_CELL), corner)
            write(image, _MARGIN + left + len(looks) * _LEGEND_CELL + 6, legend_top + top, name, _LEGEND_TEXT, INK)
        for panel, trace in enumerate(traces):
            left = self._left(panel)
            write(image, left, _MARGIN - 4, shortened(trace.title, _TITLE_TEXT, self._room), _TITLE_TEXT, INK)
            if panel:
                draw.line((left - _MARGIN, _MARGIN, left - _MARGIN, legend_top - 14), RULE)
            for block in self._arrangements[panel].blocks:
                left, top = self._origin(panel, block)
                write(image, left, top, block.heading, layout.HEADING_TEXT, INK)
                for patch in block.patches:
                    self._draw_axes(image, block, patch, left + patch.left, top + patch.top)
        return image

    def _draw_axes(self, image: Image.Image, block: Block, patch: Patch, left: int, top: int) -> None:
        grid = block.grid
        cell = self.cell
        write(image, left, top - 2 * AXIS_LINE, labels.plane_caption(grid, patch.plane), AXIS_TEXT, INK)
        if grid.extents:
            columns = [grid.mins[0] + at for at in patch.columns]
            widest = max(width_of(str(end), AXIS_TEXT) for end in (columns[0], columns[-1]))
            for at in _ticks(columns, (widest + 5) / cell):
                inset = max(0, (cell - width_of(str(columns[at]), AXIS_TEXT)) // 2)
                write(image, left + at * cell + inset, top - AXIS_LINE, str(columns[at]), AXIS_TEXT, MUTED)
        if len(grid.extents) > 1:
            rows = range(grid.mins[1], grid.mins[1] + grid.extents[1])
            for at in _ticks(rows, AXIS_TEXT / cell):
                text = str(rows[at])
                middle = top + at * cell + cell // 2
                write(image, left - 5 - width_of(text, AXIS_TEXT), middle - 8, text, AXIS_TEXT, MUTED)

    def draw(self, positions: Sequence[int]) -> Image.Image:
        """One frame, with each trace at the event with that index."""
        image = self._background.copy()
        for panel, (cursor, position) in enumerate(zip(self._cursors, positions, strict=True)):
            cursor.go(position + len(cursor.trace.events) if position < 0 else position)
            self._draw_nest(image, cursor, self._left(panel))
            self._draw_grids(image, cursor, panel)
            self._draw_status(image, cursor, self._left(panel))
        return image

    def _draw_nest(self, image: Image.Image, cursor: Cursor, left: int) -> None:
        nest = cursor.trace.nest
        draw = ImageDraw.Draw(image)
        # Scrolling by half a page keeps the text still while an inner loop runs.
        half = max(1, self._nest_lines // 2)
        shown = labels.window(len(nest), self._nest_lines, cursor.event.line // half * half + half // 2)
        for row, line in enumerate(shown):
            top = _MARGIN + _TITLE_HEIGHT + row * _NEST_LINE
            if line == cursor.current_line:
                draw.rectangle((left, top, left + self._nest_room - 1, top + _NEST_LINE - 1), CURRENT_LINE)
                draw.polygon([(left + 3, top + 4), (left + 13, top + 10), (left + 3, top + 16)], INK)
            indent = 20 + min(_indent(nest[line]), self._nest_room // 2)
            is_cut = (line == shown[0] and line > 0) or (line == shown[-1] and line < len(nest) - 1)
            text = "..." if is_cut else shortened(nest[line].strip(), _NEST_TEXT, self._nest_room - indent)
            write(image, left + indent, top, text, _NEST_TEXT, INK)

    def _draw_grids(self, image: Image.Image, cursor: Cursor, panel: int) -> None:
        for block in self._arrangements[panel].blocks:
            grid = block.grid
            left, top = self._origin(panel, block)
            counts = labels.grid_counts(grid, cursor.counts[grid.memory_of or grid.name])
            write(image, left, top + layout.COUNTS_TOP, counts, layout.COUNTS_TEXT, MUTED)
            if not grid.cells:
                continue
            shape = (*layout.columns_and_rows(grid), *grid.extents[2:])
            codes = cursor.tasks[grid.name] * len(State) + cursor.states[grid.name]
            kinds, which = np.unique(codes, return_inverse=True)
            looks = [Look(State(k % len(State)), k // len(State), grid.role == "input") for k in kinds.tolist()]
            atlas = np.stack([np.asarray(tile(look, self.cell)) for look in looks])
            for patch in block.patches:
                part: Any = (slice(patch.columns.start, patch.columns.stop), slice(None), *patch.plane)
                cells = which.reshape(shape)[part]
                pixels = atlas[cells].transpose(1, 2, 0, 3, 4).reshape(shape[1] * self.cell, -1, 3)
                image.paste(Image.fromarray(pixels), (left + patch.left, top + patch.top))
        reading, writing = set(cursor.reading()), set(cursor.writing())
        for cell in reading | writing:
            if (at := cursor.offsets(cell)) is not None:
                state, task = cursor.state_and_task(cell.grid, at)
                look = Look(state, task, False, cell in reading, cell in writing)
                image.paste(tile(look, self.cell), self.corner(panel, cell))

    def _draw_status(self, image: Image.Image, cursor: Cursor, left: int) -> None:
        # Under the grids, since a frame of a GIF costs by the rectangle that holds all its changes.
        event = cursor.event
        top = self._status_top
        most = self._sentence_lines
        room = self._room - self._grids_left
        left += self._grids_left
        write(image, left, top, f"{labels.progress(cursor)}:  {labels.running_counts(event)}", _NEST_TEXT, INK)
        write(image, left, top + _NEST_LINE, shortened(labels.live_loops(event), _NEST_TEXT, room), _NEST_TEXT, MUTED)
        lines = wrapped(event.sentence, _TEXT, room)
        lines[most - 1 :] = [shortened(" ".join(lines[most - 1 :]), _TEXT, room)]
        for row, line in enumerate(lines):
            write(image, left, top + (row + 2) * _LINE, line, _TEXT, ALARM if event.kind == "finding" else INK)


def _indent(line: str) -> int:
    return (len(line) - len(line.lstrip())) * _INDENT


def _nest_width(line: str) -> int:
    return _indent(line) + width_of(line.strip(), _NEST_TEXT)


def _ticks(coordinates: Sequence[int], least_step: float) -> list[int]:
    """The indices worth a number. Powers of two fall where vectors and tiles begin."""
    step = 1
    while step < least_step:
        step *= 2
    return [at for at, coordinate in enumerate(coordinates) if coordinate % step == 0] or [0]


def _widest_plane(traces: Sequence[TraceData]) -> int:
    return max(grid.extents[0] if len(grid.extents) > 1 else 1 for trace in traces for grid in trace._grids)


def _fitted(traces: Sequence[TraceData], room: int) -> tuple[int, list[Arrangement]]:
    """One size of cell for all, so that areas can be compared."""
    most_counts: list[dict[str, tuple[int, ...]]] = [{} for _ in traces]
    for most, trace in zip(most_counts, traces, strict=True):
        for name, *numbers in (counts for event in trace for counts in event._counts):
            most[name] = tuple(map(max, numbers, most.get(name, numbers)))
    cells = max(sum(grid.cells for grid in trace._grids) for trace in traces)
    for cell, height in _SCALES:
        # A plane is easier to read whole with small cells than cut into bands.
        if cells * cell * cell > room * height or (cell > 10 and _widest_plane(traces) * cell > room - 30):
            continue
        found = [layout.arrange(each._grids, cell, room, most) for each, most in zip(traces, most_counts, strict=True)]
        if all(each.height <= height for each in found):
            return cell, found
    raise UsageError(f"The grids do not fit in a picture {MOST_HEIGHT:,} pixels tall. Try a smaller --size, or --html.")


def _legend(traces: Sequence[TraceData]) -> list[tuple[list[Look], str]]:
    entries = [([Look(State.COMPUTED, is_input=True)], "input")]
    entries += [([Look(state)], name) for state, name in labels.STATE_NAMES.items()]
    entries += [([Look(State.COMPUTED, is_read=True)], labels.READING)]
    entries += [([Look(State.COMPUTED, is_written=True)], labels.WRITING)]
    tasks = sorted({event.task for trace in traces for event in trace if event.task is not None})[: len(TASK_FILLS)]
    if tasks:
        entries.append(([Look(State.COMPUTED, task) for task in tasks], "computed by that parallel task"))
    return entries
