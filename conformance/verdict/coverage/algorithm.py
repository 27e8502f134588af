"""The branches of the algorithm that no data took, in words."""

from collections.abc import Iterable

from conformance.verdict.coverage.ranges import Ranges
from oracle.algorithm import Stage
from oracle.composites import ClampSide
from oracle.coverage.branches import BELOW, LIMITED, LIMITS, Branch, Fork
from refhalide.ir.expr import Node
from refhalide.ir.printing import show
from refhalide.ir.program import Program
from refhalide.support.limits import deep_recursion
from refhalide.support.source import SourceLine

_LONGEST_EXPRESSION = 60


def possible(program: Program, branches: Iterable[Branch]) -> list[Branch]:
    """Those that some data might take."""
    with deep_recursion():
        return list(filter(Ranges(program).can_be_taken, branches))


def describe(branch: Branch) -> str:
    stage, fork = branch.stage, branch.fork
    title = _title(stage)
    if fork:
        return located(f"{_way(fork, branch.way)} in {title}", fork.node.source or stage.definition.source)
    if predicate := stage.definition.predicate:
        return located(f"the update {title}, where {brief(predicate)}", stage.definition.source)
    return located(f"the update {title}", stage.definition.source)


def located(text: str, source: SourceLine | None) -> str:
    return f"{text}, at {source}" if source else text


def brief(node: Node) -> str:
    text = show(node)
    return text if len(text) <= _LONGEST_EXPRESSION else f"{text[:_LONGEST_EXPRESSION]}..."


def _title(stage: Stage) -> str:
    return stage.func.label + (f".update({stage.index - 1})" if stage.index else "")


def _way(fork: Fork, way: int) -> str:
    node = fork.node
    if node.name == "select":
        return f"the {'false' if way else 'true'} arm of the select on {brief(node.args[0])}"
    if node.name == "mux":
        return f"arm {way} of the mux on {brief(node.args[0])}"
    if node.name in LIMITS:
        name = "clamp" if isinstance(node, ClampSide) else node.name
        limit = brief(node.args[fork.limit])
        if way == LIMITED:
            return f"the {'upper' if node.name == 'min' else 'lower'} side of the {name} at {limit}"
        return f"the {name} {'below' if node.name == 'min' else 'above'} its limit of {limit}"
    return f"the {'lower' if way == BELOW else 'upper'} side of the {node.name} to {node.type}"
