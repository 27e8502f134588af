"""Traces as the browser reads them: JSON, deflated, in base 64, so that no name can be taken for markup.

The cells of all a trace's grids are numbered in one run. Values go as text, since JSON has no NaN and JavaScript
rounds 64-bit integers.
"""

import base64
import functools
import itertools
import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from refhalide.view.traces.events import Cell, Event, Grid, TraceData
from refhalide.view.traces.labels import show_values

_NOT_DRAWN = -1


def pack(traces: Sequence[TraceData]) -> str:
    """The text that the page embeds for these traces."""
    text = json.dumps([_Packer(trace).packed() for trace in traces], separators=(",", ":"))
    return base64.b64encode(zlib.compress(text.encode())).decode()


class _Packer:
    def __init__(self, trace: TraceData) -> None:
        self._trace = trace
        self._numbers = {grid.name: number for number, grid in enumerate(trace._grids)}
        self._firsts = [0, *itertools.accumulate(grid.cells for grid in trace._grids)]
        self._cell = functools.cache(self._number_of)

    def _number_of(self, cell: Cell) -> int:
        number = self._numbers.get(cell.grid)
        if number is None or (index := self._trace._grids[number].index(cell.point)) is None:
            return _NOT_DRAWN
        return self._firsts[number] + index

    def packed(self) -> dict[str, Any]:
        trace = self._trace
        return {
            "title": trace.title,
            "nest": list(trace.nest),
            "ends": [trace._lines_inside(line).stop for line in range(len(trace.nest))],
            "parents": [trace._line_around(line) for line in range(len(trace.nest))],
            "algorithm": [each._asdict() for each in trace._algorithm],
            "schedule": [each._asdict() for each in trace._schedule],
            "totals": asdict(trace._totals),
            "grids": [self._grid(grid) for grid in trace._grids],
            "events": [self._event(event) for event in trace.events],
        }

    def _grid(self, grid: Grid) -> dict[str, Any]:
        return {
            "name": grid.name,
            "role": grid.role,
            "axes": grid.axes,
            "mins": grid.mins,
            "extents": grid.extents,
            "folded": list(grid.folds),
            "memoryOf": grid.memory_of,
            "values": list(map(str, grid.values)),
            "first": self._firsts[self._numbers[grid.name]],
            "cells": grid.cells,
        }

    def _event(self, event: Event) -> list[Any]:
        """In the order that `unpackEvent` in cursor.js reads."""
        cell = self._cell
        numbers = self._numbers
        return [
            event.kind,
            event.sentence,
            event.line,
            event.func,
            event.loops,
            event.task,
            (event.stores, event.loads, event.live_bytes),
            event._source,
            [(cell(each.cell), show_values(each.values), list(map(cell, each.reads))) for each in event.writes],
            [(numbers[region.grid], region.mins, region.extents, state) for region, state in event._regions],
            [(cell(changed), state) for changed, state in event._changes],
            [(cell(point), cell(slot)) for point, slot in event._slots.items()],
            [(numbers[name], *counts) for name, *counts in event._counts if name in numbers],
            list(map(cell, event._suspects)),
            [(cell(each), is_in) for each, is_in in event._cached],
        ]
