"""The stepper's screen, as styled lines that fit a terminal."""

import math
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import click

from refhalide.support.wording import counted
from refhalide.view.terminal import glyphs, inspection
from refhalide.view.terminal.debugger import Debugger
from refhalide.view.terminal.glyphs import Crop
from refhalide.view.traces import labels
from refhalide.view.traces.cursor import Cursor
from refhalide.view.traces.events import Grid

_KEYS = "s step  n over  o out  b back  p play  g go  i inspect  ? help  q quit"
_LEAST_GRID_WIDTH, _LEAST_GRID_HEIGHT = 16, 5
_GAP = 2
_LEAST_BODY = 7
_SENTENCE_LINES = 2


class _Table(NamedTuple):
    """Grids in equal boxes, `across` to a row."""

    crops: Sequence[Crop]
    across: int
    width: int
    pitch: int

    @property
    def coverage(self) -> tuple[int, float]:
        """How many grids it shows, and how much of them."""
        return len(self.crops), sum(crop.share for crop in self.crops)


def wrapped(lines: Sequence[str], width: int) -> list[str]:
    """The lines made printable, and wrapped to `width`."""
    return [part for line in lines for part in textwrap.wrap(labels.printable(line), width) or [""]]


def screen(debugger: Debugger, message: Sequence[str], width: int, height: int, keys: str = _KEYS) -> list[str]:
    """At most `height` lines. On a small terminal the table, the legend and then the body make way for the words."""
    cursor = debugger.cursor
    event = cursor.event
    progress = f"  {labels.progress(cursor)}"
    title = _cut(_cut(cursor.trace.title, width - len(progress)) + progress, width)
    sentence = wrapped([event.sentence], width)
    sentence += [""] * (_SENTENCE_LINES - len(sentence))
    words = [
        *(click.style(line, fg="red" if event.kind == "finding" else None, bold=True) for line in sentence),
        _cut(labels.live_loops(event), width),
        _cut(labels.running_counts(event), width),
        *(click.style(line, fg="cyan") for line in wrapped(message, width)),
    ]
    room = height - len(words) - 2
    extras: list[str] = []
    table = inspection.totals_table(debugger.traces, debugger.current) if len(debugger.traces) > 1 else []
    for extra in (glyphs.legend(width), [_cut(line, width) for line in table]):
        if room - len(extra) >= _LEAST_BODY and all(glyphs.visible_length(line) <= width for line in extra):
            room -= len(extra)
            extras += extra
    body = _body(cursor, width, room) if room > 0 else []
    if keys:
        body += [""] * (room - len(body))
    # The last line may be a prompt, whose end is what matters.
    last = labels.printable(keys)
    last = last[:width] if keys == _KEYS else last[1 - width :]
    return [*[click.style(title, bold=True), *body, *extras, *words][: height - 1], last]


def _cut(text: str, width: int) -> str:
    text = labels.printable(text)
    return text if len(text) <= width else text[: max(0, width - 1)] + "~"


def _nest(cursor: Cursor, width: int, height: int) -> list[str]:
    nest = cursor.trace.nest
    lines = []
    for line in labels.window(len(nest), height, cursor.event.line):
        text = nest[line].lstrip()
        indent = min((len(nest[line]) - len(text)) // 2, width // 3)
        is_current = line == cursor.current_line
        text = _cut(("> " if is_current else "  ") + " " * indent + text, width)
        lines.append(click.style(text, reverse=True) if is_current else text)
    return lines


def _body(cursor: Cursor, width: int, height: int) -> list[str]:
    """The nest goes beside the grids or above them, whichever shows more."""
    nest = cursor.trace.nest
    nest_width = min(max(map(len, nest)) + 2, width * 2 // 5)
    nest_height = min(len(nest), max(1, height // 3))
    beside = _best_table(cursor, width - nest_width - _GAP, height)
    below = _best_table(cursor, width, height - nest_height)
    if beside and (not below or beside.coverage >= below.coverage):
        return glyphs.beside([_nest(cursor, nest_width, height), _grids(cursor, beside)], [nest_width + _GAP, 0])
    return [*_nest(cursor, width, nest_height), *_grids(cursor, below)] if below else _nest(cursor, width, height)


def _nearest(cursor: Cursor, count: int) -> list[Grid]:
    """In their own order: those being written or read, and then the current Func's neighbours."""
    names = list(cursor.grids)
    written, read = ({cell.grid for cell in cells} for cells in (cursor.writing(), cursor.reading()))
    centre = names.index(cursor.event.func) if cursor.event.func in names else len(names)
    ranked = sorted(names, key=lambda name: (name not in written, name not in read, abs(names.index(name) - centre)))
    return [grid for name, grid in cursor.grids.items() if name in ranked[:count]]


def _best_table(cursor: Cursor, width: int, height: int) -> _Table | None:
    most_across = (width + _GAP) // (_LEAST_GRID_WIDTH + _GAP)
    if len(cursor.grids) > most_across * (height // _LEAST_GRID_HEIGHT):
        height -= 1  # For the line that counts those left out.
    most_down = height // _LEAST_GRID_HEIGHT
    if most_across < 1 or most_down < 1:
        return None
    grids = _nearest(cursor, most_across * most_down)
    tables = []
    for across in range(math.ceil(len(grids) / most_down), min(most_across, len(grids)) + 1):
        box = (width + _GAP) // across - _GAP, height // math.ceil(len(grids) / across)
        tables += [_Table([Crop(grid, *box, pitch) for grid in grids], across, box[0], pitch) for pitch in (1, 2)]
    return max(reversed(tables), key=lambda table: (table.coverage, table.pitch))


def _grids(cursor: Cursor, table: _Table) -> list[str]:
    lines = []
    for first in range(0, len(table.crops), table.across):
        row = [crop.lines(cursor) for crop in table.crops[first : first + table.across]]
        lines += glyphs.beside(row, [table.width + _GAP] * len(row))
    if hidden := len(cursor.grids) - len(table.crops):
        lines.append(click.style(f"+{counted(hidden, 'grid')}", dim=True))
    return lines
