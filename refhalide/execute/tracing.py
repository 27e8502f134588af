"""The executor's events, and a listener that prints them as Halide's traces."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from refhalide.execute.statistics import Region
from refhalide.ir.expr import FuncSymbol, ImageSymbol
from refhalide.ir.printing import show_value
from refhalide.ir.program import Program
from refhalide.ir.types import Kind, ScalarType
from refhalide.lower.graph import Target

# Each dimension's min and extent.
Bounds = Sequence[tuple[int, int]]
_TYPE_CODES = {Kind.INT: 0, Kind.UINT: 1, Kind.FLOAT: 2, Kind.BFLOAT: 4}


class Listener(Protocol):
    """Coordinates and values are arrays where the lanes of a vector go together."""

    def access(
        self, event: str, target: Target, element: int, type_: ScalarType, point: Sequence[Any], value: Any
    ) -> None:
        """`event` is "Load" or "Store"."""

    def region(self, event: str, target: Target, bounds: Bounds) -> None:
        """`event` is "Begin realization", "Produce", "End produce", "Consume", "End consume" or "End realization"."""


class Tracer:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._traces: dict[Target, frozenset[str]] = {
            f: function.schedule.traces for f, function in program.functions.items()
        }
        self._traces |= {symbol: frozenset(["loads"] * image.traced) for symbol, image in program.images.items()}
        self.is_wanted = any(self._traces.values())

    def begin(self, regions: Mapping[Target, Region]) -> None:
        """`regions` is what the whole pipeline requires of each Func and image."""
        print(f"Begin pipeline {self._pipeline}.0()")
        for target, (mins, extents) in regions.items():
            if self._traces[target]:
                function = self._program.functions[target] if isinstance(target, FuncSymbol) else None
                types = [target.type] if isinstance(target, ImageSymbol) else function.types if function else []
                numbers = [len(types), *(n for type_ in types for n in (_TYPE_CODES[type_.kind], type_.bits, 1))]
                numbers += [len(mins), *(n for pair in zip(mins, extents, strict=True) for n in pair)]
                print(f'Tag {target.name}.0() tag = "func_type_and_dim: {" ".join(map(str, numbers))}"')
        for func in [
            target for target in reversed(list(regions)) if isinstance(target, FuncSymbol) and self._traces[target]
        ]:
            for tag in self._program.functions[func].schedule.trace_tags:
                print(f'Tag {func.name}.0() tag = "{tag}"')

    def end(self) -> None:
        print(f"End pipeline {self._pipeline}.0()")

    @property
    def _pipeline(self) -> str:
        return self._program.outputs[0].name.replace("$", "_")

    def access(
        self, event: str, target: Target, element: int, type_: ScalarType, point: Sequence[Any], value: Any
    ) -> None:
        if ("loads" if event == "Load" else "stores") in self._traces[target]:
            *columns, values = np.broadcast_arrays(*point, value)
            shown = [", ".join(map(str, column.ravel().tolist())) for column in columns]
            shown.append(", ".join(show_value(type_, each) for each in values.ravel().tolist()))
            *where, what = [f"<{text}>" for text in shown] if values.size > 1 else shown
            print(f"{event} {target.name}.{element}({', '.join(where)}) = {what}")

    def region(self, event: str, target: Target, bounds: Bounds) -> None:
        if "realizations" in self._traces[target] and not isinstance(target, ImageSymbol):
            print(f"{event} {target.name}.0({', '.join(f'{low}, {extent}' for low, extent in bounds)})")
