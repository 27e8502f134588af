"""`trace_loads`, `trace_stores` and `trace_realizations`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from refhalide.execute.buffers import region_of
from refhalide.execute.listeners import Bounds, Listener
from refhalide.execute.machine import Machine
from refhalide.ir.expr import FuncSymbol, ImageSymbol
from refhalide.ir.printing import show_value
from refhalide.ir.program import Request
from refhalide.ir.types import Kind, ScalarType
from refhalide.lower.graph import Target
from refhalide.lower.lowering import needed_of
from refhalide.lower.stages import Box
from refhalide.lower.statements import LoopNest

_TYPE_CODES = {Kind.INT: 0, Kind.UINT: 1, Kind.FLOAT: 2, Kind.BFLOAT: 4}


class Tracer(Listener):
    """Prints events in Halide's format. `is_wanted` says whether the program traces anything."""

    def __init__(self, request: Request) -> None:
        self._program = request.program
        self._inputs = request.inputs
        self._functions = request.program.functions
        self._pipeline = request.program.outputs[0].name.replace("$", "_")
        self._traces: dict[Target, frozenset[str]] = defaultdict(frozenset)
        self._traces |= {func: function.schedule.traces for func, function in self._functions.items()}
        self._traces |= {symbol: frozenset(["loads"]) for symbol, each in request.program.images.items() if each.traced}
        self.is_wanted = any(self._traces.values())

    def begin(self, machine: Machine, nest: LoopNest) -> None:
        print(f"Begin pipeline {self._pipeline}.0()")
        required: dict[Target, Box] = {each: box for each, box in nest.accessed.items() if each in self._inputs}
        required.update(reversed(list(needed_of(self._program).items())))
        traced = [target for target in required if self._traces[target]]
        for target in traced:
            types = [target.type] if isinstance(target, ImageSymbol) else self._functions[target].types
            mins, extents = region_of(required[target], machine.bind)
            numbers = [len(types), *(n for type_ in types for n in (_TYPE_CODES[type_.kind], type_.bits, 1))]
            numbers += [len(mins), *(n for pair in zip(mins, extents, strict=True) for n in pair)]
            print(f'Tag {target.name}.0() tag = "func_type_and_dim: {" ".join(map(str, numbers))}"')
        for target in reversed(traced):
            if isinstance(target, FuncSymbol):
                for tag in self._functions[target].schedule.trace_tags:
                    print(f'Tag {target.name}.0() tag = "{tag}"')

    def end(self) -> None:
        print(f"End pipeline {self._pipeline}.0()")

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
