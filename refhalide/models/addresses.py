"""Where a point of a live buffer lies."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from refhalide.ir.expr import FuncSymbol
from refhalide.ir.program import Program
from refhalide.lower import statements as st
from refhalide.lower.banks import storage_order
from refhalide.lower.graph import Target
from refhalide.models.iterations import Iterations, Run
from refhalide.symbolic.terms import Term, const


@dataclass(frozen=True)
class Layout:
    """`order` lists the dimensions innermost first. `folds` has the factor of each one that is folded.

    It is dense, but for the strides that are `padded`.
    """

    mins: Sequence[Term]
    sizes: Sequence[Term]
    order: Sequence[int]
    folds: Mapping[int, Term] = field(default_factory=dict)
    padded: Mapping[int, int] = field(default_factory=dict)

    def offsets(self, point: Sequence[Any], now: Iterations) -> list[Any]:
        return [
            at % now.of(self.folds[d]) if d in self.folds else at - now.of(self.mins[d]) for d, at in enumerate(point)
        ]

    def strides(self, now: Iterations) -> list[Any]:
        sizes = [now.of(self.sizes[d]) for d in self.order]
        return [self.padded.get(d, math.prod(sizes[: self.order.index(d)])) for d in range(len(sizes))]


def allocated(program: Program, realize: st.Realize) -> Layout:
    order = storage_order(program, realize.function.symbol)
    return Layout([low for low, _ in realize.box], realize.extents, order, realize.folds)


def with_allocation(run: Run, statement: st.Statement, layouts: Mapping[Target, Layout]) -> Mapping[Target, Layout]:
    if not isinstance(statement, st.Realize):
        return layouts
    return {**layouts, statement.function.symbol: allocated(run.request.program, statement)}


def given(run: Run) -> dict[Target, Layout]:
    """The inputs and outputs, with the strides that they have or that an output is promised."""
    layouts: dict[Target, Layout] = {}
    for target, array in run.arrays().items():
        strides = {d: array.field("stride", d) for d in range(array.data.ndim)}
        if isinstance(target, FuncSymbol):
            own = run.request.program.buffers[target][0].symbol
            promised = [
                (d, value) for image, part, d, value, _ in run.nest.promises if image is own and part == "stride"
            ]
            strides |= {d: run.bind.number(value) for d, value in promised}
        order = [d for _, d in sorted((abs(stride), d) for d, stride in strides.items())]
        layouts[target] = Layout(list(map(const, array.mins)), list(map(const, array.data.shape)), order, {}, strides)
    return layouts


def point_bytes(program: Program, target: Target) -> int:
    if isinstance(target, FuncSymbol):
        return sum(type_.bytes for type_ in program.functions[target].types)
    return target.type.bytes
