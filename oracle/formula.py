"""Evaluating the expressions of one definition at one point."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from oracle.numbers import NoValue
from oracle.operations import Rule, rule_for
from refhalide.ir.expr import Const, Node, Op, ReductionVar, Var, postorder
from refhalide.support.errors import UndefinedError


@dataclass(frozen=True, eq=False)
class Undefined:
    """Stands where a value has no meaning. It spreads to whatever uses it, but an arm not chosen does no harm.

    `error` is None for `undef`, which asks for a store to be left out.
    """

    error: UndefinedError | None


class Spreads(Exception):
    """Raised by a rule whose result is `value`, so that the steps after it know to look at their operands."""

    def __init__(self, value: Undefined) -> None:
        self.value = value


UNDEF = Undefined(None)
Evaluator = Callable[[Sequence[int]], Sequence[Any]]
Blame = Callable[[Node, NoValue, Sequence[int]], Undefined]


class Formula:
    """Expressions laid out as steps, operands first, so that shared nodes are computed once and depth is no matter.

    As in Halide, every node is evaluated, in both arms of a select. `outside` gives the rule for the nodes that look
    beyond the definition, and `blame` words a failed operation. `at` takes the variables and gives the roots.
    """

    def __init__(
        self, roots: Sequence[Node], variables: Sequence[str], outside: Callable[[Node], Rule], blame: Blame
    ) -> None:
        self._roots, self._blame = roots, blame
        self._names: dict[Node, str] = {}
        self._constants: dict[str, Any] = {}
        self._rules: dict[Node, Rule] = {}
        for number, node in enumerate(postorder(roots)):
            self._names[node] = f"v{number}"
            if isinstance(node, Var | ReductionVar):
                self._names[node] = f"variable{variables.index(node.name)}"
            elif isinstance(node, Const):
                self._constants[self._names[node]] = node.value
            elif isinstance(node, Op):
                self._rules[node] = _undef if node.name == "undef" else rule_for(node)
            else:
                self._rules[node] = outside(node)
        self.at = self._written_out(len(variables))

    def _written_out(self, rank: int) -> Evaluator:
        """The steps as lines of Python, such as `v4 = v4_rule(variable0, v3)`. A loop over them takes twice as long."""

        def listed(nodes: Sequence[Node]) -> str:
            return "".join(f"{self._names[node]}, " for node in nodes)

        lines = [
            "def at(variables):",
            f"  [{', '.join(f'variable{i}' for i in range(rank))}] = variables",
            "  try:",
            *(f"    {self._names[node]} = {self._names[node]}_rule({listed(node.args)})" for node in self._rules),
            f"    return ({listed(self._roots)})",
            "  except failures as failure:",
            "    return go_on(failure, variables, locals())",
        ]
        scope: dict[str, Any] = {f"{self._names[node]}_rule": rule for node, rule in self._rules.items()}
        scope |= {**self._constants, "failures": (NoValue, Spreads), "go_on": self._go_on_after}
        exec("\n".join(lines), scope)
        at: Evaluator = scope["at"]
        return at

    def _go_on_after(self, failure: NoValue | Spreads, variables: Sequence[int], done: dict[str, Any]) -> list[Any]:
        """The remaining steps, now that an operand may be undefined."""

        def undefined(node: Node, failure: NoValue | Spreads) -> Undefined:
            return failure.value if isinstance(failure, Spreads) else self._blame(node, failure, variables)

        values, names = {**self._constants, **done}, self._names
        failed, *rest = [node for node in self._rules if names[node] not in values]
        values[names[failed]] = undefined(failed, failure)
        for node in rest:
            operands = [values[names[arg]] for arg in node.args]
            try:
                values[names[node]] = _spoiled(node, operands) or self._rules[node](*operands)
            except (NoValue, Spreads) as another:
                values[names[node]] = undefined(node, another)
        return [values[names[root]] for root in self._roots]


def _undef() -> None:
    raise Spreads(UNDEF)


def _spoiled(node: Node, operands: Sequence[Any]) -> Undefined | None:
    """The undefined operand, if any, that leaves this node undefined too."""
    name = node.name if isinstance(node, Op) else ""
    if name in ("select", "mux"):
        operands = operands[:1]
    undefined = [operand for operand in operands if isinstance(operand, Undefined)]
    if UNDEF in undefined:
        return UNDEF
    return undefined[0] if undefined else None
