"""Evaluating the expressions of one definition at one point."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from oracle.numbers import NoValue
from oracle.operations import Rule, rule_for
from refhalide.ir.errors import UndefinedError
from refhalide.ir.expr import Const, Node, Op, ReductionVar, Var, postorder


@dataclass(frozen=True)
class Undefined:
    """Stands where a value has no meaning. It spreads to whatever uses it, but an arm not chosen does no harm.

    `error` is None for `undef`, which asks for a store to be left out.
    """

    error: UndefinedError | None


UNDEF = Undefined(None)
Blame = Callable[[Node, NoValue, Sequence[int]], Undefined]


class Formula:
    """Expressions laid out as steps, operands first, so that shared nodes are computed once and depth is no matter.

    As in Halide, every node is evaluated, in both arms of a select. `outside` gives the rule for the nodes that look
    beyond the definition, and `blame` words a failed operation.
    """

    def __init__(
        self, roots: Sequence[Node], variables: Sequence[str], outside: Callable[[Node], Rule], blame: Blame
    ) -> None:
        nodes = postorder(roots)
        self._blame = blame
        self._constants: list[Any] = []
        slots: dict[Node, int] = {}
        for node in nodes:
            if isinstance(node, Var | ReductionVar):
                slots[node] = variables.index(node.name)
            elif isinstance(node, Const):
                slots[node] = len(variables) + len(self._constants)
                self._constants.append(node.value)
        self._steps: list[tuple[Rule, Callable[[list[Any]], Sequence[Any]], Node]] = []
        for node in nodes:
            if node not in slots:
                slots[node] = len(variables) + len(self._constants) + len(self._steps)
                rule = outside(node) if not isinstance(node, Op) else _undef if node.name == "undef" else rule_for(node)
                self._steps.append((rule, _picker([slots[arg] for arg in node.args]), node))
        self._results = _picker([slots[root] for root in roots])

    def __call__(self, variables: Sequence[int]) -> Sequence[Any]:
        values = [*variables, *self._constants]
        all_defined = True
        for rule, pick_operands, node in self._steps:
            operands = pick_operands(values)
            try:
                value = rule(*operands) if all_defined else _spoiled(node, operands) or rule(*operands)
            except NoValue as reason:
                value = self._blame(node, reason, variables)
            if value.__class__ is Undefined:
                all_defined = False
            values.append(value)
        return self._results(values)


def _undef() -> Undefined:
    return UNDEF


def _spoiled(node: Node, operands: Sequence[Any]) -> Undefined | None:
    """The undefined operand, if any, that leaves this node undefined too."""
    name = node.name if isinstance(node, Op) else ""
    if name in ("select", "mux"):
        operands = operands[:1]
    undefined = [operand for operand in operands if isinstance(operand, Undefined)]
    if UNDEF in undefined:
        return UNDEF
    return undefined[0] if undefined else None


def _picker(slots: list[int]) -> Callable[[list[Any]], Sequence[Any]]:
    if len(slots) > 1:
        return itemgetter(*slots)
    return itemgetter(slice(slots[0], slots[0] + 1) if slots else slice(0))
