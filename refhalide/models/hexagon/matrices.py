"""Stages shaped like a matrix product, which HMX could take."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from refhalide.execute.buffers import region_of
from refhalide.ir import expr as ir
from refhalide.ir.definition import Definition
from refhalide.lower.graph import Graph
from refhalide.lower.inlining import Inliner
from refhalide.lower.lowering import needed_of
from refhalide.models.hexagon.figures import MATRIX_TILE, Figures
from refhalide.models.iterations import Run


class Product(NamedTuple):
    """`shape` is the result's two extents, and then the length of the sum."""

    func: ir.FuncSymbol
    shape: tuple[int, int, int]

    @property
    def tiles(self) -> int:
        return math.prod(-(-extent // MATRIX_TILE) for extent in self.shape[:2])

    @property
    def multiplies(self) -> int:
        return math.prod(-(-extent // MATRIX_TILE) for extent in self.shape)

    def pays(self, figures: Figures) -> bool | None:
        """None between the sizes at which it is known to."""
        least = min(self.shape)
        if least >= figures.hmx_pays_from:
            return True
        return False if least <= figures.hmx_loses_up_to else None


def products(run: Run) -> Iterator[Product]:
    fixed = Inliner(Graph(run.request.program)).fixed
    for func, box in needed_of(run.request.program).items():
        function = run.request.program.functions[func]
        extents = region_of(box, run.bind)[1]
        for definition in [each.expanded for each in function.definitions[1:]]:
            if axes := _axes(func, definition):
                columns, rows = sorted(function.args.index(axis) for axis in axes)
                length = math.prod(max(0, run.bind.number(fixed(each.extent))) for each in definition.ranges)
                yield Product(func, (extents[columns], extents[rows], length))


def _axes(func: ir.FuncSymbol, definition: Definition) -> tuple[str, str] | None:
    """For `f[x, y] += a[r, y] * b[x, r]`, the variable that only each factor uses."""
    total = definition.values[0]
    if len(definition.values) > 1 or not all(isinstance(arg, ir.Var) for arg in definition.args):
        return None
    others = [arg for arg in total.args if not (isinstance(arg, ir.Call) and arg.func is func)]
    if not isinstance(total, ir.Op) or total.name != "add" or len(others) != 1:
        return None
    term = others[0]
    while isinstance(term, ir.Op) and term.name == "cast":
        term = term.args[0]
    if not isinstance(term, ir.Op) or term.name not in ("mul", "widening_mul"):
        return None
    nodes = [ir.postorder([factor]) for factor in term.args]
    left, right = ({node.name for node in each if isinstance(node, ir.Var)} for each in nodes)
    is_summed = all(any(isinstance(node, ir.ReductionVar) for node in each) for each in nodes)
    if is_summed and len(left - right) == len(right - left) == 1:
        return (left - right).pop(), (right - left).pop()
    return None
