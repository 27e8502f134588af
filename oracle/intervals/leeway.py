"""What an implementation may do differently, and which nodes of an algorithm that reaches."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from oracle.algorithm import Stage
from oracle.composites import LerpTerm
from refhalide.ir.expr import Call, FuncSymbol, ImageSymbol, Load, Node, Op, postorder
from refhalide.ir.operators import Trait, having
from refhalide.ir.types import F64

INEXACT = having(Trait.INEXACT)
FAST_MATH = "fast math"
REGROUPING = "a regrouped reduction"


@dataclass(frozen=True)
class Leeway:
    """`regrouped` has the stages, by Func and index, whose terms may be taken in any order.

    With `rounds_functions`, the inexact functions are correctly rounded, but for float64, where the host decides.
    """

    fast_math: bool = False
    regrouped: frozenset[tuple[FuncSymbol, int]] = frozenset()
    rounds_functions: bool = False


class Reach:
    """`causes` says why each node may differ from the oracle's value. It lacks those that may not.

    A `loose` node may be fused, regrouped or widened. Any other rounds as written.
    """

    def __init__(self, stages: Mapping[FuncSymbol, Stage], leeway: Leeway) -> None:
        self.causes: dict[Node, frozenset[str]] = {}
        self.loose: set[Node] = set()
        self.approximate: set[Node] = set()
        self.loose_inputs: set[ImageSymbol] = set()
        self.elements: dict[tuple[FuncSymbol, int], frozenset[str]] = defaultdict(frozenset)
        for last in stages.values():
            for stage in last.chain:
                own = self._own_causes(stage, leeway)
                # An update can pass a cause from one element of a Tuple to another.
                while self._spread(stage, own):
                    pass

    def reaches(self, *nodes: Node | None) -> bool:
        return any(node in self.causes for node in nodes)

    def _own_causes(self, stage: Stage, leeway: Leeway) -> dict[Node, set[str]]:
        own: dict[Node, set[str]] = defaultdict(set)
        loose: dict[Node, str] = {}
        if leeway.fast_math:
            loose = dict.fromkeys(_outside_strict_float(stage), FAST_MATH)
        if (stage.func, stage.index) in leeway.regrouped:
            loose = dict.fromkeys(stage.body, REGROUPING) | loose
        for node in nodes_of(stage):
            if isinstance(node, LerpTerm) and not leeway.rounds_functions:
                loose.setdefault(node, "lerp")
            if isinstance(node, Op) and node.name in INEXACT and (node.type is F64 or not leeway.rounds_functions):
                self.approximate.add(node)
                own[node].add(node.name)
            if node in loose and node.type.is_float:
                self.loose.add(node)
                own[node].add(loose[node])
                if isinstance(node, Load) and leeway.fast_math:
                    self.loose_inputs.add(node.image)
        return own

    def _spread(self, stage: Stage, own: Mapping[Node, set[str]]) -> bool:
        """Says whether an element of the Func gained a cause."""
        for node in nodes_of(stage):
            read = self.elements[node.func, node.index] if isinstance(node, Call) else frozenset()
            if found := read.union(own.get(node, ()), *[self.causes.get(each, ()) for each in (node, *node.args)]):
                self.causes[node] = found
        definition, grew = stage.definition, False
        deciders = [*definition.args, *stage.ends, *([definition.predicate] if definition.predicate else [])]
        for index, value in enumerate(definition.values):
            known = self.elements[stage.func, index]
            self.elements[stage.func, index] = known.union(*[self.causes.get(each, ()) for each in (value, *deciders)])
            grew |= self.elements[stage.func, index] != known
        return grew


def nodes_of(stage: Stage) -> list[Node]:
    return [*postorder(stage.ends), *stage.guard, *stage.body]


def _outside_strict_float(stage: Stage) -> Iterator[Node]:
    definition = stage.definition
    reached: set[Node | None] = {*definition.args, *definition.values, definition.predicate, *stage.ends}
    for node in reversed(nodes_of(stage)):
        if node in reached and not (isinstance(node, Op) and node.name == "strict_float"):
            reached.update(node.args)
            yield node
