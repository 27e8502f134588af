"""Whether any data at all could take a branch. One that none can is no gap in a check."""

import math

from oracle.algorithm import last_stages
from oracle.coverage.branches import BELOW, CHOICES, LIMITED, LIMITS, Branch
from refhalide.ir.expr import Call, Const, Node, Op, ParamValue, ReductionVar, postorder
from refhalide.ir.program import Program
from refhalide.symbolic.constants import folded
from refhalide.symbolic.intervals import Interval, Intervals, of_type
from refhalide.symbolic.terms import Term, const, make

Range = tuple[float, float]


class Ranges:
    """Constant limits on the values of an algorithm's nodes, from their types and their operands."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._stages = last_stages(program)
        self._terms: dict[Node, Term] = {}
        self._leaves: dict[Term, Interval] = {}
        self._intervals = Intervals({}, self._leaves.__getitem__, fold=folded)

    def can_be_taken(self, branch: Branch) -> bool:
        if branch.fork is None:
            return True
        node, way = branch.fork.node, branch.way
        if node.name in CHOICES:
            low, high = self._of(node.args[0])
            if node.name == "select":
                return low <= 1 - way <= high
            return (low < 0 or high >= way) if way == branch.fork.ways - 1 else low <= way <= high
        if node.name in LIMITS:
            value, limit = self._of(node.args[1 - branch.fork.limit]), self._of(node.args[branch.fork.limit])
            if node.name == "max":
                value, limit = _negated(value), _negated(limit)
            return value[1] > limit[0] if way == LIMITED else value[0] <= limit[1]
        low, high = self._before_saturation(node)
        return bool(low < node.type.min if way == BELOW else high > node.type.max)

    def _before_saturation(self, node: Op) -> Range:
        if node.name == "saturating_cast":
            return self._of(node.args[0])
        a, b = map(self._of, node.args)
        b = _negated(b) if node.name == "saturating_sub" else b
        return a[0] + b[0], a[1] + b[1]

    def _of(self, node: Node) -> Range:
        low, high = self._intervals.of(self._term(node))
        return (
            low.data if low and low.op == "const" else node.type.min,
            high.data if high and high.op == "const" else node.type.max,
        )

    def _term(self, root: Node) -> Term:
        for node in [] if root in self._terms else postorder([root]):
            if node in self._terms:
                continue
            if isinstance(node, Const):
                self._terms[node] = const(node.value, node.type)
            elif isinstance(node, Op) and node.name == "strict_float":
                self._terms[node] = self._terms[node.args[0]]
            elif isinstance(node, Op) and node.args:
                self._terms[node] = make(node.name, node.type, tuple(self._terms[arg] for arg in node.args))
            else:
                # Anything that has a range is put to the intervals as a load.
                self._terms[node] = make("load", node.type, (), (node, 0))
                self._leaves[self._terms[node]] = self._leaf(node)
        return self._terms[root]

    def _leaf(self, node: Node) -> Interval:
        low, high = -math.inf, math.inf
        if isinstance(node, Call) and (stage := self._stages[node.func]).before is None:
            low, high = self._of(stage.definition.values[node.index])
        elif isinstance(node, ParamValue):
            param = self._program.params[node.param]
            low = param.min.value if isinstance(param.min, Const) else low
            high = param.max.value if isinstance(param.max, Const) else high
        elif isinstance(node, ReductionVar):
            [span] = [each for each in node.domain.ranges if each.name == node.name]
            if isinstance(span.min, Const) and isinstance(span.extent, Const):
                low, high = span.min.value, span.min.value + span.extent.value - 1
        least, greatest = of_type(node.type)
        return (
            const(low, node.type) if low > node.type.min else least,
            const(high, node.type) if high < node.type.max else greatest,
        )


def _negated(span: Range) -> Range:
    return -span[1], -span[0]
