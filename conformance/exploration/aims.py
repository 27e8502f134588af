"""Values of the inputs, Params and sizes that would make a comparison go one way, found by undoing its arithmetic.

It is a guess, and the oracle then tells which way the comparison went.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from oracle.algorithm import Stage, last_stages, primitive
from oracle.coverage.branches import BELOW, CHOICES, LIMITED, LIMITS, Branch, forks_of
from oracle.fixed import fixed_value, values_in
from refhalide.ir.expr import (
    BufferField,
    Call,
    ImageSymbol,
    Load,
    Node,
    Op,
    ParamSymbol,
    ParamValue,
    ReductionVar,
    postorder,
)
from refhalide.ir.program import Request
from refhalide.ir.types import Scalar

# An input's values, a Param, or a buffer's field and dimension.
Subject = ImageSymbol | ParamSymbol | tuple[ImageSymbol, str, int]
_MOST_FOR_A_NODE = 96
_MOST_OF_A_DOMAIN = 16
# For each comparison, the steps from its right side at which it holds, and those at which it fails.
_STEPS = {
    "eq": ([0], [-1, 1]),
    "ne": ([-1, 1], [0]),
    "lt": ([-1], [0, 1]),
    "le": ([0, -1], [1]),
    "gt": ([1], [0, -1]),
    "ge": ([0, 1], [-1]),
}
# From a result and the constant operand, to the other operand: if that is the first, and if it is the second.
Undo = Callable[[Scalar, Scalar], Scalar]
_UNDO: dict[str, tuple[Undo, Undo]] = {
    "add": (lambda t, c: t - c, lambda t, c: t - c),
    "sub": (lambda t, c: t + c, lambda t, c: c - t),
    "mul": (lambda t, c: t / c, lambda t, c: t / c),
    "div": (lambda t, c: t * c, lambda t, c: c / t),
    "mod": (lambda t, c: t + c, lambda t, c: t),
    "shift_right": (lambda t, c: t * 2 ** min(c, 64), lambda t, c: t),
    "shift_left": (lambda t, c: t / 2 ** min(c, 64), lambda t, c: t),
    "xor": (lambda t, c: int(t) ^ int(c), lambda t, c: int(t) ^ int(c)),
    "and": (lambda t, c: int(t) & int(c) or (int(c) if t else 0),) * 2,
}


class Aims:
    """Collects what is wanted of some nodes. `found` then has the values of each subject that might give it."""

    def __init__(self, request: Request, varies_params: bool = False) -> None:
        self._stages = last_stages(request.program)
        self._look_up = values_in(request)
        self._varied = (Load, Call, ParamValue, BufferField) if varies_params else (Load, Call)
        self._wanted: dict[Node, dict[Scalar, None]] = defaultdict(dict)
        self._roots: list[Node] = []
        self._moving: set[Node] = set()
        self._fixed: dict[Node, Scalar | None] = {}

    def every_way(self) -> "Aims":
        """Of every comparison, clamp and mux in the algorithm."""
        for stage in self._all_stages():
            for node in stage.guard + stage.body:
                if isinstance(node, Op) and node.name in _STEPS:
                    self._want(node, [0, 1])
            for fork in forks_of(stage).values():
                for way in range(fork.ways):
                    self.branch(Branch(stage, fork, way))
        return self

    def branch(self, branch: Branch) -> "Aims":
        if predicate := branch.stage.definition.predicate:
            self._want(predicate, [1])
        if branch.fork is None:
            self._want_some(branch.stage.ends[1::2], [1, 2, 3])
            return self
        node, way = branch.fork.node, branch.way
        if node.name in CHOICES:
            self._want(node.args[0], [1 - way if node.name == "select" else way])
        elif node.name in LIMITS:
            value, limit = node.args[1 - branch.fork.limit], node.args[branch.fork.limit]
            is_above = (way == LIMITED) == (node.name == "min")
            self._want(Op(node.type, (value, limit), "ge" if is_above else "le"), [1])
        else:
            end, step = (node.type.min, -1) if way == BELOW else (node.type.max, 1)
            self._want_some(node.args, [end, end + step])
        return self

    def condition(self, node: Node, holds: bool) -> "Aims":
        """Of a node that is no part of the algorithm."""
        self._roots += primitive([node])
        self._want(self._roots[-1], [int(holds)])
        return self

    def found(self) -> dict[Subject, list[Scalar]]:
        subjects: dict[Subject, dict[Scalar, None]] = defaultdict(dict)
        own = [node for stage in self._all_stages() for node in postorder([*stage.ends, *stage.definition.roots])]
        nodes = postorder([*own, *self._wanted])
        for node in nodes:
            if isinstance(node, self._varied) or self._moving.intersection(node.args):
                self._moving.add(node)
        for node in reversed(nodes):
            targets = list(self._wanted.pop(node, ()))
            if not targets or node not in self._moving:
                continue
            if isinstance(node, Call):
                values = [stage.definition.values[node.index] for stage in self._stages[node.func].chain]
                self._want_some(values, targets)
            elif isinstance(node, Op):
                self._pass_on(node, targets)
            else:
                whole = [each for target in targets for each in (math.floor(target), math.ceil(target))]
                subjects[subject_of(node)] |= dict.fromkeys(targets if node.type.is_float else whole)
        return {subject: list(values) for subject, values in subjects.items()}

    def _all_stages(self) -> list[Stage]:
        return [stage for last in self._stages.values() for stage in last.chain]

    def _want(self, node: Node, targets: Iterable[Scalar]) -> None:
        wanted = self._wanted[node]
        for target in targets:
            if len(wanted) < _MOST_FOR_A_NODE and math.isfinite(target) and abs(target) < 2.0**100:
                wanted[target] = None

    def _want_some(self, nodes: Iterable[Node], targets: Sequence[Scalar]) -> None:
        for node in nodes:
            self._want(node, targets)

    def _pass_on(self, node: Op, targets: Sequence[Scalar]) -> None:
        name = node.name.removeprefix("widening_").removeprefix("saturating_")
        if name in _STEPS:
            steps = [step for target in targets for step in _STEPS[name][not target]]
            for sign, (side, other) in ((1, node.args), (-1, node.args[::-1])):
                limits = self._values_of(other)
                self._want(side, [_beside(limit, sign * step, side) for limit in limits for step in steps])
        elif name == "not":
            self._want(node.args[0], [int(not target) if node.type.is_bool else ~int(target) for target in targets])
        elif name in CHOICES:
            self._want_some(node.args[1:], targets)
        elif name in _UNDO and not node.type.is_bool:
            for position, operand in enumerate(node.args):
                constant = self._value_of(node.args[1 - position])
                self._want(operand, _undone(_UNDO[name][position], targets, constant))
        else:
            self._want_some(node.args, [*targets, *(-target for target in targets if name == "abs")])

    def _value_of(self, node: Node) -> Scalar | None:
        if node not in self._fixed:
            self._fixed[node] = None if node in self._moving else fixed_value(node, self._look_up)
        return self._fixed[node]

    def _values_of(self, node: Node) -> Sequence[Scalar]:
        """What the other side of a comparison may be. Two sides that both vary can meet at small values."""
        while isinstance(node, Op) and node.name == "cast" and not node.args[0].type.is_float:
            node = node.args[0]
        if isinstance(node, ReductionVar):
            [span] = [each for each in node.domain.ranges if each.name == node.name]
            low, extent = (int(fixed_value(end, self._look_up) or 0) for end in (span.min, span.extent))
            return range(low, low + min(extent, _MOST_OF_A_DOMAIN))
        value = self._value_of(node)
        if value is None and isinstance(node, ParamValue | BufferField):
            value = fixed_value(node, self._look_up)
        return [1] if value is None else [value]


def subject_of(node: Node) -> Subject:
    if isinstance(node, ParamValue):
        return node.param
    assert isinstance(node, Load | BufferField)
    return node.image if isinstance(node, Load) else (node.image, node.field, node.dimension)


def _beside(limit: Scalar, step: int, side: Node) -> Scalar:
    """A float's step outlasts the rounding of a few operations."""
    return limit + step * (max(abs(limit), 2**-6) / 128 if side.type.is_float else 1)


def _undone(undo: Undo, targets: Sequence[Scalar], other: Scalar | None) -> list[Scalar]:
    """If both operands vary, each may give the whole of the result, or a half."""
    if other is None:
        return [*targets, *(target / 2 for target in targets)]
    found = []
    for target in targets:
        try:
            found.append(undo(target, other))
        except (ZeroDivisionError, OverflowError, ValueError):
            continue
    return found
