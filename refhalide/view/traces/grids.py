"""Which grids a trace has, and how much of each is worth drawing."""

from collections.abc import Iterator, Mapping
from typing import Any

from refhalide.ir.expr import FuncSymbol, ImageSymbol
from refhalide.ir.program import Request
from refhalide.lower.graph import Target
from refhalide.view.traces.events import Grid, Point, Region

# An input is drawn whole unless that is this many times what is read of it.
_MOST_UNREAD = 4


def memory_name(func: str) -> str:
    """The name of the grid of a Func's folded memory. It cannot clash, since no Func's name has a dot."""
    return f"{func}.memory"


class Extents:
    """The bounding box of all that a replay touches of each Func and input."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._boxes: dict[Target, list[list[int]]] = {}
        self._memories: dict[Target, tuple[Point, Mapping[int, int]]] = {}

    def touched(self, target: Target, point: Point) -> None:
        """Grows the target's box to hold a point."""
        box = self._boxes.get(target)
        if box is None:
            self._boxes[target] = [[at, at] for at in point]
            return
        for ends, at in zip(box, point, strict=True):
            if at < ends[0]:
                ends[0] = at
            elif at > ends[1]:
                ends[1] = at

    def allocated(self, func: FuncSymbol, region: Region, memory: Region | None, folds: Mapping[int, int]) -> None:
        """Grows a Func's box to hold an allocation. `memory` is its physical region, if it is folded."""
        self.touched(func, region.mins)
        maxes = tuple(low + max(1, extent) - 1 for low, extent in zip(region.mins, region.extents, strict=True))
        self.touched(func, maxes)
        if memory:
            before = self._memories.get(func, (memory.extents,))[0]
            self._memories[func] = tuple(map(max, before, memory.extents)), folds

    def grids(self) -> list[Grid]:
        """Inputs, and then producers before consumers."""
        inputs = [self._input(image) for image in self._request.inputs if image in self._boxes]
        funcs = [func for func in self._request.program.functions if func in self._boxes]
        return [*inputs, *(grid for func in funcs for grid in self._of_func(func))]

    def _of_func(self, func: FuncSymbol) -> Iterator[Grid]:
        program = self._request.program
        box = self._boxes[func]
        name = program.names[func]
        axes = _readable(program.functions[func].args)
        extents, folds = self._memories.get(func, ((), {}))
        mins, sizes = tuple(low for low, _ in box), tuple(high - low + 1 for low, high in box)
        yield Grid(name, "output" if func in program.outputs else "func", axes, mins, sizes, folds)
        if folds:
            yield Grid(memory_name(name), "memory", axes, (0,) * len(axes), extents, folds, name)

    def _input(self, image: ImageSymbol) -> Grid:
        array = self._request.inputs[image]
        sides = zip(self._boxes[image], array.mins, array.data.shape, strict=True)
        spans = [(max(0, low - first - 1), min(size, high - first + 2)) for (low, high), first, size in sides]
        window: Any = (*[slice(*span) for span in spans], ...)
        if array.data.size <= _MOST_UNREAD * array.data[window].size:
            spans = [(0, size) for size in array.data.shape]
            window = ...
        mins = tuple(first + start for first, (start, _) in zip(array.mins, spans, strict=True))
        data = array.data[window]
        axes = _readable(tuple(f"_{d}" for d in range(image.dimensions)))
        return Grid(self._request.program.names[image], "input", axes, mins, data.shape, values=data.T.ravel().tolist())


def _readable(axes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple({"_0": "x", "_1": "y", "_2": "c"}.get(axis, axis) for axis in axes)
