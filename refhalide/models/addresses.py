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
from refhalide.lower.terms import Term, const
from refhalide.models.iterations import Iterations, Run


@dataclass(frozen=True)
class Layout:
    """`order` lists the dimensions innermost first. `folds` has the factor of each one that is folded."""

    mins: Sequence[Term]
    sizes: Sequence[Term]
    order: Sequence[int]
    folds: Mapping[int, Term] = field(default_factory=dict)

    def offsets(self, point: Sequence[Any], now: Iterations) -> list[Any]:
        return [
            at % now.of(self.folds[d]) if d in self.folds else at - now.of(self.mins[d]) for d, at in enumerate(point)
        ]

    def strides(self, now: Iterations) -> list[Any]:
        sizes = [now.of(self.sizes[d]) for d in self.order]
        return [math.prod(sizes[: self.order.index(d)]) for d in range(len(sizes))]


def allocated(program: Program, realize: st.Realize) -> Layout:
    order = storage_order(program, realize.function.symbol)
    return Layout([low for low, _ in realize.box], realize.extents, order, realize.folds)


def given(run: Run) -> dict[Target, Layout]:
    """The inputs and outputs, taken as dense."""
    return {
        target: Layout(
            [const(low) for low in array.mins],
            [const(extent) for extent in array.data.shape],
            sorted(range(array.data.ndim), key=lambda d: abs(array.data.strides[d])),
        )
        for target, array in run.arrays().items()
    }


def point_bytes(program: Program, target: Target) -> int:
    if isinstance(target, FuncSymbol):
        return sum(type_.bytes for type_ in program.functions[target].types)
    return target.type.bytes
